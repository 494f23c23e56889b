"""The archive format of a package: its prefix, its receipt, and the files to relocate."""

from __future__ import annotations

import io
import json
import os
import tarfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from hpcpkg.base.locations import METADATA_DIR
from hpcpkg.base.records import decode_record, read_bounded
from hpcpkg.buildcache.errors import Refused
from hpcpkg.buildcache.relocation import PrefixReferences, regular_file
from hpcpkg.fetch.archive_formats import extract_tar
from hpcpkg.model.envops import EnvOp
from hpcpkg.model.receipt import Receipt
from hpcpkg.store.receipts import encode_receipt

ARCHIVE_FORMAT = 1
_PREFIX = "prefix"
_CONTENTS = "contents.json"
_ZSTD_LEVEL = 6


class UnpackedArchive(NamedTuple):
    """The content of an archive."""

    prefix: Path
    receipt: Any  # as JSON, with the pusher's paths
    mentions: PrefixReferences
    overrides: list[EnvOp]  # changes in the receipt that are needed only if an old prefix remains


def pack(
    path: Path,
    receipt: Receipt,
    names: Iterable[str],
    mentions: PrefixReferences,
    overrides: Sequence[EnvOp] = (),
) -> None:
    """Write the files ``names`` of the package of ``receipt`` to the archive ``path``."""
    from zstandard import ZstdCompressor

    # The receipt includes the overrides, so it works in any root for a reader that ignores them.
    environment = tuple(dict.fromkeys([*receipt.environment, *overrides]))
    stored = json.loads(encode_receipt(receipt._replace(environment=environment)))
    fields = {"receipt": stored, "overrides": overrides, **mentions._asdict()}
    contents = json.dumps({"format": ARCHIVE_FORMAT, **fields})
    header = tarfile.TarInfo(_CONTENTS)
    header.size = len(contents)
    with (
        ZstdCompressor(_ZSTD_LEVEL, threads=-1).stream_writer(open(path, "wb")) as stream,
        tarfile.open(fileobj=stream, mode="w|", bufsize=1 << 20) as archive,
    ):
        archive.addfile(header, io.BytesIO(contents.encode()))
        archive.add(receipt.prefix.resolve(), _PREFIX, recursive=False, filter=_without_owner)
        for name in names:
            archive.add(receipt.prefix / name, f"{_PREFIX}/{name}", False, filter=_without_owner)


def _without_owner(member: tarfile.TarInfo) -> tarfile.TarInfo:
    """Reset owner and permissions, so that the puller's own apply, as for a build."""
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    member.mode = 0o755 if member.mode & 0o100 else 0o644
    member.mtime = int(member.mtime)  # Python's bytecode records whole seconds
    return member


def unpack(path: Path, folder: Path) -> UnpackedArchive:
    """Unpack the archive ``path`` into the new folder ``folder``."""
    extract_tar(path, folder)
    prefix = folder / _PREFIX
    if prefix.is_symlink() or not prefix.is_dir() or os.path.lexists(prefix / METADATA_DIR):
        raise Refused(f"its archive has no prefix, or one that contains {METADATA_DIR}")
    content = read_bounded(regular_file(folder, _CONTENTS))
    with decode_record(content, f"its archive's {_CONTENTS}", ARCHIVE_FORMAT) as contents:
        mentions = PrefixReferences(*(contents[field] for field in PrefixReferences._fields))
        overrides = [EnvOp(*op) for op in contents.get("overrides", ())]
        return UnpackedArchive(prefix, contents["receipt"], mentions, overrides)
