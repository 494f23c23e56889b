"""Templates with Spack's tokens, such as ``{name}-{version}-{hash:7}``, filled in from a package.

``find --format``, the names and variables of modules, and projections all use them.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.suggest import did_you_mean
from hpcpkg.model.concrete import Concrete
from hpcpkg.model.host import target_lineage
from hpcpkg.model.node import SHORT_HASH_LENGTH, Node
from hpcpkg.model.spec import LANGUAGES, VariantRequest, value_words

ABSENT = "none"  # stands for a compiler, dependency or variant that the package does not have
MAX_LENGTH = 100_000

PrefixOf = Callable[[Node], object]

_PIECE = re.compile(r"\\([\\{}])|\{([^{}]*)\}|([{}])|([^\\{}]+|\\)")
_TOKEN = re.compile(
    r"(?P<sigil>[@%/]| ?\w+=)?(?:\^(?P<dependency>[\w-]+)(?:\.|\Z))?"
    r"(?P<path>[\w.-]*)(?::(?P<length>\d{1,9}))?",
    re.ASCII,
)
_ATTRIBUTE = re.compile(
    r"|name|fullname|namespace|hash|architecture|platform|os|target(\.family)?"
    r"|compilers|compiler_flags|variants(\.[\w-]+(\.value)?)?|prefix(\.[\w-]+)*"
    r"|version(\.up_to_[1-9])?(\.(dotted|dashed|underscored|joined))?"
)
_SYNONYMS = (
    (r"^(architecture|arch)\.", ""),
    (r"^arch$", "architecture"),
    (r"^versions\b", "version"),
    (r"^target(\.family)?\.name$", r"target\1"),
)
_SEPARATORS = {"dotted": ".", "dashed": "-", "underscored": "_", "joined": ""}
_NAMES = ("name", "version", "hash", "variants", "prefix", "architecture", "target", "os")
_RARE_NAMES = ("platform", "namespace", "fullname", "compiler", "compilers", "compiler_flags")


class TemplateError(HpcpkgError):
    """A template has an unknown token, or a brace without its partner."""


class Token(NamedTuple):
    """One pair of braces in a template."""

    text: str  # as written, with the braces
    attribute: str  # such as "version.up_to_2"; empty for the name with the version
    dependency: str = ""  # the package or virtual whose attribute it is
    of_compiler: bool = False
    sigil: str = ""  # written before a value that is present: "@", "%", "/" or " target="
    length: int | None = None

    def subject(self, spec: Concrete) -> Concrete | None:
        """The package whose attribute this is: ``spec``, or its dependency or compiler."""
        found = spec
        if self.dependency and self.dependency not in (spec.name, *spec.node.provides):
            dependency = spec.find(self.dependency)
            if dependency is None:
                return None
            found = dependency
        return compiler_of(found) if self.of_compiler else found


class Template:
    r"""A parsed template. ``\{``, ``\}`` and ``\\`` are a brace and a backslash.

    Raises ``TemplateError`` if ``text`` is not valid.
    """

    def __init__(self, text: str) -> None:
        if len(text) > MAX_LENGTH:
            raise TemplateError(f"a template has at most {MAX_LENGTH:,} characters")
        self.text = text
        self.parts = tuple(map(_part, _PIECE.finditer(text)))

    @property
    def tokens(self) -> list[Token]:
        """The tokens, in order."""
        return [part for part in self.parts if isinstance(part, Token)]

    @property
    def needs_prefix(self) -> bool:
        """Whether a token stands for a prefix, or for a folder in one."""
        return any(token.attribute.startswith("prefix") for token in self.tokens)

    def substitute(self, value_of: Callable[[Token], str]) -> str:
        """The text, with what ``value_of`` gives in place of each token."""
        return "".join(part if isinstance(part, str) else value_of(part) for part in self.parts)

    def expand(self, spec: Concrete, prefix_of: PrefixOf | None = None) -> str:
        """The text for ``spec``. ``prefix_of`` gives a node's prefix, for ``{prefix}``."""
        return self.substitute(lambda token: _text(token, spec, prefix_of))

    def expand_path(self, spec: Concrete) -> str:
        """The text for ``spec`` as a relative path, to which no token adds a folder.

        Each value is reduced to letters, digits and ``. _ + - ~``, and is never empty.
        """
        return self.substitute(lambda token: _path_word(token, spec))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Template) and self.text == other.text

    def __hash__(self) -> int:
        return hash(self.text)

    def __repr__(self) -> str:
        return f"Template({self.text!r})"


def compiler_of(spec: Concrete) -> Concrete | None:
    """The compiler of a package: that of C, or else of C++, or else of Fortran."""
    edges = (e for language in LANGUAGES for e in spec.node.dependencies if language in e.virtuals)
    edge = next(edges, None)
    return edge and spec.across(edge)


def _part(piece: re.Match[str]) -> str | Token:
    escaped, inside, lone, plain = piece.groups()
    if lone:
        cause = f"the {lone} at character {piece.start() + 1} of the template has no partner"
        raise TemplateError(cause, hint=f"write \\{lone} for the brace itself")
    return escaped or plain or _token(piece[0], inside)


