"""Compares two nodes or two graphs, attribute by attribute."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from hpcpkg.model.graph import Graph, is_runtime
from hpcpkg.model.node import SHORT_HASH_LENGTH, Node
from hpcpkg.model.spec import FlagRequest, VariantRequest, value_words

PACKAGE, DEPENDENCY, BUILD_DEPENDENCY = "package", "dependency", "build dependency"


class Difference(NamedTuple):
    """One attribute of a package on two sides. A side that lacks it has an empty text."""

    package: str
    attribute: str
    old: str
    new: str


def _attributes(node: Node) -> dict[tuple[str, str], str]:
    """All that the hash covers, as text, by kind and name."""
    inputs, site = node.inputs, node.external
    found = {("version", ""): f"@{node.version_text}"}
    found["commit", ""] = (node.git.commit[:SHORT_HASH_LENGTH] or "unresolved") if node.git else ""
    for name, value in node.variants.items():
        found["variant", name] = str(VariantRequest(name, value_words(value)))
    for name, words in node.flags.items():
        found["flags", name] = str(FlagRequest(name, words))
    found["external", ""] = " ".join([site.prefix, *site.modules]) if site else ""
    found["external's attributes", ""] = str(dict(site.attributes) or "") if site else ""
    found["working tree", ""] = node.dev_path
    found["relinked from", ""] = f"/{node.build_hash[:SHORT_HASH_LENGTH]}" if node.relinked else ""
    found["target", ""] = node.platform.target
    found["os", ""] = f"{node.platform.system}-{node.platform.os}"
    found["glibc", ""] = node.platform.libc
    digests = {"patches": inputs.patches, "resources": inputs.resources}
    digests.update({"source": (inputs.source,), "recipe's build code": (inputs.recipe,)})
    digests["site's build environment"] = (inputs.environment,)
    for kind, listed in digests.items():
        found[kind, ""] = ",".join(digest[:SHORT_HASH_LENGTH] for digest in listed)
    for edge in node.dependencies:
        kind = DEPENDENCY if is_runtime(edge.types) else BUILD_DEPENDENCY
        for role in edge.virtuals or (edge.name,):
            found[kind, role] = f"{edge.name}/{edge.hash[:SHORT_HASH_LENGTH]}"
    return found


def node_differences(old: Node, new: Node) -> list[Difference]:
    """How two nodes of one package differ, without what follows from another difference."""
    before, after = _attributes(old), _attributes(new)
    keys = [key for key in {**before, **after} if before.get(key, "") != after.get(key, "")]
    if ("external", "") in keys:
        keys = [key for key in keys if key[0] in ("external", "version")]
    if ("version", "") in keys:
        keys = [key for key in keys if key[0] not in ("source", "patches", "resources")]
    if ("commit", "") in keys:
        keys = [key for key in keys if key[0] != "source"]
    found = (Difference(new.name, k[0], before.get(k, ""), after.get(k, "")) for k in keys)
    return list(dict.fromkeys(found))


def graph_differences(old: Graph, new: Graph) -> Iterator[Difference]:
    """How two graphs differ, roots first. That a dependency's hash changed is not repeated."""
    before, after = _only_in(old, new), _only_in(new, old)
    for name in {**before, **after}:
        olds, news = before.get(name, []), after.get(name, [])
        for one, other in zip(olds, news):
            for each in node_differences(one, other):
                is_edge = each.attribute in (DEPENDENCY, BUILD_DEPENDENCY)
                if not is_edge or each.old.partition("/")[0] != each.new.partition("/")[0]:
                    yield each
        yield from (Difference(name, PACKAGE, str(node), "") for node in olds[len(news) :])
        yield from (Difference(name, PACKAGE, "", str(node)) for node in news[len(olds) :])


def _only_in(graph: Graph, other: Graph) -> dict[str, list[Node]]:
    found: dict[str, list[Node]] = {}
    for node in reversed(graph.in_order()):
        if node.hash not in other.nodes:
            found.setdefault(node.name, []).append(node)
    return found
