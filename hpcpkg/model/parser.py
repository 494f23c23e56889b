"""Reads specs from text."""

from __future__ import annotations

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache, lru_cache

from hpcpkg.base import limits
from hpcpkg.base.errors import HpcpkgError
from hpcpkg.model.spec import (
    DEPENDENCY_TYPES,
    FABRICS,
    FLAG_NAMES,
    MACHINE_KEYS,
    Edge,
    FlagRequest,
    MachineRequest,
    Spec,
    VariantRequest,
    is_commit,
)
from hpcpkg.model.version import InvalidVersion, Version, VersionSet

_HARDWARE_VALUES = {"host_gpu": ("nvidia", "amd", "none"), "host_fabric": (*FABRICS, "none")}

# After %, some compilers go by other names than their packages do.
COMPILER_ALIASES = {
    "clang": "llvm",
    "oneapi": "intel-oneapi-compilers",
    "intel": "intel-oneapi-compilers-classic",
    "rocmcc": "llvm-amdgpu",
    "arm": "acfl",
}

_WORD = r"\w[\w.-]*"
_RANGE = rf"(?:=[\w.-]*|[\w.-]*:(?:[\w.][\w.-]*(?![\w.=-]))?|{_WORD})"
_QUOTED = r"""'[^']*'|"(?:[^"\\]|\\.)*\""""
# A + begins a variant, unless the = of a version shows that the ref goes on.
_REF = r"[^\s=^%~]*(?==)|[^\s=^%~+]*"
# What `git check-ref-format` forbids.
_BAD_REF = r"[:?*\[\\]|\.\.|@\{|//|(?:^|/)\.|^/|\.lock(?:/|$)|[/.]$"
_TOKEN = (
    rf"(?a)@\s*git\.(?P<ref>{_REF})(?:=(?P<counts_as>[^\s^%~+/]*))?"
    rf"|@\s*(?P<versions>{_RANGE}(?:\s*,\s*{_RANGE})*)"
    rf"|(?P<sign>\+\+|~~|--|[+~-])\s*(?P<switch>{_WORD})"
    rf"|(?P<key>{_WORD})(?P<operator>:?==?)"
    rf"|/(?P<hash>\w+)"
    rf"|(?P<name>{_WORD})"
)
# Most specs in recipes are no more than this, and indexing reads a hundred thousand.
_NAME_AND_RANGE = re.compile(r"([a-z0-9][a-z0-9-]*)?(?:@([0-9.:]+))?")
# Loops over GPU architectures give the same variants to many names.
_HEAD_AND_VARIANTS = r"(?a)([a-z0-9@][a-z0-9@.:-]*)((?: *[+~]| +\w+=)[\w +~=.,-]+)"
_versions = lru_cache(maxsize=16384)(VersionSet.parse)
_compiled = cache(re.compile)  # on first use: most specs need none of the other patterns
_VALUE = rf"""(?s){_QUOTED}|[^\s'"^%@][^\s'"^%@~]*"""
_FLAGS_VALUE = rf"""(?s){_QUOTED}|[^\s'"]+"""
_ATTRIBUTE = rf"""(?s)(\w+)=({_QUOTED}|[^\s'"\]]+)"""
_VIRTUALS = rf"(?a)({_WORD}(?:,{_WORD})*)=(?=\w)"
_GPU = r"(?i)(?:sm_?|compute_)?(\d+)\.?(\d[a-z]?)"

# What word processors and web pages put in place of the characters that were typed.
_LOOKALIKES = {
    **dict.fromkeys([0x2010, 0x2011, 0x2012, 0x2013, 0x2014, 0x2212], "-"),
    **dict.fromkeys([0xA0, 0x2007, 0x2009, 0x200B, 0x202F, 0xFEFF], " "),
    **dict.fromkeys([0x2018, 0x2019], "'"),
    **dict.fromkeys([0x201C, 0x201D], '"'),
    **dict.fromkeys([0x2DC, 0x223C], "~"),
}


class SpecSyntaxError(HpcpkgError):
    """Text that is not a spec, shown with a caret under the error."""

    def __init__(self, cause: str, text: str, position: int, hint: str = "") -> None:
        start = max(0, position - 60)
        shown = "".join(c if c.isprintable() else " " for c in text[start : position + 40])
        super().__init__(cause, details=[shown, " " * (position - start) + "^"], hint=hint)


