"""Reads the ``pip`` list of a manifest, with the requirements files that it names."""

from __future__ import annotations

import hashlib
import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from hpcpkg.base import limits
from hpcpkg.base.secrets import has_credential, mask
from hpcpkg.config.context import Context, escape_path
from hpcpkg.config.entry import Entry
from hpcpkg.config.files import read_bytes
from hpcpkg.model.origin import Origin
from hpcpkg.model.pip import normalized

INDEX_OPTIONS = ("--index-url", "--extra-index-url", "--find-links", "--no-index")
PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")

_SHORT = {"-r": "--requirement", "-c": "--constraint", "-e": "--editable"}
_SHORT |= {"-i": "--index-url", "-f": "--find-links"}
_FLAGS = ("--pre", "--no-index")
_WITH_VALUE = (*_SHORT.values(), "--extra-index-url", "--no-binary", "--only-binary")
_OPTION = r"(--[\w-]+|-\w)\s*=?\s*(.*)"
_VARIABLE = r"\$\{\w+\}"
_ARCHIVES = (".whl", ".tar.gz", ".zip", ".tgz", ".tar.bz2", ".tar.xz")


class Item(NamedTuple):
    """One requirement or option."""

    origin: Origin
    text: str = ""  # a requirement or a URL, or the value of the option
    option: str = ""  # in its long form
    path: Path | None = None  # of a local project, file or folder of files
    extras: str = ""  # of a local project or file, with their brackets
    hashes: tuple[str, ...] = ()  # the sha256 digests that its file may have

    @property
    def is_requirement(self) -> bool:
        """Whether it asks for a package."""
        return self.option in ("", "--editable")

    @property
    def project(self) -> str:
        """The normalised name of the project, if the item has one."""
        name = re.match(r"[\w.-]+(?=$|[\s\[(<>=!~;@])", self.text) if self.is_requirement else None
        return normalized(name[0]) if name else ""

    def allows(self, version: str) -> bool:
        """Whether this constraint accepts ``version``, or holds only on some machines."""
        from packaging.requirements import Requirement

        parsed = Requirement(self.text)
        return bool(parsed.marker) or parsed.specifier.contains(version, prereleases=True)

    def line(self, home: Path | None = None) -> str:
        """The item as an entry of a manifest in ``home``, or else of any requirements file."""
        value = self.text
        if self.path:
            value = self.path.as_uri()
            if home and self.path.is_relative_to(home):
                value = f"./{escape_path(self.path.relative_to(home))}".removesuffix("/.")
            value += self.extras
        return f"{'-e' if self.option == '--editable' else self.option} {value}".strip()


class PipList(NamedTuple):
    """The items in order, with those of requirements files in place."""

    items: tuple[Item, ...] = ()
    constraints: tuple[Item, ...] = ()  # from files named with -c
    files: tuple[Path, ...] = ()

    @property
    def requirements(self) -> list[Item]:
        """The items that ask for a package."""
        return [item for item in self.items if item.is_requirement]

    @property
    def index_lines(self) -> list[str]:
        """The options that name places to look."""
        return [item.line() for item in self.items if item.option in INDEX_OPTIONS]

    @property
    def hashes(self) -> dict[str, tuple[str, ...]]:
        """The digests that ``--hash`` allows, by project."""
        return {item.project: item.hashes for item in self.requirements if item.hashes}

    def lines(self, home: Path) -> tuple[str, ...]:
        """The items, as a lockfile in ``home`` records them."""
        return tuple(item.line(home) for item in self.items)

    @property
    def projects_digest(self) -> str:
        """A digest of the local files, and of those in which local projects state their needs."""
        paths = [item.path for item in self.requirements if item.path]
        files = [each for path in paths for each in (path, *(path / n for n in PROJECT_FILES))]
        digests = [hashlib.sha256(file.read_bytes()).digest() for file in files if file.is_file()]
        return hashlib.sha256(b"".join(digests)).hexdigest()[:16] if paths else ""


