"""Takes a build tree back to the start of its unfinished phase.

All that the phase has written goes, since ``make`` would take a half-made file for finished. Only
the objects of a build that was stopped from outside are kept, where they can be seen to be whole.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from hpcpkg.base.listings import list_files
from hpcpkg.base.ownership import remove_if_empty
from hpcpkg.build.elf import is_cut_off, is_object

_LAST_MOMENT_NS = 2 * 10**9
# The build tools' own records. Each is empty, renamed into place when whole, or read with care.
# Without them a Makefile cannot run, or everything is compiled again.
_BOOKKEEPING = re.compile(
    r"""(?x)
      (.*/)? (?:
        .*\.Pl?o | \.dirstamp  # Automake
      | (compiler_)?depend\.(make|internal)  # CMake
      | \.ninja_(log|deps)
      )
    """
)
# A compiler writes these beside an object, or Libtool after it.
_COMPANIONS = (".d", ".lo", ".mod", ".smod", ".dwo", ".gcno", ".su")


def roll_back(
    folder: Path, before: Mapping[str, Any], skipped: Collection[str], keep_objects: bool
) -> str:
    """Make ``folder`` as ``before`` lists it, apart from its entries ``skipped``.

    That cannot be done if a listed file has changed or gone. Then its name is returned.
    """
    now = list_files(folder, skipped)
    for name, then in before.items():
        if now.get(name, False) != then and not _BOOKKEEPING.fullmatch(name):
            return name
    new = {name: stamp for name, stamp in now.items() if name not in before}
    kept = _finished_objects(folder, new) if keep_objects else set()
    for name in sorted(new.keys() - kept, reverse=True):
        if new[name] is None:
            remove_if_empty(folder / name)
        else:
            (folder / name).unlink()
    return ""


def _finished_objects(folder: Path, new: Mapping[str, Any]) -> set[str]:
    """The whole objects from before the build's last moment, and the records that go with them."""
    times = {name: stamp[1] for name, stamp in new.items() if isinstance(stamp, list)}
    settled = max(times.values(), default=0) - _LAST_MOMENT_NS
    kept = {name for name in times if _BOOKKEEPING.fullmatch(name)}
    lost = set()
    for name, time in times.items():
        if name.endswith(".o") and not (time <= settled and _is_whole(folder / name)):
            lost.add(f"{name.replace('.libs/', '')[:-2]}.lo")  # by which make knows that object
        elif name.endswith((".o", *_COMPANIONS)) and time <= settled and new[name][0]:
            kept.add(name)
    return kept - lost


def _is_whole(path: Path) -> bool:
    return is_object(path) and not is_cut_off(path)
