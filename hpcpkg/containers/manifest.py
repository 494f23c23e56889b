"""Generates the manifest of the environment that is installed inside an image.

A hash covers the compiler and the glibc, and the image has its own. So the image solves again, and
each root asks for just the versions, variants, flags and providers that are locked.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from hpcpkg.config.entry import Entry
from hpcpkg.containers.pip_list import image_pip_list
from hpcpkg.containers.settings import Container
from hpcpkg.environment_files.lockfile import Lockfile, Root
from hpcpkg.model.graph import RUNTIME_TYPES, Graph
from hpcpkg.model.host import target_lineage
from hpcpkg.model.node import Node
from hpcpkg.model.pip import is_pip
from hpcpkg.model.spec import Edge, FlagRequest, Spec, VariantRequest, value_words
from hpcpkg.model.version import VersionSet
from hpcpkg.workspace import Workspace


def image_manifest(
    workspace: Workspace, lockfile: Lockfile, container: Container, repos: Sequence[Any]
) -> dict[str, Any]:
    """The manifest, as plain data. No path and no mirror of this machine is in it."""
    manifest, graph = workspace.require_environment().manifest, lockfile.graph
    store = container.prefix / "software"
    config = workspace.config.section("config").mapping()
    copied = ("equivalent_sources", "host_libraries", "connect_timeout", "solve_time_limit")
    packages = _plain(manifest.get("packages")) or {}
    # It is not known yet which tools the image lacks, so every version is set to the locked one.
    for node in graph.in_order():
        if not node.external and not is_pip(node):
            has_fork = bool(workspace.config.packages.of(node.name).git)
            packages[node.name] = _preferring(node, packages.get(node.name) or {}, has_fork)
    machine = {"target": target_of(graph), "cuda_arch": list(workspace.host.cuda_arch)}
    if workspace.host.amdgpu_target:
        machine["amdgpu_target"] = list(workspace.host.amdgpu_target)
    keys = {
        "specs": list(dict.fromkeys(str(_pinned_root(graph, root)) for root in lockfile.roots)),
        "pip": image_pip_list(lockfile),
        # The cache may hold other stacks, which must not affect the solve.
        "concretizer": {"unify": "false", "reuse": "false"},
        "view": str(container.prefix / "view"),
        "env_vars": _plain(manifest.get("env_vars")),
        "config": {
            **{key: _plain(config[key]) for key in copied if key in config},
            "install_tree": str(store),
            "build_stage": [str(store / ".cache/stage")],
            "sources": list(dict.fromkeys(["cache", "mirror", *workspace.config.settings.sources])),
            "machine": "image",
        },
        "machines": {"image": {key: value for key, value in machine.items() if value}},
        "packages": packages,
        "toolchains": _plain(workspace.config.section("toolchains")),
        "repos": list(repos),
    }
    return {"hpcpkg": {key: value for key, value in keys.items() if value}}


def target_of(graph: Graph) -> str:
    """The most specific CPU that a node is locked for, whichever machine builds the image."""
    targets = sorted({node.platform.target for node in graph.nodes.values()})
    return max(targets, key=lambda target: len(target_lineage(target)))


def _preferring(node: Node, settings: dict[str, Any], has_fork: bool) -> dict[str, Any]:
    """The package's ``settings``, with the version and commit of ``node`` preferred."""
    settings = {**settings, "version": [f"={node.version}"]}
    if node.git:
        pin = Spec("", VersionSet.exactly(node.version), ref=node.git.ref, commit=node.git.commit)
        earlier = settings.get("prefer") or []
        settings["prefer"] = [str(pin), *([earlier] if isinstance(earlier, str) else earlier)]
    if has_fork:  # whose URL may be private. The context's mirror has the commit
        attributes = settings.get("package_attributes") or {}
        settings["package_attributes"] = {**attributes, "git": "/not-in-the-image"}
    return settings


def _pinned_root(graph: Graph, root: Root) -> Spec:
    *below, node = graph.closure([graph.nodes[root.hash]], RUNTIME_TYPES)
    names = {name for each in below for name in (each.name, *each.provides)}
    # What the request says of compilers and other tools still holds.
    tools = [edge for edge in root.spec.edges if edge.spec.name not in names]
    edges = [*tools, *(Edge(_pinned(each)) for each in reversed(below))]
    targets = tuple(request for request in root.spec.machine if request.key == "target")
    return _pinned(node)._replace(machine=targets, edges=tuple(edges))


def _pinned(node: Node) -> Spec:
    if node.external:
        return Spec(node.name)
    variants = (
        VariantRequest(name, value_words(value), exact=isinstance(value, tuple))
        for name, value in sorted(node.variants.items())
    )
    flags = (FlagRequest(name, words) for name, words in sorted(node.flags.items()))
    spec = Spec(node.name, VersionSet.exactly(node.version), tuple(variants), tuple(flags))
    return spec._replace(ref=node.git.ref, commit=node.git.commit) if node.git else spec


def _plain(entry: Entry) -> Any:
    """As ``Entry.plain``, but it keeps the keys and items that have no value."""
    if isinstance(entry.value, dict):
        return {key: _plain(value) for key, value in entry.value.items()}
    return list(map(_plain, entry.value)) if isinstance(entry.value, list) else entry.value