def read_pip_list(entries: list[Entry], context: Context) -> PipList:
    """The list whose entries are given. A relative path starts from the file that has it."""
    reader = _Reader(context)
    for entry in entries:
        reader.add(entry, (), reader.items)
    return PipList(tuple(reader.items), tuple(reader.constraints), tuple(reader.files))


class _Reader:
    def __init__(self, context: Context) -> None:
        self.context = context
        self.items: list[Item] = []
        self.constraints: list[Item] = []
        self.files: list[Path] = []

    def add(self, entry: Entry, including: tuple[Path, ...], into: list[Item]) -> None:
        item = parse_item(entry, self.context)
        if len(into) >= limits.PIP_ITEMS or len(self.files) > limits.INCLUDED_FILES:
            sizes = f"{limits.PIP_ITEMS:,} items in {limits.INCLUDED_FILES:,} files"
            raise entry.error(f"a pip list may have at most {sizes}")
        if item.option not in ("--requirement", "--constraint"):
            (into if item.is_requirement else self.items).append(item)
            return
        if item.path is None:
            raise entry.error("a requirements file cannot be a URL", "save it, and give its path")
        if item.path.suffix in (".yml", ".yaml", ".toml"):
            hint = "copy its Python packages into the list, or name a project's folder with -e"
            raise entry.error(f"{item.path.name} is not a requirements file", hint)
        if item.path in including:
            raise entry.error(f"{item.path} includes itself")
        if len(including) >= limits.INCLUDE_DEPTH:
            raise entry.error(f"includes may be nested at most {limits.INCLUDE_DEPTH} deep")
        self.files.append(item.path)
        target = self.constraints if item.option == "--constraint" else into
        for line in _lines(item.path):
            self.add(line, (*including, item.path), target)


def _lines(file: Path) -> Iterator[Entry]:
    """The lines of a requirements file, joined where they end in a backslash."""
    try:
        text = read_bytes(file).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise Entry(origin=Origin(str(file))).error("it is not UTF-8", "save it as UTF-8") from None
    joined, start = "", 0
    for number, line in enumerate([*text.splitlines(), ""], 1):
        line, start = re.sub(r"(^|\s)#.*", "", line).rstrip(), start or number
        joined += line.removesuffix("\\")
        if not line.endswith("\\"):
            if joined.strip():
                yield Entry(joined, Origin(str(file), start))
            joined, start = "", 0


def parse_item(entry: Entry, context: Context) -> Item:
    """One entry of the list, or one line of a requirements file."""
    text = entry.text()
    if len(text) > limits.PIP_ITEM_LENGTH or not text.replace("\t", " ").isprintable():
        raise entry.expected(f"one line of at most {limits.PIP_ITEM_LENGTH:,} printable characters")
    if has_credential(re.sub(rf"(?<=://)(?:[^/\s@]*:)?{_VARIABLE}@", "", text)):
        raise entry.error(
            f"{mask(text)} holds a password or a token, which the lockfile would publish",
            "put the login in ~/.netrc, or write ${USER}:${TOKEN} in its place",
        )
    try:
        for url in re.findall(r"\w+://.*", text):
            urlsplit(url)
    except ValueError as error:
        raise entry.error(f"{text[:80]!r} has a faulty URL: {error}") from None
    text, *hashes = re.split(r"\s+--hash[= ]\s*", text)
    if not all(re.fullmatch("sha256:[0-9a-f]{64}", each) for each in hashes):
        raise entry.error("--hash takes sha256: and 64 hexadecimal digits")
    item = Item(entry.origin, text, hashes=tuple(each.partition(":")[2] for each in hashes))
    if option := re.fullmatch(_OPTION, text):
        return _option(entry, context, item._replace(option=option[1], text=option[2]))
    if _is_path(text):
        return _with_path(entry, context, item)
    if not re.fullmatch(r"(git\+\w+|https?)://\S+", text):
        _check_requirement(entry, text)
    return item