def _token(text: str, inside: str) -> Token:
    found = _TOKEN.fullmatch(inside)
    if not found or not (found["path"] or found["dependency"]):
        raise _unknown(text, inside)
    # Names of variants and folders keep their case.
    path = found["path"]
    kept = re.search(r"(?i)(?<=\bvariants\.).+|(?<=\bprefix\.).+", path)
    path = path[: kept.start()].lower() + kept[0] if kept else path.lower()
    of_compiler = path.partition(".")[0] == "compiler"
    attribute = path.partition(".")[2] if of_compiler else path
    for pattern, replacement in _SYNONYMS:
        attribute = re.sub(pattern, replacement, attribute)
    if not _ATTRIBUTE.fullmatch(attribute) or inside.endswith("."):
        raise _unknown(text, attribute)
    sigil = found["sigil"] or ""
    fits = {"@": attribute.startswith("version"), "%": of_compiler, "/": attribute == "hash"}
    if not fits.get(sigil, True):
        hint = "@ goes with a version, % with a compiler and / with a hash"
        raise TemplateError(f"{text} has a sign that does not fit it", hint=hint)
    length = int(found["length"]) if found["length"] else None
    return Token(text, attribute, (found["dependency"] or "").lower(), of_compiler, sigil, length)


def _unknown(text: str, attribute: str) -> TemplateError:
    names = (*_NAMES, *_RARE_NAMES)
    listing = f"use {', '.join(_NAMES)}, alone or after `compiler.` or `^DEPENDENCY.`"
    is_misspelt = attribute not in names and "." not in attribute
    hint = did_you_mean(attribute, names) if is_misspelt else ""
    return TemplateError(f"{text[:80]} is not a known token", hint=hint or listing)


def _text(token: Token, spec: Concrete, prefix_of: PrefixOf | None) -> str:
    subject = token.subject(spec)
    value = _value(token, subject, prefix_of) if subject else None
    if value is None:
        return "" if token.sigil else ABSENT
    return value and token.sigil + value[: token.length]


def _path_word(token: Token, spec: Concrete) -> str:
    subject = token.subject(spec)
    if subject is None:
        return ABSENT
    git = subject.node.requested_git
    if git and token.attribute == "version":  # not to be taken for the release
        value = f"{subject.version}-git.{git.ref or git.commit[:SHORT_HASH_LENGTH]}"
    else:
        value = _value(token, subject, None, separator="-") or ABSENT
    # A variant's value is the user's text, and must not lead out of the folder.
    has_signs = re.fullmatch(r"variants(\.[\w-]+)?", token.attribute)  # +cuda is not ~cuda
    unsafe = r"(?a)[^\w.+~-]" if has_signs else r"(?a)^\W|[^\w.+-]"
    return re.sub(unsafe, "_", token.sigil + value[: token.length])


def _value(
    token: Token, spec: Concrete, prefix_of: PrefixOf | None, separator: str = ","
) -> str | None:
    node = spec.node
    head, *rest = token.attribute.split(".")
    if head == "version":
        return _version(node, rest)
    if head == "prefix":
        if prefix_of is None:
            raise TemplateError(f"{token.text} cannot be used here: the prefix is not known")
        return "/".join([str(prefix_of(node)), *rest])
    if head == "variants" and rest:
        if rest[0] not in node.variants:
            return None
        words = value_words(node.variants[rest[0]])
        return separator.join(words) if rest[1:] else str(VariantRequest(rest[0], words))
    if head == "target" and rest:
        return target_lineage(node.platform.target)[-1]
    return _PLAIN[head](spec)


def _version(node: Node, changes: list[str]) -> str:
    text = node.version.text if changes else node.version_text
    for change in changes:
        if change in _SEPARATORS:
            text = re.sub(r"[._-]", _SEPARATORS[change], text)
        else:
            text = ".".join(text.split(".")[: int(change[-1])])
    return text


def _after_version(options: str) -> str:
    """``options``, with the space that it needs to follow a version in a spec."""
    return options if options[:1] in ("", "+", "~") else f" {options}"


def _compilers(spec: Concrete) -> str:
    """`` %c,cxx=gcc@12.2.0``, once for each compiler."""
    return "".join(
        f" %{','.join(languages)}={edge.name}@{spec.across(edge).node.version_text}"
        for edge in spec.node.dependencies
        if (languages := [name for name in LANGUAGES if name in edge.virtuals])
    )


_PLAIN: dict[str, Callable[[Concrete], str]] = {
    "": lambda spec: f"{spec.name}@{spec.node.version_text}",
    "name": lambda spec: spec.name,
    "fullname": lambda spec: ".".join(filter(None, [spec.node.namespace, spec.name])),
    "namespace": lambda spec: spec.node.namespace,
    "hash": lambda spec: spec.node.hash,
    "architecture": lambda spec: str(spec.node.platform),
    "platform": lambda spec: spec.node.platform.system,
    "os": lambda spec: spec.node.platform.os,
    "target": lambda spec: spec.target,
    "variants": lambda spec: _after_version(spec.node._replace(flags={}).options()),
    "compiler_flags": lambda spec: _after_version(spec.node._replace(variants={}).options()),
    "compilers": _compilers,
}
