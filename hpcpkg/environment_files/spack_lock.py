"""Reads spack.lock, of every version since the first. hpcpkg never writes one."""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from hpcpkg.base.errors import FormatError, HpcpkgError
from hpcpkg.base.records import read_bounded, reading_fields, texts
from hpcpkg.environment_files.lockfile import Lockfile, Root, lockfile_json
from hpcpkg.model.graph import Graph
from hpcpkg.model.node import Checkout, Node
from hpcpkg.model.parser import COMPILER_ALIASES, parse_spec
from hpcpkg.model.spack_nodes import node_from_spack
from hpcpkg.model.spec import Spec, is_commit, value_words

NEWEST_VERSION = 7

_REMEDY = "restore it, or solve without it with `concretize --force`"
_WORD = r"[\w.+-]{1,200}"


def is_spack_lock(content: bytes) -> bool:
    """Whether the ``content`` of a lockfile is in Spack's format."""
    return b'"concrete_specs"' in content and b'"spack-lockfile"' in content


def read_spack_lock(path: Path) -> Lockfile:
    """The roots and nodes of the file at ``path``, under Spack's hashes."""
    return parse_spack_lock(read_bounded(path), str(path))


def parse_spack_lock(content: bytes, file: str) -> Lockfile:
    """As ``read_spack_lock``. Where a compiler is no dependency, it is its node's ``compiler``."""
    data = lockfile_json(content, file, _REMEDY)
    with reading_fields(file, _REMEDY):
        version = data["_meta"]["lockfile-version"]
        if not 1 <= version <= NEWEST_VERSION:
            cause = f"{file} has version {version}, and hpcpkg reads 1 to {NEWEST_VERSION}"
            raise FormatError(cause, hint="upgrade hpcpkg, or use `concretize --force`")
        try:
            nodes = {key: _node(key, spec) for key, spec in data["concrete_specs"].items()}
        except HpcpkgError as error:  # a version that does not parse
            raise ValueError(error) from None
        for edge in (edge for node in nodes.values() for edge in node.dependencies):
            if nodes[edge.hash].name != edge.name:
                raise ValueError(f"the edge to {edge.name!r:.200} leads to another package")
        roots = tuple(_root(each, nodes[each["hash"]]) for each in data["roots"])
    return Lockfile(roots, Graph((), nodes)).trimmed()


def _node(key: str, spec: Mapping[str, Any]) -> Node:
    if "name" not in spec:  # up to version 2, names are the keys of nodes and of edges
        ((name, spec),) = spec.items()
        edges = spec.get("dependencies", {}).items()
        spec = {**spec, "name": name, "dependencies": [{**edge, "name": n} for n, edge in edges]}
    # Version 3 has a second hash for an edge, which covers build dependencies as the keys do.
    listed = spec.get("dependencies", ())
    linked = [{**edge, "hash": edge.get("build_hash") or edge["hash"]} for edge in listed]
    node = node_from_spack({**spec, "hash": key, "dependencies": linked})
    names = [node.name, node.platform.target, *node.variants]
    names += (virtual for edge in node.dependencies for virtual in edge.virtuals)
    if compiler := spec.get("compiler"):
        name, version = texts([compiler["name"], compiler["version"]])
        names += [name, version]
        node = node._replace(compiler=f"{COMPILER_ALIASES.get(name, name)}@{version}")
    for name in texts(names):
        if not re.fullmatch(_WORD, name, re.ASCII):
            raise ValueError(f"{name!r:.200} is not a name")
    if not all(word.isprintable() for v in node.variants.values() for word in value_words(v)):
        raise ValueError(f"a variant of {node.name} is not text")
    ref = spec["version"].rpartition("=")[0].removeprefix("git.")
    commit = str(spec.get("parameters", {}).get("commit", ref))  # a variant since version 6
    return node._replace(
        external=node.external if spec.get("external") else None,
        git=Checkout(ref, commit) if is_commit(commit) else None,
    )


def _root(data: Mapping[str, Any], node: Node) -> Root:
    text, group = texts([data["spec"], data.get("group") or ""])
    spec = Spec(node.name)
    with suppress(HpcpkgError):  # the node says all that matters
        spec = parse_spec(text)
    spec = spec._replace(name=spec.name or node.name, hash="")
    return Root("" if group == "default" else group, spec, node.hash)
