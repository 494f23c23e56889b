"""Lists hpcpkg's files in folders that users may add to, such as views."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from hpcpkg.base import ownership
from hpcpkg.base.errors import FormatError
from hpcpkg.base.files import entries_below, write_atomically
from hpcpkg.base.listed_files import ListedFiles
from hpcpkg.base.modes import file_mode_in, folder_mode_in
from hpcpkg.base.ownership import MARKER, OwnershipTest
from hpcpkg.base.records import read_record

LISTING = ".hpcpkg-files.json"
LISTING_FORMAT = 2
_START = rb'\{"format": [1-%d], "owner": ("(?:[^"\\]|\\.)*"),' % LISTING_FORMAT


class Folder(NamedTuple):
    """What the listing of a view's tree has for each folder, so that an update can pass it by."""

    stamp: int = 0  # its change time, in nanoseconds; 0 if it also has entries of the user's
    signature: str = ""  # a digest of the packages merged in it; empty if it is always made again
    names: str = ""  # of hpcpkg's entries, with slashes between them
    clashes: Sequence[Sequence[str]] = ()  # the package that keeps a path, the other, the path


class Listing(NamedTuple):
    """The files that hpcpkg put in a folder, and the owner that it made the folder for."""

    owner: str
    files: ListedFiles
    # The next four are only for the tree of a view that is or was a virtual environment.
    root: str = ""  # the path by which its scripts name it
    displaced: Sequence[Sequence[str]] = ()  # series and name of what pip has replaced or removed
    source: str = ""  # the tree from which it took over the user's files
    carried: Mapping[str, Any] = {}  # those files, as they were there
    folders: Mapping[str, Folder] = {}  # by path, for the tree of any view

    def covers(self, name: str, entry: os.DirEntry[str]) -> bool:
        """Whether an entry is listed and unchanged, or is Python bytecode."""
        is_listed = name in self.files and self.files[name] == listed_value(entry)
        return is_listed or ownership.is_bytecode(name)


def read_listing(path: Path) -> Listing | None:
    """The listing in the file ``path``; None if it is missing or unreadable."""
    with suppress(OSError, FormatError), read_record(path, LISTING_FORMAT) as data:
        return Listing(
            str(data["owner"]),
            ListedFiles(dict(data["files"]), _links(data.get("links", {}))),
            str(data.get("root", "")),
            tuple((str(series), str(name)) for series, name in data.get("displaced", ())),
            str(data.get("source", "")),
            dict(data.get("carried", {})),
            {path: _folder(*fields) for path, fields in data.get("folders", {}).items()},
        )
    return None


def _links(data: Any) -> dict[str, dict[str, str]]:
    return {
        folder: {origin: str(names) for origin, names in origins.items()}
        for folder, origins in data.items()
    }


def _folder(stamp: int, signature: str, names: str, clashes: Any) -> Folder:
    rows = [(str(keeper), str(other), str(path)) for keeper, other, path in clashes]
    return Folder(int(stamp), str(signature), str(names), rows)


def read_owner(path: Path) -> str | None:
    """The owner in the listing ``path``, if possible without reading its many files."""
    with suppress(OSError, ValueError), open(path, "rb") as file:
        if found := re.match(_START, file.read(1 << 15)):
            return str(json.loads(found[1]))
    listing = read_listing(path)
    return listing.owner if listing else None


def write_listing(
    folder: Path, path: Path, owner: str = "", files: ListedFiles | None = None, **fields: Any
) -> None:
    """List a marked folder in the file ``path``, and unmark it, since users may now add files.

    ``files`` are its entries, if they are known, and ``fields`` are further ones of ``Listing``.
    """
    if files is None:
        files = ListedFiles({name: listed_value(e) for name, e in entries_below(folder, [MARKER])})
    entries = files.to_json()
    data = {"format": LISTING_FORMAT if "links" in entries else 1, "owner": owner}
    data.update(entries, **fields)
    write_atomically(path, json.dumps(data), mode=file_mode_in(folder))
    ownership.remove_if(folder / MARKER, Path.is_file)


def remove_listed(
    folder: Path,
    listing_file: Path,
    place: Path,
    warn: Callable[[str], None],
    unlisted: OwnershipTest = lambda name, entry: False,
    copied: Mapping[str, Any] = {},
) -> None:
    """Remove a folder that used to be at ``place``, and keep the files that users added.

    Those move into the folder now at ``place``, or beside it if their paths are taken. Without a
    listing, ``unlisted`` decides which files are hpcpkg's. Those that are still as ``copied``
    lists them are at ``place`` already, and go too.
    """
    listing = read_listing(listing_file)
    if listing is None and ownership.is_claimed(folder):  # it was never finished, so never used
        ownership.remove_claimed(folder)
        return
    is_owned = listing.covers if listing else unlisted
    is_copied = Listing("", ListedFiles(dict(copied))).covers if copied else is_owned
    left = ownership.remove_owned(
        folder, lambda name, e: name != LISTING and (is_owned(name, e) or is_copied(name, e))
    )
    for record in (folder / MARKER, listing_file):
        ownership.remove_if(record, Path.is_file)
    left = [name for name in left if name not in (MARKER, LISTING)]
    if left and listing and place.is_dir():
        if moved := ownership.move_into(folder, place.resolve()):
            warn(ownership.kept_message(moved, place))
        left = [name for name in left if os.path.lexists(folder / name)]
    if not ownership.remove_if_empty(folder) and os.path.lexists(folder):
        ownership.move(folder, kept := ownership.backup_name(place))
        warn(ownership.kept_message(left, kept))


@contextmanager
def replacing_folder(folder: Path, warn: Callable[[str], None]) -> Iterator[Path]:
    """Yield an empty folder to fill, which replaces ``folder`` if the block succeeds."""
    with ownership.scratch_folder(folder.with_name(f".{folder.name}.partial")) as new:
        new.chmod(folder_mode_in(folder.parent))
        yield new
        write_listing(new, new / LISTING)
        old = ownership.backup_name(folder)
        try:
            if os.path.lexists(folder):
                ownership.move(folder, old)
            ownership.move(new, folder)
        except OSError:
            ownership.adopt(new)
            raise
    if old.is_symlink() or (old.exists() and not read_listing(old / LISTING)):
        warn(f"{folder} had no list of hpcpkg's files, and is kept as {old}")
    elif old.exists():
        remove_listed(old, old / LISTING, folder, warn)


def list_state(folder: Path, skipped: Collection[str] = ()) -> dict[str, Any]:
    """As ``Listing.files``, with the owner's permissions after each file's size and time."""
    state = {}
    for name, entry in entries_below(folder, skipped):
        stamp = listed_value(entry)
        state[name] = [*stamp, entry.stat().st_mode & 0o700] if isinstance(stamp, list) else stamp
    return state


def listed_value(entry: os.DirEntry[str] | Path) -> Any:
    """What a listing holds for an entry."""
    if entry.is_symlink():
        return os.readlink(entry)
    if entry.is_dir():
        return None
    return [entry.stat().st_size, entry.stat().st_mtime_ns]
