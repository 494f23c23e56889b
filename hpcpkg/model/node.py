"""A node: one fully concrete package, identified by a hash of all that affects its build."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from hpcpkg.base.records import lists_as_tuples
from hpcpkg.model.host import Platform
from hpcpkg.model.spec import (
    DEPENDENCY_TYPES,
    LANGUAGES,
    FlagRequest,
    Spec,
    VariantRequest,
    VariantValue,
    is_commit,
    value_words,
)
from hpcpkg.model.version import Version

HASH_LENGTH = 32
SHORT_HASH_LENGTH = 7
# The suffix of a recipe's digest. The first release's digests have none, and cover less.
DIGEST_SCHEME = "-2"


class Dependency(NamedTuple):
    """An edge of a graph."""

    name: str
    hash: str
    types: tuple[str, ...]  # sorted
    virtuals: tuple[str, ...] = ()  # what the dependency provides to this dependent; sorted


class External(NamedTuple):
    """Software that the site installed."""

    prefix: str
    modules: tuple[str, ...] = ()
    # As `extra_attributes` in packages.yaml: "compilers", "flags", "environment", "extra_rpaths".
    attributes: Mapping[str, Any] = {}


class Checkout(NamedTuple):
    """The git commit that a node is built from, where its recipe does not give one."""

    ref: str = ""  # the branch or tag; empty if only a commit was asked for
    commit: str = ""  # empty while the ref is unresolved, and then the node cannot be installed
    declared: bool = False  # whether the recipe gives this ref as the source of the version

    def __str__(self) -> str:
        commit = self.commit[:SHORT_HASH_LENGTH]
        if not self.ref:
            return f"commit {commit}"
        return f"{self.ref} at {commit}" if commit else f"{self.ref}, unresolved"


class Inputs(NamedTuple):
    """Digests of what a build is made from."""

    recipe: str = ""  # the recipe's build code
    source: str = ""  # the version's primary checksum; of an external, the version that it reports
    patches: tuple[str, ...] = ()  # in the order applied
    resources: tuple[str, ...] = ()
    environment: str = ""  # of the site's build environment, then "+" and that of its modules

    def has_environment(self, digest: str) -> bool:
        """Whether ``environment`` is ``digest``. The modules' part counts only if both have one."""
        return all(a == b for a, b in zip(self.environment.split("+"), digest.split("+")))


class Relinked(NamedTuple):
    """The real build whose files a relinked install has. A further relink keeps this as it is."""

    build: str  # its hash
    built_against: tuple[str, ...]  # NAME@VERSION/HASH of each package that it needed directly


