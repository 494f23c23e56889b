"""A configuration value with its origin, and methods that convert it to a type."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.suggest import did_you_mean
from hpcpkg.model.origin import Origin

_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


class ConfigError(HpcpkgError):
    """Configuration that cannot be read, with its file, line and key."""

    def __init__(
        self, origin: Origin, cause: str, *, hint: str = "", details: Collection[str] = ()
    ) -> None:
        super().__init__(f"{origin}: {cause}", hint=hint, details=details)
        self.origin = origin
        self.problem = cause


class Entry(NamedTuple):
    """A YAML value. Scalars stay text, as typed, until a method converts them."""

    value: Any = None  # None, a str, a list of entries or a dict of them
    origin: Origin = Origin()
    overrides: bool = False  # its key ended in "::", so it hides earlier layers

    def error(self, cause: str, hint: str = "") -> ConfigError:
        """An error at this entry's origin."""
        return ConfigError(self.origin, cause, hint=hint)

    def expected(self, wanted: str, hint: str = "") -> ConfigError:
        """An error that says what was expected here, and what was found."""
        kinds = {dict: "a mapping", list: "a list", type(None): "nothing"}
        found = kinds.get(type(self.value)) or repr(self.value[:80])
        return self.error(f"expected {wanted}, and found {found}", hint)

    @contextmanager
    def locating_errors(self) -> Iterator[None]:
        """Re-raise the block's errors as ``ConfigError`` at this entry's origin."""
        try:
            yield
        except ConfigError:
            raise
        except HpcpkgError as error:
            raise ConfigError(
                self.origin, error.cause, hint=error.hint, details=error.details
            ) from None

    def mapping(self) -> dict[str, Entry]:
        """The keys that have a value."""
        if self.value is None:
            return {}
        if not isinstance(self.value, dict):
            unspaced = isinstance(self.value, str) and ":" in self.value
            raise self.expected("a mapping", "a colon needs a space after it" if unspaced else "")
        return {key: entry for key, entry in self.value.items() if entry.value is not None}

    def fields(self, known: Collection[str]) -> dict[str, Entry]:
        """As ``mapping``, where every key must be one of ``known``."""
        given = self.mapping()
        for key, entry in (self.value or {}).items():
            if key not in known:
                hint = did_you_mean(key.lower(), known) or f"the keys here are {', '.join(known)}"
                raise entry.error(f"unknown key {key!r}", hint)
        return given

    def required(self, key: str) -> Entry:
        """The value of a key that must be given."""
        if key not in self.mapping():
            raise self.error(f"the key {key!r} is missing")
        return self.mapping()[key]

    def items(self) -> list[Entry]:
        """A list. A single value counts as a list of one."""
        entries = self.value if isinstance(self.value, list) else [self]
        return [entry for entry in entries if entry.value is not None]

    def text(self) -> str:
        """One scalar."""
        if not isinstance(self.value, str):
            raise self.expected("a single value")
        return self.value.strip()

    def words(self) -> tuple[str, ...]:
        """Names, as a list or separated by commas or spaces, without repeats."""
        texts = (item.text().replace(",", " ") for item in self.items())
        return tuple(dict.fromkeys(word for text in texts for word in text.split()))

    def choices(self, known: Collection[str]) -> tuple[str, ...]:
        """As ``words``, where each must be one of ``known``."""
        for item in self.items():
            for word in item.words():
                item._replace(value=word).choice(known)
        return tuple(word.lower() for word in self.words())

    def choice(self, known: Collection[str]) -> str:
        """One of ``known``."""
        word = self.text().lower()
        if word not in known:
            raise self.expected(f"one of {', '.join(known)}", did_you_mean(word, known))
        return word

    @property
    def is_flag(self) -> bool:
        """Whether this is ``true`` or ``false``, in any of their spellings."""
        return isinstance(self.value, str) and self.text().lower() in _FLAGS

    def flag(self) -> bool:
        """``true`` or ``false``."""
        if self.text().lower() not in _FLAGS:
            raise self.expected("true or false")
        return _FLAGS[self.text().lower()]

    def number(self) -> int:
        """A whole number, 0 or more."""
        if not self.text().isdecimal() or len(self.text()) > 9:
            raise self.expected("a whole number")
        return int(self.text())

    def seconds(self) -> float:
        """A length of time."""
        if not 0 < self._real() < 1e9:
            raise self.expected("a number of seconds above 0")
        return self._real()

    def time_limit(self) -> float:
        """A length of time, or 0 for none."""
        if not 0 <= self._real() < 1e9:
            raise self.expected("a number of seconds, or 0 for no limit")
        return self._real()

    def _real(self) -> float:
        try:
            return float(self.text())
        except ValueError:
            return float("nan")

    def plain(self) -> Any:
        """The value as strings, lists and dicts."""
        if isinstance(self.value, dict):
            return {key: entry.plain() for key, entry in self.mapping().items()}
        if isinstance(self.value, list):
            return [entry.plain() for entry in self.items()]
        return self.value


def joined_key(above: str, name: str) -> str:
    """``above:name``, truncated: every value stores its key, and long ones would waste memory."""
    return (f"{above}:{name}" if above else name)[:300]


def entry_of(tree: Any, file: str, key: str = "") -> Entry:
    """Convert a tree of ``[line, content]`` pairs from the YAML reader to an entry."""
    line, content = tree
    if isinstance(content, list):
        content = [entry_of(item, file, key) for item in content]
    elif isinstance(content, dict):
        children = {}
        for written, child in content.items():
            name = written.removesuffix(":")
            entry = entry_of(child, file, joined_key(key, name))
            children[name] = entry if name == written else entry._replace(overrides=True)
        content = children
    return Entry(content, Origin(file, line, key))
