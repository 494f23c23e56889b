"""Has moved to ``records``."""

from hpcpkg.base.records import Unreadable, parse_json, read_bounded, texts

__all__ = ["Unreadable", "parse_json", "read_bounded", "texts"]
