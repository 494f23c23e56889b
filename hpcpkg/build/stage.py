"""Manages stages: the folders in which packages are unpacked and compiled."""

from __future__ import annotations

import os
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from hpcpkg.base.errors import Command, FormatError, HpcpkgError
from hpcpkg.base.ownership import (
    NotOwned,
    claim,
    empty_claimed,
    is_claimed,
    remove_claimed,
    remove_within,
)
from hpcpkg.base.records import read_record
from hpcpkg.base.report import Reporter
from hpcpkg.build.resume.checkpoint import CHECKPOINT, RECORD_FORMAT
from hpcpkg.model.node import HASH_LENGTH, Node

MIN_FREE_BYTES = 256 * 2**20


def stage_name(node: Node, store: Path) -> str:
    """The name of the folder in which ``node`` is built for ``store``.

    Stores that share a stage root do not see each other's locks, so each has names of its own.
    """
    return f"{node.name}-{node.version}-{node.hash}-{_store_id(store)}"


def stages_of(root: Path, store: Path) -> Iterator[tuple[Path, str]]:
    """Each stage in ``root`` that hpcpkg made for ``store``, with the hash of its node."""
    for stage in sorted(root.iterdir()) if root.is_dir() else ():
        named = re.fullmatch(rf".+-([a-z2-7]{{{HASH_LENGTH}}})(-{_store_id(store)})?", stage.name)
        if named and (is_claimed(stage) if named[2] else _is_legacy_stage_of(stage, store)):
            yield stage, named[1]


def _store_id(store: Path) -> str:
    return f"{zlib.crc32(os.fsencode(store), os.geteuid()):08x}"


def _is_legacy_stage_of(stage: Path, store: Path) -> bool:
    """Whether a stage of the first release, which has no marker, builds a prefix in ``store``."""
    for record in () if stage.is_symlink() else ("progress.json", "develop.json"):
        with suppress(OSError, FormatError), read_record(stage / record, RECORD_FORMAT) as data:
            return Path(data.get("prefix") or data["inputs"][0]).parent.parent == store
    return False


def unsafe_character(folder: Path) -> str:
    """A character in ``folder`` that breaks Makefiles, run paths or search paths; or empty."""
    found = re.search(r"""[\s:,;'"`$&|<>(){}\[\]*?!#\\]""", str(folder))
    return repr(found[0]) if found else ""


def choose_stage_root(candidates: Sequence[Path], wanted_bytes: int, reporter: Reporter) -> Path:
    """The first of ``candidates`` that is writable, allows execution and has enough space."""
    problems: list[str] = []
    for folder in candidates:
        problem = stage_problem(folder, wanted_bytes)
        if not problem:
            for skipped in problems:
                reporter.warn(f"{skipped}; building in {folder} instead")
            return folder
        problems.append(f"{folder} {problem}")
    raise HpcpkgError(
        "there is no folder to build in",
        details=problems,
        hint="name a folder on a file system that has free space and allows execution",
        command=Command("config", "add", "config:build_stage:FOLDER"),
    )


def _is_untrusted_link(link: Path) -> bool:
    """Whether a link is another user's, or has a name that others can guess and create first."""
    is_default = re.fullmatch(r"hpcpkg-.+-[0-9a-f]{8}", link.name) is not None
    return is_default or link.lstat().st_uid not in (0, os.getuid())


def claim_stage(stage: Path) -> None:
    """Create a stage that only this user can enter. Fail if it is another user's."""
    claim(stage, 0o700)
    if stage.stat().st_uid != os.geteuid():
        raise NotOwned(
            stage, "it is another user's; set config:build_stage to a folder of your own"
        )


def stage_problem(folder: Path, wanted_bytes: int = 0) -> str:
    """Why builds cannot use ``folder``; empty if they can."""
    if ":" in str(folder):
        return "has a colon in its path, which would break search paths"
    try:
        if folder.is_symlink() and _is_untrusted_link(folder):
            return "is a symbolic link, which anyone could have put there"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        owner, volume = folder.stat().st_uid, os.statvfs(folder)
    except OSError as error:
        return f"cannot be made: {error.strerror}"
    # Whoever owns the folder can swap the code that is being compiled.
    if owner not in (0, os.getuid()):
        return "belongs to another user"
    if volume.f_flag & os.ST_RDONLY or not os.access(folder, os.W_OK | os.X_OK):
        return "is not writable"
    if volume.f_flag & os.ST_NOEXEC:
        return "is mounted noexec"
    free, wanted = volume.f_bavail * volume.f_frsize, max(wanted_bytes, MIN_FREE_BYTES)
    if volume.f_blocks and free < wanted:
        return f"has {free // 2**20} MiB free, and the build needs about {wanted // 2**20}"
    return ""


def empty_stage(stage: Path) -> None:
    """Empty a stage. The checkpoint goes first, so that a half-removed one is never resumed."""
    if is_claimed(stage):
        remove_within(stage, stage / CHECKPOINT)
        empty_claimed(stage)


def remove_stage(stage: Path) -> None:
    """Remove a stage and all that is in it."""
    empty_stage(stage)
    remove_claimed(stage)
