"""Rewrites a YAML file atomically, under a lock, and keeps its comments."""

from __future__ import annotations

import io
import os
import re
from collections import Counter
from collections.abc import Callable
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any, ClassVar

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.resolver import VersionedResolver

from hpcpkg.base import limits
from hpcpkg.base.files import write_atomically
from hpcpkg.base.locks.exclusive import exclusive
from hpcpkg.base.secrets import credentials_in
from hpcpkg.base.yaml_text import UNDECODABLE, clean_text, encoding_of
from hpcpkg.config.entry import ConfigError, Entry, entry_of
from hpcpkg.config.files import read_bytes
from hpcpkg.config.reader import read_yaml
from hpcpkg.model.origin import Origin

# A file's content, as dicts, lists and strings, to change in place.
Document = dict[str, Any]


class _TextResolver(VersionedResolver):
    """Treats every scalar as text, so that 3.10, 010 and `no` are written back as typed."""

    _RULES: ClassVar[dict[Any, Any]] = {
        None: [
            ("tag:yaml.org,2002:null", re.compile(r"(~|null|Null|NULL|)\Z")),
            ("tag:yaml.org,2002:merge", re.compile(r"<<\Z")),
        ]
    }

    @property
    def versioned_resolver(self) -> Any:
        return {"": [], **self._RULES}


def edit_file(
    path: Path, change: Callable[[Document], None], check: Callable[[Entry], None]
) -> None:
    """Apply ``change`` to a file, which need not exist. If ``check`` raises, nothing is written.

    A file that gains a credential becomes readable by its owner only.
    """
    real = Path(os.path.realpath(path))
    with exclusive(real):
        data = read_bytes(real)
        before = entry_of(read_yaml(data, str(path)), str(path))
        before.mapping()
        old = clean_text(data, str(path))
        new = _apply_change(old, change, Origin(str(path)))
        if new is None:
            return
        content = _encoded_like(data, new)
        if len(content) > limits.YAML_BYTES:
            raise ConfigError(Origin(str(path)), "the file would grow too large to be read")
        check(after := entry_of(read_yaml(content, str(path)), str(path)))
        gains_secret = bool(credentials_in(after.plain()) - credentials_in(before.plain()))
        if real.exists() and not os.access(real, os.W_OK):
            raise ConfigError(Origin(str(real)), "the file is read-only")
        write_atomically(real, content, durable=True, mode=0o600 if gains_secret else None)


def _encoded_like(old: bytes, text: str) -> bytes:
    """``text`` with the encoding, byte-order mark and line ends of ``old``."""
    encoding = encoding_of(old)
    original = old.decode(encoding)
    mark = "\ufeff" if original.startswith("\ufeff") else ""
    return (mark + text.replace("\n", "\r\n" if "\r\n" in original else "\n")).encode(encoding)


def _apply_change(old: str, change: Callable[[Document], None], origin: Origin) -> str | None:
    """The new text, or None if ``change`` altered nothing."""
    if UNDECODABLE in old:
        raise ConfigError(origin, "this is not text in UTF-8", hint="save the file in UTF-8")
    yaml = _formatter(old)
    try:
        document = yaml.load(old)
        document = {} if document is None else document
    except YAMLError as error:
        cause = f"cannot be edited: {getattr(error, 'problem', error)}"
        raise ConfigError(origin, cause, hint="make the change by hand") from None
    before = _dump(yaml, document)
    change(document)
    after = _dump(yaml, document)
    return None if after == before else _restore_comments(old, after if document else "")


def _formatter(text: str) -> YAML:
    """A reader and writer that indents as ``text`` does."""
    yaml = YAML()
    yaml.Resolver = _TextResolver
    yaml.preserve_quotes = True
    yaml.width = 1 << 20
    yaml.explicit_start = re.search(r"(?m)^---", text) is not None
    lines = re.sub(r"(?m)(^| )#.*", "", text)
    nested = re.search(r"(?m)^\w.*: *\n(?: *\n)*( +)[^\s-]", lines)
    listed = re.search(r"(?m)^( *)\w.*: *\n(?: *\n)*\1( *)- ", lines)
    offset = len(listed[2]) if listed else 0
    yaml.indent(mapping=len(nested[1]) if nested else 2, sequence=offset + 2, offset=offset)
    return yaml


def _dump(yaml: YAML, document: Document) -> str:
    stream = io.StringIO()
    yaml.dump(document, stream)
    # To YAML `key::` is a key that ends in a colon, and the writer would put it in quotes.
    return re.sub(r"(?m)^( *)'([\w.-]+):':", r"\1\2::", stream.getvalue())


def _restore_comments(old: str, new: str) -> str:
    """Restore the comment lines of ``old`` that the YAML writer dropped from ``new``."""
    before, after = old.splitlines(), new.splitlines()
    lost = Counter(map(str.strip, before)) - Counter(map(str.strip, after))
    lines: list[str] = []
    for kind, start, end, new_start, new_end in SequenceMatcher(None, before, after).get_opcodes():
        for line in before[start:end] if kind != "equal" else ():
            if line.lstrip().startswith("#") and lost[line.strip()] > 0:
                lost[line.strip()] -= 1
                lines.append(line)
        lines += after[new_start:new_end]
    return "".join(f"{line}\n" for line in lines)
