"""Reads YAML within the limits on its size and depth. Every scalar stays text, as typed.

This imports the YAML library, which is slow, so import it only where a file has to be parsed.
"""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import yaml

from hpcpkg.base import limits
from hpcpkg.base.records import read_bounded
from hpcpkg.base.secrets import mask_assignments
from hpcpkg.base.yaml_text import UNDECODABLE, YamlError, clean_text

_CHARACTERS_PER_VALUE = 100  # long text that an alias repeats counts as several values
_NULLS = ("", "~", "null", "Null", "NULL")
_CURLY_QUOTES = ("\u201c\u201d", "\u2018\u2019")


def load_yaml(path: Path) -> Any:
    """A file as strings, lists and dicts. Raises ``YamlError``, ``Unreadable`` or ``OSError``."""
    return _without_lines(parse_yaml(read_bounded(path, limits.YAML_BYTES), str(path)))


def parse_yaml(data: bytes, file: str) -> Any:
    """``data`` as a tree of ``[line, content]`` pairs. ``file`` is empty for the command line."""
    text = clean_text(data, file)
    try:
        return _Reader(text, file).only_document()
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, text, file) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        problem = f"the character {text[error.position]!r} cannot appear in YAML"
        raise YamlError(file, line, problem, "save the file as plain text, in UTF-8") from None


def _without_lines(tree: Any) -> Any:
    """The content of a tree. Items and keys without a value are left out."""
    if isinstance(content := tree[1], list):
        return [_without_lines(item) for item in content if item[1] is not None]
    if isinstance(content, dict):
        return {key: _without_lines(item) for key, item in content.items() if item[1] is not None}
    return content


def _syntax_error(error: yaml.MarkedYAMLError, text: str, file: str) -> YamlError:
    mark = error.problem_mark
    unclosed = mark is not None and mark.index >= len(text.rstrip())
    if error.context_mark and (unclosed or error.context == "while scanning a simple key"):
        mark = error.context_mark
    line, column = (mark.line, mark.column) if mark else (0, 0)
    written = "".join(text.split("\n")[line : line + 1])
    hint = "check the indentation, quotes and brackets here and on the lines above"
    if written[column : column + 1] in ("@", "%", "`", "*"):
        hint = f"put quotes around a value that begins with {written[column]}"
    start, written = max(0, column - 60), mask_assignments(written, r"['\"]?: *['\"]?")
    details = [written[start : column + 40], " " * (column - start) + "^"]
    return YamlError(file, line + 1, f"not valid YAML: {error.problem}", hint, details)


class _Reader:
    """Builds the tree from parser events, so that the limits are checked before it grows."""

    def __init__(self, text: str, file: str) -> None:
        self.loader: Any = yaml.SafeLoader(text)
        self.file = file
        self.line = 0
        self.values = 0
        self.anchors: dict[str, Any] = {}

    def error(self, cause: str, hint: str = "", line: int = 0) -> YamlError:
        return YamlError(self.file, line or self.line, cause, hint)

    def next_event(self) -> Any:
        try:
            event = self.loader.get_event()
        except (ValueError, OverflowError):
            raise self.error("an escape or a number after this line is out of range") from None
        self.line = event.start_mark.line + 1 if self.file else 0
        return event

    def only_document(self) -> Any:
        tree = [0, None]
        while not isinstance(event := self.next_event(), yaml.StreamEndEvent):
            if isinstance(event, yaml.DocumentStartEvent):
                document = self.value(self.next_event(), 0)
                if document[1] is None:
                    continue
                if tree[1] is not None:
                    raise self.error("a second document begins", "remove the ---", document[0])
                tree = document
        return tree

    def count(self, depth: int, texts: Iterable[str] = ()) -> None:
        self.values += 1 + sum(map(len, texts)) // _CHARACTERS_PER_VALUE
        if depth > limits.YAML_DEPTH:
            raise self.error(f"values may be nested at most {limits.YAML_DEPTH} deep")
        if self.values > limits.YAML_VALUES:
            most = limits.YAML_VALUES
            raise self.error(f"a file may hold at most {most:,} values, aliases included")

    def value(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                hint = "put quotes around a value that begins with *"
                raise self.error("this alias has no complete anchor above it", hint)
            return self.copy(self.anchors[event.anchor], depth)
        self.count(depth)
        if event.tag and not event.tag.endswith(
            (":str", ":int", ":float", ":bool", ":seq", ":map")
        ):
            raise self.error(f"the tag {event.tag} is not supported", "put the value in quotes")
        line = self.line
        if isinstance(event, yaml.ScalarEvent):
            tree: Any = [line, self.scalar(event)]
        elif isinstance(event, yaml.SequenceStartEvent):
            tree = [line, self.sequence(depth + 1)]
        else:
            tree = [line, self.mapping(depth + 1)]
        if event.anchor:
            self.anchors[event.anchor] = tree
        return tree

    def copy(self, tree: Any, depth: int) -> Any:
        line, content = tree
        texts = (
            [content] if isinstance(content, str) else content if isinstance(content, dict) else ()
        )
        self.count(depth, texts)
        if isinstance(content, list):
            return [line, [self.copy(item, depth + 1) for item in content]]
        if isinstance(content, dict):
            return [line, {key: self.copy(item, depth + 1) for key, item in content.items()}]
        return tree

    def scalar(self, event: Any) -> str | None:
        text: str = event.value
        if any(c in (UNDECODABLE, "\0") or "\ud800" <= c <= "\udfff" for c in text):
            raise self.error("this value is not text in UTF-8", "save the file in UTF-8")
        if event.style:
            return text
        if text[:1] + text[-1:] in _CURLY_QUOTES:
            return text[1:-1]
        return None if text in _NULLS else text

    def sequence(self, depth: int) -> list[Any]:
        items = []
        while not isinstance(event := self.next_event(), yaml.SequenceEndEvent):
            items.append(self.value(event, depth))
        return items

    def mapping(self, depth: int) -> dict[str, Any]:
        pairs: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        while not isinstance(event := self.next_event(), yaml.MappingEndEvent):
            line, key = self.value(event, depth)
            if not isinstance(key, str):
                raise self.error("a key must be a name", line=line)
            tree = [line, self.value(self.next_event(), depth)[1]]
            if key == "<<":
                merged.update({k: v for k, v in self.merged_keys(tree).items() if k not in merged})
                continue
            name = key.removesuffix(":")
            earlier = pairs.get(name) or pairs.get(f"{name}:")
            if earlier and _without_lines(earlier) != _without_lines(tree):
                cause = f"the key {name!r} appears twice; the first is on line {earlier[0]}"
                raise self.error(cause, "join the two into one", line)
            pairs.setdefault(key, tree)
        return {**pairs, **{key: tree for key, tree in merged.items() if key not in pairs}}

    def merged_keys(self, tree: Any) -> dict[str, Any]:
        sources = [item[1] for item in (tree[1] if isinstance(tree[1], list) else [tree])]
        if not all(isinstance(source, dict) for source in sources):
            raise self.error("<< takes a mapping, or a list of them", line=tree[0])
        return {key: item for source in reversed(sources) for key, item in source.items()}
