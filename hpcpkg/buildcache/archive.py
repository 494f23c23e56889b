"""A package as one file: its prefix, its receipt, and the list of what a move has to mend."""

from __future__ import annotations

import io
import json
import os
import tarfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from hpcpkg.base.documents import parse_json, read_bounded
from hpcpkg.base.errors import check_format
from hpcpkg.buildcache.errors import Refused
from hpcpkg.buildcache.relocation import Mentions, plain_file
from hpcpkg.fetch.archives import extract_tar
from hpcpkg.model.envops import EnvOp
from hpcpkg.model.receipt import METADATA_DIR, Receipt
from hpcpkg.store.receipts import encode_receipt

ARCHIVE_FORMAT = 1
_PREFIX = "prefix"
_CONTENTS = "contents.json"
_LEVEL = 6


class Unpacked(NamedTuple):
    """What an archive held."""

    prefix: Path
    receipt: Any  # as JSON, with the pusher's paths
    mentions: Mentions
    overrides: list[EnvOp]  # those of the receipt's changes that only a stale prefix needs


def pack(
    path: Path,
    receipt: Receipt,
    names: Iterable[str],
    mentions: Mentions,
    overrides: Sequence[EnvOp] = (),
) -> None:
    """Write the files ``names`` of the package of ``receipt`` to the archive ``path``."""
    from zstandard import ZstdCompressor

    # The receipt holds the overrides too, so it is right in any root without knowledge of them.
    environment = tuple(dict.fromkeys([*receipt.environment, *overrides]))
    stored = json.loads(encode_receipt(receipt._replace(environment=environment)))
    fields = {"receipt": stored, "overrides": overrides, **mentions._asdict()}
    contents = json.dumps({"format": ARCHIVE_FORMAT, **fields})
    header = tarfile.TarInfo(_CONTENTS)
    header.size = len(contents)
    with (
        ZstdCompressor(_LEVEL, threads=-1).stream_writer(open(path, "wb")) as stream,
        tarfile.open(fileobj=stream, mode="w|", bufsize=1 << 20) as archive,
    ):
        archive.addfile(header, io.BytesIO(contents.encode()))
        archive.add(receipt.prefix.resolve(), _PREFIX, recursive=False, filter=_impersonal)
        for name in names:
            archive.add(receipt.prefix / name, f"{_PREFIX}/{name}", False, filter=_impersonal)


def _impersonal(member: tarfile.TarInfo) -> tarfile.TarInfo:
    """Leave owner and permissions to whoever pulls, as a build of their own would."""
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    member.mode = 0o755 if member.mode & 0o100 else 0o644
    member.mtime = int(member.mtime)  # Python's bytecode remembers whole seconds
    return member


def unpack(path: Path, folder: Path) -> Unpacked:
    """Unpack the archive ``path`` into the new folder ``folder``."""
    extract_tar(path, folder, outside_links=True)
    prefix = folder / _PREFIX
    if prefix.is_symlink() or not prefix.is_dir() or os.path.lexists(prefix / METADATA_DIR):
        raise Refused("its archive holds no prefix, or one with records of its own")
    try:
        contents = parse_json(read_bounded(plain_file(folder, _CONTENTS)), _CONTENTS)
        check_format("its archive", contents["format"], ARCHIVE_FORMAT)
        mentions = Mentions(*(contents[field] for field in Mentions._fields))
        overrides = [EnvOp(*op) for op in contents.get("overrides", ())]
        return Unpacked(prefix, contents["receipt"], mentions, overrides)
    except (ValueError, KeyError, TypeError):
        raise Refused(f"the {_CONTENTS} in its archive is damaged") from None
