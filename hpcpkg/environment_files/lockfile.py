"""Reads and writes hpcpkg.lock: a graph, and the manifest's spec for each of its roots."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from hpcpkg.base import limits
from hpcpkg.base.errors import FormatError, HpcpkgError
from hpcpkg.base.files import write_atomically
from hpcpkg.base.records import (
    DamagedRecord,
    NewerFormat,
    check_format,
    parse_json,
    read_bounded,
    read_record,
    reading_fields,
    texts,
)
from hpcpkg.model.graph import Graph
from hpcpkg.model.node import Node
from hpcpkg.model.parser import parse_spec
from hpcpkg.model.pip import is_pip
from hpcpkg.model.remote_pin import RemotePin, is_digest
from hpcpkg.model.spec import DEPENDENCY_TYPES, Spec
from hpcpkg.model.version import VersionSet

LOCKFILE = "hpcpkg.lock"
SPACK_LOCKFILE = "spack.lock"
# 2 adds the pip list, and 3 the remotes. A lockfile has the lowest format that can hold it.
LOCKFILE_FORMAT = 3

_NAME = r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,199}"
_NO_TEXT = "[\0\ud800-\udc7f\udd00-\udfff]"  # the other surrogates stand for a path's bytes
_CONFLICT_MARK = rb"(?m)^(?:<{7}|={7}|>{7}|\|{7})(?:\s|$)"
_REMEDY = "restore it from version control, or solve anew with `concretize --force`"


class Root(NamedTuple):
    """A request of the manifest, and the node that was chosen for it."""

    group: str
    spec: Spec
    hash: str


class PipPin(NamedTuple):
    """A package that the pip list needs, directly or not."""

    project: str
    version: str
    hash: str  # of its node
    via: tuple[str, ...] = ()  # the projects that need it; "" stands for the list itself
    is_provided: bool = False  # whether the node is one that `specs` brought


class PipLock(NamedTuple):
    """The pip list as it was resolved."""

    requirements: tuple[str, ...] = ()  # its items, with those of requirements files in place
    packages: tuple[PipPin, ...] = ()
    projects_digest: str = ""  # as in PipList
    graph_digest: str = ""  # of the Python, platform and packages that it was resolved for

    @property
    def installs(self) -> list[str]:
        """The hashes of the nodes that the list adds to the environment."""
        return [pin.hash for pin in self.packages if not pin.is_provided]


class Lockfile(NamedTuple):
    """The roots in the manifest's order, the pip list, and every node that they need."""

    roots: tuple[Root, ...]
    graph: Graph  # its roots are those of ``roots``, and then the pip list's
    pip: PipLock = PipLock()
    remotes: tuple[RemotePin, ...] = ()  # the repositories and includes given by git or URL

    @property
    def working_trees(self) -> dict[str, str]:
        """The folder of each package that was locked in develop mode."""
        nodes = self.graph.in_order()
        return {node.name: node.dev_path for node in nodes if node.dev_path and not is_pip(node)}

    def below(self, roots: Iterable[Root]) -> Graph:
        """The part of the graph that ``roots`` need."""
        hashes = dict.fromkeys(root.hash for root in roots)
        return self.graph.below(*(self.graph.nodes[each] for each in hashes))

    def trimmed(self) -> Lockfile:
        """This lockfile with the graph's roots in order, and no node that they do not need."""
        hashes = dict.fromkeys([*(root.hash for root in self.roots), *self.pip.installs])
        return self._replace(graph=self.graph.below(*(self.graph.nodes[each] for each in hashes)))


def lockfile_text(lockfile: Lockfile) -> str:
    """The file's text. It is deterministic, and a change to a node touches few lines."""
    graph = lockfile.graph.to_json()
    graph["nodes"].sort(key=lambda node: (node["name"], node["version"], node["hash"]))
    roots = [{**root._asdict(), "spec": str(root.spec)} for root in lockfile.roots]
    head: dict[str, Any] = {"format": 1, "roots": roots}
    if lockfile.pip.requirements:
        packages = [pin._asdict() for pin in lockfile.pip.packages]
        pip = {"requirements": list(lockfile.pip.requirements), "packages": packages}
        head |= {"format": 2, "pip": lockfile.pip._asdict() | pip}
    if lockfile.remotes:
        head |= {"format": 3, "remotes": [pin._asdict() for pin in lockfile.remotes]}
    return _format_json({**head, "graph": graph}) + "\n"


def write_lockfile(path: Path, lockfile: Lockfile, mode: int | None = None) -> None:
    """Replace the file at ``path`` in one step."""
    real, text = Path(os.path.realpath(path)), lockfile_text(lockfile)
    write_atomically(real, text, durable=True, mode=mode)


def read_lockfile(path: Path) -> Lockfile:
    """The lockfile at ``path``."""
    return parse_lockfile(read_bounded(path), str(path))


def refuse_newer(path: Path) -> None:
    """Raise if a newer hpcpkg wrote the lockfile, so that it is kept. Damage is ignored."""
    try:
        with read_record(path, LOCKFILE_FORMAT, max_bytes=limits.JSON_BYTES):
            return
    except NewerFormat:
        raise
    except (OSError, FormatError):
        return


def lockfile_json(content: bytes, file: str, remedy: str) -> Any:
    """The JSON of a lockfile. ``remedy`` is the advice for damage other than a merge's."""
    if mark := re.search(_CONFLICT_MARK, content):
        line = content.count(b"\n", 0, mark.start()) + 1
        raise FormatError(
            f"{file}:{line}: the lockfile has merge-conflict marks",
            hint="take one side whole (git checkout --ours or --theirs), then `hpcpkg concretize`",
        )
    try:
        return parse_json(content, file)
    except ValueError as error:
        raise DamagedRecord(file, f"it is not JSON: {error}", remedy) from None


