"""Plans and writes the changes that an import makes to its folder of the configuration."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from hpcpkg.base import limits, ownership
from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.files import write_atomically
from hpcpkg.base.locks.exclusive import exclusive
from hpcpkg.base.modes import max_copy_mode
from hpcpkg.base.records import parse_json, read_bounded
from hpcpkg.base.secrets import credentials_in, mask
from hpcpkg.config.entry import entry_of
from hpcpkg.config.installs import FILE_NAME, stored_installs
from hpcpkg.config.reader import read_yaml
from hpcpkg.spack_interop.generated import generated_json, generated_text, is_unedited
from hpcpkg.spack_interop.importing import Imported
from hpcpkg.workspace import Workspace


class Change(NamedTuple):
    """A file of the layer with its new content, which is empty if the file is to be removed."""

    file: Path
    content: bytes
    removed: list[str]  # settings, one on each line
    added: list[str]
    mode: int | None  # None leaves it to the umask


def plan_changes(workspace: Workspace, imported: Imported, command: str) -> list[Change]:
    """The changes that make the layer hold ``imported``, the result of ``command``."""
    comment = f"Your own settings go in the folder above imported/. This file is from\n{command}"
    names = ("packages", "mirrors", "concretizer", "toolchains")
    sections = {name: getattr(imported, name) for name in names}
    texts = {
        f"{name}.yaml": generated_text({name: section}, comment) if section else ""
        for name, section in sections.items()
    }
    installs = imported.installs
    texts[FILE_NAME] = generated_json(stored_installs(installs)) if installs else ""
    changes = []
    for name, text in texts.items():
        file = workspace.config.imported_folder / "spack" / name
        new, old = text.encode("utf-8", "surrogateescape"), _content(file)
        # An oversized file would stop every later solve.
        if len(new) > (limits.JSON_BYTES if name == FILE_NAME else limits.YAML_BYTES):
            raise HpcpkgError(
                f"the import is too large for {name}",
                hint="import fewer installs, as in `hpcpkg import spack hdf5 openmpi`",
            )
        if new != old:
            before, after = dict[str, None](), _settings(new, file)
            # A file that an edit has broken is still replaced.
            with suppress(HpcpkgError, ValueError, LookupError, TypeError, AttributeError):
                before = _settings(old, file)
            removed = [line for line in before if line not in after]
            added = [line for line in after if line not in before]
            changes.append(Change(file, new, removed, added, _mode_for(file, imported)))
    return changes


def _content(file: Path) -> bytes:
    return read_bounded(file) if file.exists() else b""


def apply_change(workspace: Workspace, change: Change) -> None:
    """Write a change. A file that someone has edited is kept under another name."""
    file = change.file
    with exclusive(file):
        if not is_unedited(_content(file)):
            names = (file.with_name(f"{file.name}.edited-{number}") for number in count(1))
            kept = next(name for name in names if not os.path.lexists(name))
            ownership.move(file, kept)
            advice = f"your own settings go in {workspace.config.user_layer.folder}"
            workspace.reporter.warn(f"{file} had been edited, and is kept as {kept}; {advice}")
        if change.content:
            write_atomically(file, change.content, durable=True, mode=change.mode)
        else:
            ownership.remove_if(file, lambda path: is_unedited(_content(path)))


def _mode_for(file: Path, imported: Imported) -> int | None:
    """Restrict a settings file if it holds a credential, or if one of its sources is restricted."""
    if file.name == FILE_NAME:
        return None
    limit = min((max_copy_mode(Path(each), file) for each in imported.sources), default=0o777)
    if credentials_in(getattr(imported, file.stem)):
        return 0o600
    return None if limit == 0o777 else limit & 0o640


def _settings(content: bytes, file: Path) -> dict[str, None]:
    if file.name == FILE_NAME:
        installs = parse_json(content, file)["installs"].values() if content else ()
        return dict.fromkeys(_external_line(each) for own in installs for each in own)
    document = entry_of(read_yaml(content, str(file)), str(file)).plain()
    return dict.fromkeys(mask(line) for line in _setting_lines(document or {}, ""))


def _setting_lines(value: Any, key: str) -> Iterator[str]:
    if key.endswith(":externals:") and isinstance(value, list):
        yield from map(_external_line, value)
    elif isinstance(value, dict):
        for name, inner in value.items():
            yield from _setting_lines(inner, f"{key}{name}:")
    else:
        yield f"{key} {_flow_text(value)}"


def _external_line(external: dict[str, Any]) -> str:
    head = re.split("[ +~]", external["spec"])[0]
    return f"{head} in {external.get('prefix') or _flow_text(external.get('modules'))}"


def _flow_text(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_flow_text(inner)}" for key, inner in value.items()) + "}"
    return f"[{', '.join(map(_flow_text, value))}]" if isinstance(value, list) else str(value)
