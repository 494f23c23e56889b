"""hpcpkg.lock: a graph, and the request that each of its roots answers."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from hpcpkg.base.documents import parse_json, read_bounded
from hpcpkg.base.errors import FormatError, HpcpkgError, check_format
from hpcpkg.base.files import write_atomically
from hpcpkg.model.graph import Graph
from hpcpkg.model.node import Node
from hpcpkg.model.parser import parse_spec
from hpcpkg.model.spec import DEPENDENCY_TYPES, Spec
from hpcpkg.model.version import VersionSet

LOCKFILE = "hpcpkg.lock"
LOCKFILE_FORMAT = 1

_NAME = r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,199}"
_NO_TEXT = "[\0\ud800-\udc7f\udd00-\udfff]"  # the other surrogates stand for a path's bytes
_CONFLICT_MARK = rb"(?m)^(?:<{7}|={7}|>{7}|\|{7})(?:\s|$)"
_MALFORMED = (TypeError, ValueError, AttributeError, HpcpkgError)
_REMEDY = "restore it from version control, or solve anew with `concretize --force`"


class Root(NamedTuple):
    """A request of the manifest, and the node that was chosen for it."""

    group: str
    spec: Spec
    hash: str


class Lockfile(NamedTuple):
    """The roots in the manifest's order, and every node that they need."""

    roots: tuple[Root, ...]
    graph: Graph

    def below(self, roots: Iterable[Root]) -> Graph:
        """The part of the graph that ``roots`` need."""
        hashes = dict.fromkeys(root.hash for root in roots)
        return self.graph.below(*(self.graph.nodes[each] for each in hashes))


def lockfile_text(lockfile: Lockfile) -> str:
    """The same text for the same content, in which a change to a node touches few lines."""
    graph = lockfile.graph.to_json()
    graph["nodes"].sort(key=lambda node: (node["name"], node["version"], node["hash"]))
    roots = [{**root._asdict(), "spec": str(root.spec)} for root in lockfile.roots]
    return _laid_out({"format": LOCKFILE_FORMAT, "roots": roots, "graph": graph}) + "\n"


def write_lockfile(path: Path, lockfile: Lockfile, mode: int | None = None) -> None:
    """Replace the file at ``path`` in one step."""
    real, text = Path(os.path.realpath(path)), lockfile_text(lockfile)
    write_atomically(real, text, durable=True, mode=mode)


def read_lockfile(path: Path) -> Lockfile:
    """The lockfile at ``path``."""
    return parse_lockfile(read_bounded(path), str(path))


def refuse_newer(path: Path) -> None:
    """Keep a lockfile that a later hpcpkg wrote from being replaced. A damaged one may be."""
    try:
        found = parse_json(read_bounded(path), path)["format"]
    except (OSError, KeyError, TypeError, ValueError, FormatError):
        return
    if isinstance(found, int) and found > LOCKFILE_FORMAT:
        check_format(str(path), found, LOCKFILE_FORMAT)


def parse_lockfile(content: bytes, file: str) -> Lockfile:
    """A lockfile in which every name is safe in a path, and every hash is that of its node."""
    if mark := re.search(_CONFLICT_MARK, content):
        line = content.count(b"\n", 0, mark.start()) + 1
        raise FormatError(
            f"{file}:{line}: the lockfile has merge-conflict marks",
            hint="take one side whole (git checkout --ours or --theirs), then `hpcpkg concretize`",
        )
    try:
        data = parse_json(content, file)
    except ValueError as error:
        raise FormatError(f"{file} is damaged: it is not JSON: {error}", hint=_REMEDY) from None
    if isinstance(data, dict) and "concrete_specs" in data:
        hint = "its hashes mean nothing to hpcpkg; start from the spack.yaml"
        raise FormatError(f"{file} is a lockfile of Spack's", hint=hint)
    check_format(file, data.get("format") if isinstance(data, dict) else None, LOCKFILE_FORMAT)
    graph = Graph.from_json(data.get("graph"), f"the graph in {file}")
    try:
        for node in graph.nodes.values():
            _check_node(graph, node)
        roots = tuple(_root(graph, each) for each in data["roots"])
    except KeyError as error:
        raise FormatError(f"{file} is damaged: it lacks {error}", hint=_REMEDY) from None
    except _MALFORMED as error:
        raise FormatError(f"{file} is damaged: {error}", hint=_REMEDY) from None
    return Lockfile(roots, Lockfile(roots, graph).below(roots))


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
    # This also rules out cycles, since a hash covers those of the dependencies.
    if node.sealed().hash != node.hash:
        raise ValueError(f"{node.name}@{node.version} is not what its hash stands for")


def _texts(node: Node) -> Iterator[object]:
    """The values of a node that have to be strings."""
    yield from (node.namespace, node.dev_path, *node.platform, *node.provides.values())
    yield from (node.inputs.recipe, node.inputs.source)
    yield from (*node.inputs.patches, *node.inputs.resources)
    for value in (*node.variants.values(), *node.flags.values()):
        yield from value if isinstance(value, tuple) else () if isinstance(value, bool) else [value]
    if node.external:
        yield from (node.external.prefix, *node.external.modules, *node.external.attributes.keys())


def _laid_out(value: Any, indent: str = "") -> str:
    """JSON with a line for each root, each edge and each field of a node."""
    inner = indent + "  "
    if isinstance(value, dict) and {"graph", "nodes", "dependencies"} & value.keys():
        lines = (f"{inner}{json.dumps(key)}: {_laid_out(value[key], inner)}" for key in value)
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if isinstance(value, list) and value:
        return "[\n" + ",\n".join(inner + _laid_out(item, inner) for item in value) + f"\n{indent}]"
    return json.dumps(value, sort_keys=True)