def _option(entry: Entry, context: Context, item: Item) -> Item:
    item = item._replace(option=_SHORT.get(item.option, item.option))
    if item.option not in (*_FLAGS, *_WITH_VALUE):
        known = ", ".join([*_SHORT, *_FLAGS, *_WITH_VALUE[len(_SHORT) :]])
        raise entry.error(f"a pip list cannot have {item.option}", f"its options are {known}")
    if bool(item.text) == (item.option in _FLAGS):
        raise entry.error(f"{item.option} takes {'no' if item.text else 'a'} value")
    if (
        item.option == "--editable"
        and re.match(r"[\w+]+://", item.text)
        and not _is_path(item.text)
    ):
        raise entry.error("-e takes a folder", "clone the repository, or leave out the -e")
    takes_path = item.option in ("--requirement", "--constraint", "--editable", "--find-links")
    if takes_path and not re.match("https?://", item.text):
        return _with_path(entry, context, item)
    if re.search(r"\s", item.text):
        raise entry.error(f"{item.option} takes one value", "put each option on a line of its own")
    return item


def _is_path(text: str) -> bool:
    if re.match(r"[./~$]|file:", text):
        return True
    is_file = text.endswith(_ARCHIVES) or re.fullmatch(r"[\w.-]+/[^;]*", text)
    return bool(is_file) and not re.search("@|://", text)


def _with_path(entry: Entry, context: Context, item: Item) -> Item:
    text = item.text[1:-1] if re.fullmatch(r"""(["']).*\1""", item.text) else item.text
    extras = re.search(r"\[[\w\s,.-]*\]$", text) if item.is_requirement else None
    text = text[: extras.start()] if extras else text
    if text.startswith("file:"):
        text = unquote(urlsplit(text).path).replace("$", "$$")
    path = Path(os.path.realpath(context.path(entry._replace(value=text))))
    if not os.path.exists(path):
        raise entry.error(f"there is no {path}")
    is_project = any(os.path.isfile(path / name) for name in PROJECT_FILES[:2])
    if item.is_requirement and not is_project and (item.option or path.is_dir()):
        raise entry.error(f"{path} is not a folder with a pyproject.toml or a setup.py")
    if item.is_requirement and not is_project and not path.name.endswith(_ARCHIVES):
        hint = f"for a requirements file, write `-r {shlex.quote(item.text)}`"
        raise entry.error(f"{path} is not a wheel or a source archive", hint)
    return item._replace(text="", path=path, extras=extras[0] if extras else "")


def _check_requirement(entry: Entry, text: str) -> None:
    from packaging.requirements import InvalidRequirement, Requirement

    try:
        url = Requirement(text).url
    except (InvalidRequirement, RecursionError) as error:
        hint = str(error).partition("\n")[0]
        if re.match("[<>=!~]|[\\w-]+\\]", text):
            hint = "inside [ ], YAML splits at commas: put the requirement in quotes"
        elif as_spec := re.fullmatch(r"([\w.-]+)=([\w.]+)(=\S+)?", text):
            hint = f"pip writes it {as_spec[1]}=={as_spec[2]}"
        raise entry.error(f"{text[:80]!r} is not a pip requirement", hint) from None
    if as_spec := re.fullmatch(r"([\w.-]+)\s*@\s*([^/\s]+)", text):
        hint = f"pip writes it {as_spec[1]}=={as_spec[2]}; a spec belongs in `specs`"
        raise entry.error(f"{text[:80]!r} is not a pip requirement", hint)
    if (
        url
        and re.fullmatch("file://[^$]*", url)
        and not os.path.exists(unquote(urlsplit(url).path))
    ):
        hint = "if `pip freeze` wrote this under conda, use `pip list --format=freeze`"
        raise entry.error(f"there is no {unquote(urlsplit(url).path)}", hint)
    if text.endswith((".txt", ".in")) and "@" not in text:
        raise entry.error(f"{text} is a file's name", f"write `-r {text}`")