def parse_lockfile(content: bytes, file: str) -> Lockfile:
    """Parse a lockfile, and check that its names are safe in paths and its hashes are right."""
    data = lockfile_json(content, file, _REMEDY)
    if isinstance(data, dict) and "concrete_specs" in data:
        hint = "`hpcpkg env create NAME FILE` starts an environment from it"
        raise FormatError(f"{file} is a lockfile of Spack's", hint=hint)
    check_format(file, data.get("format") if isinstance(data, dict) else None, LOCKFILE_FORMAT)
    graph = Graph.from_json(data.get("graph"), f"the graph in {file}")
    with reading_fields(file, _REMEDY):
        try:
            for node in graph.nodes.values():
                _check_node(graph, node)
            roots = tuple(_root(graph, each) for each in data["roots"])
            pip = _pip_lock(graph, data["pip"]) if "pip" in data else PipLock()
            remotes = tuple(map(_remote_pin, data.get("remotes", ())))
        except HpcpkgError as error:  # a spec or a version that does not parse
            raise ValueError(error) from None
    return Lockfile(roots, graph, pip, remotes).trimmed()


def _remote_pin(data: Any) -> RemotePin:
    pin = RemotePin(**{**data, "paths": tuple(texts(data["paths"]))})
    if any(re.search(_NO_TEXT, text) for text in texts([*pin[:5], *pin.paths])):
        raise ValueError("a field of a repository or an include is not text")
    if not is_digest(pin.kind, pin.digest) and pin.digest:
        raise ValueError(f"{pin.digest!r:.80}, of {pin.url!r:.200}, is no commit or checksum")
    if is_digest(pin.kind, pin.ref) and pin.digest not in ("", pin.ref):
        raise ValueError(f"{pin.url!r:.200} is pinned to other content than it was asked for")
    return pin._replace(last=pin.last is True)


def _pip_lock(graph: Graph, data: Any) -> PipLock:
    pins = tuple(PipPin(**{**each, "via": tuple(texts(each["via"]))}) for each in data["packages"])
    for pin in pins:
        node = graph.nodes[pin.hash]
        if not re.fullmatch(_NAME, pin.project) or not re.fullmatch(r"[\w.!+-]+", pin.version):
            raise ValueError(f"{pin.project!r} {pin.version!r} is not a release")
        if pin.is_provided is not (not is_pip(node)):
            raise ValueError(f"the pip package {pin.project} has the node of {node.name}")
    digests = texts([data["projects_digest"], data["graph_digest"]])
    return PipLock(tuple(texts(data["requirements"])), pins, *digests)


def _root(graph: Graph, data: Any) -> Root:
    if not isinstance(data["group"], str) or not isinstance(data["spec"], str):
        raise ValueError("the group and the spec of a root must be text")
    return Root(data["group"], parse_spec(data["spec"]), graph.nodes[data["hash"]].hash)


def _check_node(graph: Graph, node: Node) -> None:
    virtuals = (name for edge in node.dependencies for name in edge.virtuals)
    names = (node.name, *node.variants, *node.flags, *node.provides, *virtuals)
    for name in (*names, node.namespace or node.name, node.platform.target):
        if not isinstance(name, str) or not re.fullmatch(_NAME, name):
            raise ValueError(f"{name!r} is not a name")
    if not all(isinstance(text, str) and not re.search(_NO_TEXT, text) for text in _texts(node)):
        raise ValueError(f"a field of {node.name} is not text")
    for path in (node.dev_path or "/", node.external.prefix if node.external else "/"):
        if not os.path.isabs(path):
            raise ValueError(f"{path!r}, of {node.name}, is not an absolute path")
    for versions in filter(None, node.provides.values()):
        VersionSet.parse(versions)
    for edge in node.dependencies:
        if edge.name != graph.nodes[edge.hash].name or not set(edge.types) <= set(DEPENDENCY_TYPES):
            raise ValueError(f"the edge from {node.name} to {edge.name!r} is wrong")
    if is_pip(node) and not re.fullmatch("[0-9a-f]*", node.inputs.source):
        raise ValueError(f"the checksum of {node.name} is not hexadecimal")
    # This also rules out cycles, since a hash covers those of the dependencies.
    if node.with_hash().hash != node.hash:
        raise ValueError(f"{node.name}@{node.version} does not match its hash")


def _texts(node: Node) -> Iterator[object]:
    """The values of a node that have to be strings."""
    yield from (node.namespace, node.dev_path, *node.platform, *node.provides.values())
    yield from (node.inputs.recipe, node.inputs.source)
    yield from (*node.inputs.patches, *node.inputs.resources)
    for value in (*node.variants.values(), *node.flags.values()):
        yield from value if isinstance(value, tuple) else () if isinstance(value, bool) else [value]
    if node.external:
        yield from (node.external.prefix, *node.external.modules, *node.external.attributes.keys())


def _format_json(value: Any, indent: str = "") -> str:
    """JSON with a line for each root, each edge and each field of a node."""
    inner = indent + "  "
    if isinstance(value, dict) and {"graph", "nodes", "dependencies", "packages"} & value.keys():
        lines = (f"{inner}{json.dumps(key)}: {_format_json(value[key], inner)}" for key in value)
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if isinstance(value, list) and value:
        return (
            "[\n" + ",\n".join(inner + _format_json(item, inner) for item in value) + f"\n{indent}]"
        )
    return json.dumps(value, sort_keys=True)