@lru_cache(maxsize=65536)
def parse_spec(text: str) -> Spec:
    """Read one spec. Empty text is the spec that everything satisfies."""
    if len(text) <= limits.SPEC_LENGTH and (plain := _NAME_AND_RANGE.fullmatch(text)):
        with suppress(InvalidVersion):
            return Spec(plain[1] or "", _versions(plain[2] or ":"))
    parts = _compiled(_HEAD_AND_VARIANTS).fullmatch(text)
    if parts and len(text) <= limits.SPEC_LENGTH and _NAME_AND_RANGE.fullmatch(parts[1]):
        with suppress(SpecSyntaxError):  # it is raised again below, with the whole text
            head = parse_spec(parts[1])
            return Spec(head.name, head.versions, *parse_spec(parts[2])[2:])
    return _Parser(text).only_spec()


def parse_specs(words: str | Iterable[str]) -> list[Spec]:
    """Read any number of specs from text, or from the arguments of a command."""
    text = words if isinstance(words, str) else join_arguments(words)
    if text and _NAME_AND_RANGE.fullmatch(text):  # so `load NAME` does not compile the grammar
        return [parse_spec(text)]
    parser, specs = _Parser(text), []
    while parser.peek():
        specs.append(parser.spec())
    return specs


def join_arguments(arguments: Iterable[str]) -> str:
    """Join arguments into one text, restoring the quotes that the shell removed from flags."""

    def requoted(argument: str) -> str:
        name, _, value = argument.partition("=")
        if name not in FLAG_NAMES or value.lstrip("=").startswith(("'", '"')):
            return argument
        operator = "==" if value.startswith("=") else "="
        escaped = value.removeprefix("=").replace("\\", "\\\\").replace('"', '\\"')
        return f'{name}{operator}"{escaped}"'

    return " ".join(map(requoted, arguments))


def _unquoted(value: str) -> str:
    if value.startswith('"'):
        return re.sub(r'\\(["\\])', r"\1", value[1:-1])
    return value[1:-1] if value.startswith("'") else value


def _normal_value(variant: str, value: str) -> str:
    if value.lower() in ("true", "false"):
        return value.lower()
    gpu = re.fullmatch(_GPU, value) if variant == "cuda_arch" else None
    return (gpu[1] + gpu[2]).lower() if gpu else value