class Node(NamedTuple):
    """A concrete package. Build one without a hash, and call ``with_hash``."""

    name: str
    version: Version
    platform: Platform
    namespace: str = ""
    variants: Mapping[str, VariantValue] = {}  # several values are a sorted tuple
    flags: Mapping[str, tuple[str, ...]] = {}
    dependencies: tuple[Dependency, ...] = ()
    provides: Mapping[str, str] = {}  # virtual: its versions, such as {"mpi": ":3.1"}
    inputs: Inputs = Inputs()
    external: External | None = None
    dev_path: str = ""  # the working tree, in develop mode
    hash: str = ""
    compiler: str = ""  # of an external, where it is known: "gcc@12.2.0", or "gcc"
    git: Checkout | None = None
    relinked: Relinked | None = None  # if it is a copy of a build, moved onto other dependencies

    @property
    def build_hash(self) -> str:
        """The hash under which its code was compiled: its own, unless it is relinked."""
        return self.relinked.build if self.relinked else self.hash

    @property
    def former_dependencies(self) -> list[str]:
        """The labels of what it was built against and no longer depends on."""
        present = {edge.hash for edge in self.dependencies}
        built_against = self.relinked.built_against if self.relinked else ()
        gone = (each for each in built_against if each[-HASH_LENGTH:] not in present)
        return [each[: SHORT_HASH_LENGTH - HASH_LENGTH] for each in gone]

    @property
    def requested_git(self) -> Checkout | None:
        """The ref or commit that a spec put in place of the recipe's source, if there is one."""
        return self.git if self.git and not self.git.declared else None

    @property
    def is_unresolved(self) -> bool:
        """Whether this has a git ref whose commit is not known. Its hash is then provisional."""
        return self.git is not None and not self.git.commit

    @property
    def commit(self) -> str:
        """The git commit that this is built from, whoever named it; empty if there is none."""
        declared = self.inputs.source.partition(":")[0]
        return self.git.commit if self.git else declared if is_commit(declared) else ""

    @property
    def version_text(self) -> str:
        """The version as a spec writes it after ``@``: ``2.1``, or ``git.main=2.1``."""
        git = self.requested_git
        return f"git.{git.ref or git.commit}={self.version}" if git else self.version.text

    @property
    def short_hash(self) -> str:
        """Enough of the hash for people to tell nodes apart."""
        return self.hash[:SHORT_HASH_LENGTH]

    @property
    def is_compiler(self) -> bool:
        """Whether this provides a language."""
        return any(language in self.provides for language in LANGUAGES)

    @property
    def label(self) -> str:
        """``hwloc@2.9.0/ab12cd3``: short, and a spec that matches this node."""
        return f"{self.name}@{self.version_text}/{self.short_hash}"

    @property
    def has_old_digest(self) -> bool:
        """Whether the first release hashed this node, so its recipe digest cannot be compared."""
        return bool(self.inputs.recipe) and not self.inputs.recipe.endswith(DIGEST_SCHEME)

    def options(self) -> str:
        """The variants and flags, as a spec writes them."""
        variants = (VariantRequest(name, value_words(v)) for name, v in self.variants.items())
        flags = (FlagRequest(name, words) for name, words in self.flags.items())
        return str(Spec(variants=tuple(sorted(variants)), flags=tuple(sorted(flags))))

    def __str__(self) -> str:
        options = self.options()
        gap = "" if options[:1] in ("", "+", "~") else " "
        return f"{self.name}@{self.version_text}{gap}{options}"

    def with_hash(self) -> Node:
        """This node with its dependencies in order and its hash computed."""
        import base64
        import hashlib
        import json

        node = self._replace(dependencies=tuple(sorted(self.dependencies)))
        # Stored hashes depend on this text. An empty value is left out, so that a field added
        # later changes no hash of a node that does not use it.
        identity = {k: value for k, value in node.to_json().items() if value and k not in _UNHASHED}
        text = json.dumps(identity, sort_keys=True, separators=(",", ":"))
        digest = base64.b32encode(hashlib.sha256(text.encode()).digest())
        return node._replace(hash=digest.decode().lower()[:HASH_LENGTH])

    def to_json(self) -> dict[str, Any]:
        """This node as plain data, for a graph's JSON."""
        inputs = {key: value for key, value in self.inputs._asdict().items() if value}
        site = self.external
        return {
            "name": self.name,
            "version": self.version.text,
            "hash": self.hash,
            "namespace": self.namespace,
            "external": site is not None,
            "variants": _tuples_as_lists(dict(sorted(self.variants.items()))),
            "flags": {name: list(words) for name, words in sorted(self.flags.items())},
            "platform": self.platform._asdict(),
            "dependencies": [_tuples_as_lists(edge._asdict()) for edge in self.dependencies],
            "provides": dict(self.provides),
            "inputs": _tuples_as_lists(inputs),
            **({"site": _tuples_as_lists(site._asdict())} if site else {}),
            **({"dev_path": self.dev_path} if self.dev_path else {}),
            **({"compiler": self.compiler} if self.compiler else {}),
            **({"git": self.git._asdict()} if self.git else {}),
            **({"relinked": _tuples_as_lists(self.relinked._asdict())} if self.relinked else {}),
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Node:
        """The inverse of ``to_json``. A value of the wrong type raises ``TypeError``."""
        node = cls(
            name=data["name"],
            version=Version(data["version"]),
            platform=Platform(**data["platform"]),
            namespace=data["namespace"],
            variants=lists_as_tuples(data["variants"]),
            flags=lists_as_tuples(data["flags"]),
            dependencies=tuple(
                Dependency(**lists_as_tuples(edge)) for edge in data["dependencies"]
            ),
            provides=dict(data["provides"]),
            inputs=Inputs(**lists_as_tuples(data["inputs"])),
            external=External(**lists_as_tuples(data["site"])) if data["external"] else None,
            dev_path=data.get("dev_path", ""),
            hash=data["hash"],
            compiler=data.get("compiler", ""),
            git=Checkout(**data["git"]) if "git" in data else None,
            relinked=Relinked(**lists_as_tuples(data["relinked"])) if "relinked" in data else None,
        )
        if not _is_well_typed(node):
            raise TypeError(f"the node {node.name!r:.40} has a value of the wrong type")
        return node


# Moving a recipe to another repository, declaring one more virtual, or learning what compiled an
# external does not change the build.
_UNHASHED = ("hash", "namespace", "provides", "compiler")


def _is_well_typed(node: Node) -> bool:
    edges, site = node.dependencies, node.external or External("")
    lists: list[Any] = [*node.inputs[2:4], site.modules, *node.flags.values()]
    lists += [value for value in node.variants.values() if type(value) not in (str, bool)]
    lists += [words for edge in edges for words in (edge[:2], edge.types, edge.virtuals)]
    names = (node.name, node.hash, node.namespace, node.dev_path, node.compiler, site.prefix)
    lists.append((*names, *node.platform, *node.inputs[:2], node.inputs.environment))
    lists.append(tuple(node.provides.values()))
    lists.append(node.git[:2] if node.git else ())
    lists += [node.relinked[:1], node.relinked.built_against] if node.relinked else []
    return (
        all(type(words) is tuple for words in lists)
        and {type(word) for words in lists for word in words} == {str}
        and type(site.attributes) is dict
        and (node.git is None or _is_valid_checkout(node.git))
        and all(edge.types and set(edge.types) <= set(DEPENDENCY_TYPES) for edge in edges)
    )


def _is_valid_checkout(git: Checkout) -> bool:
    has_name = is_commit(git.commit) if git.commit else bool(git.ref)
    return has_name and git.ref.isprintable() and type(git.declared) is bool


def _tuples_as_lists(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {key: list(v) if isinstance(v, tuple) else v for key, v in fields.items()}
