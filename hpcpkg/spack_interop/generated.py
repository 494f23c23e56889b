"""Generates YAML and JSON files with a checksum, which shows whether someone has edited them."""

from __future__ import annotations

import json
import textwrap
import zlib
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import yaml

from hpcpkg.base.records import Unreadable, parse_json

_FORMAT = 1


def generated_text(document: Mapping[str, Any], comment: str) -> str:
    """``document`` as YAML, between ``comment`` and a checksum line."""
    unshared = json.loads(json.dumps(document))  # or equal lists would be written as aliases
    body = yaml.safe_dump(unshared, default_flow_style=None, sort_keys=False, width=1 << 20)
    text = f"{textwrap.indent(comment, '# ')}\n{body}"
    return text + _last_line(text.encode("utf-8", "surrogateescape"))


def generated_json(document: Mapping[str, Any]) -> str:
    """``document`` as JSON, with the checksum as an extra key."""
    checksum = f"{zlib.crc32(json.dumps(document).encode()):08x}"
    return json.dumps({**document, "checksum": checksum}, separators=(",", ":")) + "\n"


def is_unedited(content: bytes) -> bool:
    """Whether ``content`` is blank or matches its checksum, so that replacing it loses nothing."""
    with suppress(ValueError, AttributeError, Unreadable):
        document = {key: v for key, v in parse_json(content, "").items() if key != "checksum"}
        return content == generated_json(document).encode()
    above = b"".join(content.splitlines(keepends=True)[:-1])
    return not content.strip() or content == above + _last_line(above).encode()


def _last_line(above: bytes) -> str:
    return f"# hpcpkg format {_FORMAT}, checksum {zlib.crc32(above):08x}\n"