class _Parser:
    def __init__(self, text: str, depth: int = 0) -> None:
        self.text = text if text.isascii() else text.translate(_LOOKALIKES)
        self.depth = depth
        self.position = 0
        if len(text) > limits.SPEC_LENGTH:
            raise self.error(f"a spec may be at most {limits.SPEC_LENGTH:,} characters long")
        if "\0" in text:
            raise self.error("a spec cannot contain a null character", text.index("\0"))
        if depth > limits.SPEC_NESTING:
            raise self.error(f"conditions may be nested at most {limits.SPEC_NESTING} deep")

    def error(self, cause: str, at: int | None = None, hint: str = "") -> SpecSyntaxError:
        return SpecSyntaxError(cause, self.text, self.position if at is None else at, hint)

    def peek(self) -> str:
        """The next character that is not a space; empty at the end."""
        while self.text[self.position : self.position + 1].isspace():
            self.position += 1
        return self.text[self.position : self.position + 1]

    def take(self, pattern: str) -> re.Match[str] | None:
        match = _compiled(pattern).match(self.text, self.position)
        if match:
            self.position = match.end()
        return match

    def only_spec(self) -> Spec:
        spec = self.spec()
        if self.peek():
            raise self.error(
                "expected one spec, and a second begins here",
                hint="a dependency takes ^ before its name, a variant + or ~",
            )
        return spec

    def spec(self) -> Spec:
        root = self.node_with_direct_edges()
        below = []
        while self.peek() == "^":
            below.append(self.edge())
        return root._replace(edges=(*root.edges, *below)) if below else root

    def node_with_direct_edges(self) -> Spec:
        node = self.node()
        direct = []
        while self.peek() == "%":
            start, edge = self.position, self.edge()
            # In `app %gcc target=x86_64` the target is app's: a compiler builds for any.
            machine = {*node.machine, *edge.spec.machine}
            if len({request.key for request in machine}) < len(machine):
                raise self.error("this gives the package a second target, OS or platform", start)
            node = node._replace(machine=tuple(sorted(machine)))
            direct.append(edge._replace(spec=edge.spec._replace(machine=())))
        return node._replace(edges=tuple(direct)) if direct else node

    def edge(self) -> Edge:
        start, sigil = self.position, self.peek()
        # Spack's %% also asks that of dependencies, as a preference. The solver has it for any %.
        self.position += 2 if self.text.startswith("%%", start) else 1
        attributes = self.edge_attributes() if self.peek() == "[" else {}
        virtuals = set(filter(None, attributes.get("virtuals", "").lower().split(",")))
        types = set(filter(None, attributes.get("deptypes", "").split(",")))
        if not types.issubset(DEPENDENCY_TYPES):
            raise self.error(f"deptypes may be {', '.join(DEPENDENCY_TYPES)}", start)
        self.peek()
        if assignment := self.take(_VIRTUALS):
            virtuals.update(assignment[1].lower().split(","))
        spec = self.node() if sigil == "%" else self.node_with_direct_edges()
        if not spec.name and not spec.hash:
            raise self.error(f"{sigil} must be followed by a package name", start)
        if sigil == "%" and spec.name in COMPILER_ALIASES:
            spec = spec._replace(name=COMPILER_ALIASES[spec.name])
        when = None
        if attributes.get("when", "").strip():
            when = _Parser(attributes["when"], self.depth + 1).only_spec()
        return Edge(spec, sigil == "%", tuple(sorted(virtuals)), tuple(sorted(types)), when)

    def edge_attributes(self) -> dict[str, str]:
        self.position += 1
        attributes = {}
        while self.peek() != "]":
            start, pair = self.position, self.take(_ATTRIBUTE)
            if not pair or pair[1] not in ("virtuals", "deptypes", "when"):
                raise self.error("expected virtuals=, deptypes=, when= or ]", start)
            attributes[pair[1]] = _unquoted(pair[2])
        self.position += 1
        return attributes

    def node(self) -> Spec:
        spec = Spec()
        requests: dict[str, VariantRequest | FlagRequest | MachineRequest] = {}
        first = True
        while self.peek() not in ("", "^", "%"):
            start = self.position
            token = _compiled(_TOKEN).match(self.text, start)
            if token is None:
                raise self.unexpected()
            if token["name"] and not first:
                break
            first, self.position = False, token.end()
            if token["key"] == "commit":
                spec = self.with_commit(spec, token)
            elif token["switch"] or token["key"]:
                for request in self.requests(token):
                    earlier = requests.setdefault(request[0], request)
                    if earlier != request:
                        raise self.error(f"{request} contradicts {earlier}", start)
            else:
                spec = self.with_identity(spec, token)
        if spec.commit and not spec.git_names[1].startswith(spec.commit):
            raise self.error(f"commit={spec.commit} contradicts @git.{spec.ref}")
        if not requests:
            return spec
        ordered = [requests[name] for name in sorted(requests)]
        return spec._replace(
            variants=tuple(each for each in ordered if isinstance(each, VariantRequest)),
            flags=tuple(each for each in ordered if isinstance(each, FlagRequest)),
            machine=tuple(each for each in ordered if isinstance(each, MachineRequest)),
        )

    def unexpected(self) -> SpecSyntaxError:
        character = self.peek()
        wanted = {"@": "a version", "/": "a hash", **dict.fromkeys("+~-", "a variant's name")}
        if character in wanted:
            return self.error(f"{character} must be followed by {wanted[character]}")
        hint = {
            "=": "write name=value with no spaces around the =",
            ",": "separate specs with spaces, and values with a comma and no space",
        }
        return self.error(f"unexpected {character!r} in a spec", hint=hint.get(character, ""))

    def with_identity(self, spec: Spec, token: re.Match[str]) -> Spec:
        """``spec`` with the name, hash or versions that ``token`` gives."""
        if token["name"]:
            namespace, _, name = token["name"].lower().rpartition(".")
            if not re.match(r"\w", name) or namespace.endswith("."):
                raise self.error(f"{token['name']} is not a package name", token.start())
            return spec._replace(name=name, namespace=namespace)
        if token["hash"]:
            if spec.hash:
                raise self.error("a package can have only one hash", token.start())
            return spec._replace(hash=token["hash"].lower())
        if spec.ref or not spec.versions.is_any:
            raise self.error(
                "a package can have only one @", token.start(), "write alternatives as @1.8,2.1"
            )
        if token["ref"] is not None:
            return self.with_ref(spec, token)
        try:
            return spec._replace(versions=_versions(token["versions"]))
        except InvalidVersion as error:
            raise self.error(error.cause, token.start("versions"), error.hint) from None

    def with_ref(self, spec: Spec, token: re.Match[str]) -> Spec:
        """``spec`` with the ``@git.REF`` or ``@git.REF=VERSION`` of ``token``."""
        ref, version, start = token["ref"], token["counts_as"], token.start("ref")
        form = "write @git.REF=VERSION, as in @git.main=2.1"
        if not ref:
            raise self.error("@git. must be followed by a branch, a tag or a commit", start, form)
        if len(ref) > limits.GIT_REF_LENGTH:
            raise self.error(f"a git ref may be at most {limits.GIT_REF_LENGTH} characters", start)
        if not ref.isprintable() or re.search(_BAD_REF, ref):
            raise self.error(f"git allows no branch or tag named {ref!r}", start, form)
        spec = spec._replace(ref=ref.lower() if is_commit(ref.lower()) else ref)
        if version is None:
            return spec
        try:
            return spec._replace(versions=VersionSet.exactly(Version(version)))
        except InvalidVersion:
            cause = "a git ref counts as one version, which follows the ="
            raise self.error(cause, token.start("counts_as"), form) from None

    def with_commit(self, spec: Spec, token: re.Match[str]) -> Spec:
        """``spec`` with the value of the ``commit=`` that ``token`` begins."""
        start, found = self.position, self.take(rf"{_QUOTED}|[^\s^%@~+/]+")
        commit = _unquoted(found[0]).lower() if found else ""
        if token["operator"] != "=" or not re.fullmatch("[0-9a-f]{7,40}", commit):
            hint = "a branch or a tag is written @git.REF=VERSION"
            raise self.error("commit= takes the 40 hexadecimal digits of a commit", start, hint)
        if spec.commit not in ("", commit):
            raise self.error("a package can have only one commit", token.start())
        return spec._replace(commit=commit)

    def requests(self, token: re.Match[str]) -> list[VariantRequest | FlagRequest | MachineRequest]:
        if token["switch"]:
            value = "true" if token["sign"][0] == "+" else "false"
            return [VariantRequest(token["switch"], (value,), propagate=len(token["sign"]) == 2)]
        key, operator, start = token["key"], token["operator"], self.position
        found = self.take(_FLAGS_VALUE if key in FLAG_NAMES else _VALUE)
        if not found:
            unclosed = self.text.startswith(("'", '"'), start)
            raise self.error("this quote is never closed" if unclosed else f"{key} needs a value")
        text, propagate = _unquoted(found[0]), operator.endswith("==")
        if key in FLAG_NAMES:
            return [FlagRequest(key, self.flag_words(text, start), propagate)]
        if key in MACHINE_KEYS or key in ("arch", "architecture"):
            return [*self.machine_requests(key, text, start)]
        values = sorted({_normal_value(key, part.strip()) for part in text.split(",")})
        if "" in values:
            raise self.error(f"{key} has an empty value", start, "write several values as a,b")
        return [VariantRequest(key, tuple(values), operator.startswith(":"), propagate)]

    def flag_words(self, text: str, start: int) -> tuple[str, ...]:
        import shlex

        try:
            return tuple(shlex.split(text))
        except ValueError as error:
            raise self.error(f"cannot split these flags: {str(error).lower()}", start) from None

    def machine_requests(self, key: str, text: str, start: int) -> list[MachineRequest]:
        if not re.fullmatch(r"[\w.:,*-]+", text, re.ASCII):
            raise self.error(f"{text!r} is not a valid {key}", start)
        if known := _HARDWARE_VALUES.get(key):
            if text not in known:
                raise self.error(f"{key} is one of {', '.join(known)}, not {text}", start)
        elif key.startswith("host_"):
            try:
                VersionSet.parse(text)
            except InvalidVersion as error:
                raise self.error(error.cause, start, error.hint) from None
        if key in MACHINE_KEYS:
            return [MachineRequest(key, text)]
        parts = text.split("-")
        if len(parts) not in (1, 3):
            raise self.error(f"{key} is PLATFORM-OS-TARGET, or a target alone", start)
        keys = ("platform", "os", "target")[-len(parts) :]
        return [MachineRequest(*pair) for pair in zip(keys, parts) if pair[1] not in ("", "None")]
