"""An independent checker of solved graphs, which shares no logic with the solver's rules.

It looks only at the finished graph, through ``Concrete``, which defines what a spec means.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from graphlib import CycleError, TopologicalSorter

from hpcpkg.model.concrete import Concrete, satisfies_on_host
from hpcpkg.model.graph import RUNTIME_TYPES, Graph
from hpcpkg.model.host import Host
from hpcpkg.model.node import Dependency, Node
from hpcpkg.model.policy import ExternalDecl, Policy, Requirement
from hpcpkg.model.spec import LANGUAGES, Spec, When, value_words
from hpcpkg.model.version import Version, VersionSet
from hpcpkg.recipe.catalog import Catalog
from hpcpkg.recipe.info import DependencyDecl, RecipeInfo, VariantDecl


def check_graph(
    graph: Graph,
    specs: Sequence[Spec],
    catalog: Catalog,
    host: Host,
    policy: Policy = Policy(),  # noqa: B008 (it is immutable)
    reused: Collection[str] = (),
) -> list[str]:
    """A message for each way in which ``graph`` fails to solve ``specs``.

    The recipes of externals and of the nodes whose hashes are in ``reused`` are not checked.
    """
    try:
        order = {key: [edge.hash for edge in n.dependencies] for key, n in graph.nodes.items()}
        TopologicalSorter(order).prepare()
    except CycleError:
        return ["the graph has a cycle"]
    found, catalog = [], catalog.as_in(graph)
    if len(graph.roots) != len(specs):
        found.append(f"{len(graph.roots)} roots for {len(specs)} specs")
    for spec, root in zip(specs, graph.root_nodes):
        if not Concrete(graph, root).matches(spec):
            found.append(f"{root} does not match the request {spec}")
    found += _unification(graph.unified(), "the roots")
    for node in graph.in_order():
        if not (node.external or node.hash in reused):
            check = _NodeCheck(Concrete(graph, node), catalog, host, policy)
            found += (f"{node.name}: {fault}" for fault in check.faults())
            found += _unification(graph.closure([node], RUNTIME_TYPES), node.name)
    for node in _externals_in_use(graph, reused):
        found += _external_links(graph, node, policy)
        found += _unification(graph.closure([node], RUNTIME_TYPES), node.name)
    return found


def _externals_in_use(graph: Graph, reused: Collection[str]) -> list[Node]:
    """The externals, except those that only served to build a reused node."""
    built = [node for node in graph.in_order() if not (node.external or node.hash in reused)]
    starts = [*graph.root_nodes, *(child for node in built for child in graph.children(node))]
    return [node for node in graph.closure(starts, RUNTIME_TYPES) if node.external]


def _external_links(graph: Graph, node: Node, policy: Policy) -> Iterator[str]:
    def is_declared_by(each: Node, decl: ExternalDecl) -> bool:
        return each.external == decl.external and each.version == decl.spec.versions.single

    def has_links_of(decl: ExternalDecl) -> bool:
        below = graph.children(node, RUNTIME_TYPES)
        needs = {(n.spec.name, n.id) for n in decl.dependencies if set(n.types) & {*RUNTIME_TYPES}}
        return len(needs) == len(below) and all(
            any(
                other.id == key and each.name == name and is_declared_by(each, other)
                for other in policy.externals_of(name)
                for each in below
            )
            for name, key in needs
        )

    decls = [decl for decl in policy.externals_of(node.name) if is_declared_by(node, decl)]
    if decls and not any(map(has_links_of, decls)):
        yield f"{node.name}: does not link and run the externals that {decls[0].origin} names"


def _unification(together: list[Node], who: str) -> Iterator[str]:
    hashes = {node.hash for node in together}
    for name, count in Counter(node.name for node in together).items():
        if count > 1:
            yield f"{count} nodes of {name} are linked or run by {who}"
    served = {
        (virtual, edge.hash)
        for node in together
        for edge in node.dependencies
        for virtual in edge.virtuals
        if virtual not in LANGUAGES and set(edge.types) & set(RUNTIME_TYPES) and edge.hash in hashes
    }
    for virtual, count in Counter(virtual for virtual, _ in served).items():
        if count > 1:
            yield f"{count} providers of {virtual} are linked or run by {who}"


class _NodeCheck:
    """The checks of one built node."""

    def __init__(self, spec: Concrete, catalog: Catalog, host: Host, policy: Policy) -> None:
        self.spec = spec
        self.node = spec.node
        self.info: RecipeInfo = catalog.info(spec.name, spec.node.namespace)
        self.catalog = catalog
        self.host = host
        self.policy = policy

    def faults(self) -> Iterator[str]:
        if not (self.info.declared(self.node.version) or self.node.dev_path or self.node.git):
            yield f"{self.node.version} is not a declared version"
        if not self.info.buildable or self.policy.of(self.node.name).buildable is False:
            yield "is built, though it is not buildable"
        yield from self._variants()
        yield from self._dependencies()
        yield from self._provisions()
        yield from self._providers()
        yield from self._runtimes()
        for conflict in self.info.conflicts:
            if self._holds((conflict.spec, *conflict.when)):
                yield f"meets the conflict at {conflict.origin}"
        site = (r for r in self.policy.of(self.node.name).requirements if not self._makes(r))
        for rule in (*self.info.requirements, *site):
            if self._holds(rule.when) and not self._meets(rule):
                yield f"breaks the requirement at {rule.origin}"

    def _makes(self, rule: Requirement) -> bool:
        """Whether the node goes into a built compiler that ``rule`` asks for."""
        graph = self.spec.graph
        return any(
            Concrete(graph, other).satisfies(edge.spec) and self.node in graph.closure([other])
            for spec in rule.specs
            for edge in spec.edges
            for other in graph.nodes.values()
            if other.name == edge.spec.name and other.is_compiler
        )

    def _holds(self, when: When) -> bool:
        return all(satisfies_on_host(self.host, self.spec, condition) for condition in when)

    def _meets(self, rule: Requirement) -> bool:
        count = sum(satisfies_on_host(self.host, self.spec, spec) for spec in rule.specs)
        return {"one_of": count == 1, "any_of": count > 0, "none_of": count == 0}[rule.policy]

    def _variants(self) -> Iterator[str]:
        applying = {decl.name: decl for decl in self.info.variants if self._holds(decl.when)}
        for name in sorted(applying.keys() ^ self.node.variants.keys()):
            yield f"the variant {name} is {'missing' if name in applying else 'not defined'}"
        for name in sorted(applying.keys() & self.node.variants.keys()):
            words = value_words(self.node.variants[name])
            if fault := self._value_fault(applying[name], words):
                yield f"{name}={','.join(words)} {fault}"

    def _value_fault(self, decl: VariantDecl, words: tuple[str, ...]) -> str:
        if not words or (len(words) > 1 and (not decl.multi or "none" in words)):
            return "has the wrong number of values"
        for word in words if decl.values is not None else ():
            whens = [each.when for each in decl.values or () if each.value == word]
            is_default = word in (value_words(decl.default) or ("none",))
            if not (any(map(self._holds, whens)) if whens else is_default):
                return f"has the value {word}, which is not allowed"
        grouped = {word for word in words if any(word in group for group in decl.groups)}
        if grouped and not any(set(words).issubset(group) for group in decl.groups):
            return "mixes groups"
        return ""

    def _edges_for(self, decl: DependencyDecl) -> list[Dependency]:
        name = decl.spec.name
        return [e for e in self.node.dependencies if name == e.name or name in e.virtuals]

    def _dependencies(self) -> Iterator[str]:
        needed: dict[Dependency, set[str]] = {edge: set() for edge in self.node.dependencies}
        for decl in self.info.dependencies:
            types = set(decl.types) - {"test"}
            if not (types and self._holds(decl.when)):
                continue
            fitting = [
                edge
                for edge in self._edges_for(decl)
                if types.issubset(edge.types)
                and satisfies_on_host(self.host, self.spec.across(edge), decl.spec)
            ]
            if not fitting:
                yield f"lacks {decl.spec}, which {decl.origin} asks for"
            for edge in fitting:
                needed[edge] |= types
        for edge, types in needed.items():
            if types != set(edge.types):
                yield f"depends on {edge.name} for {edge.types}, and needs it for {sorted(types)}"

    def _provisions(self) -> Iterator[str]:
        held = [(v, d.when) for d in self.info.provides if self._holds(d.when) for v in d.virtuals]
        for name in sorted(self.node.provides.keys() | {virtual.name for virtual, _ in held}):
            special = [v.versions for v, when in held if v.name == name and when]
            general = [v.versions for v, when in held if v.name == name and not when]
            general = [g for g in general if not any(s <= g and s != g for s in special)]
            ranges = [span for versions in (*special, *general) for span in versions.ranges]
            claimed = self.node.provides.get(name)
            if claimed is None or VersionSet.parse(claimed) != VersionSet(ranges):
                yield f"is wrong about providing {name}"

    def _providers(self) -> Iterator[str]:
        taken = {virtual for edge in self.node.dependencies for virtual in edge.virtuals}
        for edge in self.node.dependencies:
            other = self.spec.across(edge)
            if lacking := set(edge.virtuals) - set(other.node.provides):
                yield f"takes {min(lacking)} from {edge.name}, which does not provide it"
            known = edge.virtuals and edge.name in self.catalog
            for decl in self.catalog.info(edge.name).provides if known else ():
                names = {virtual.name for virtual in decl.virtuals} & taken
                if (
                    names & set(edge.virtuals)
                    and names - set(edge.virtuals)
                    and other.holds(decl.when)
                ):
                    yield f"takes only some of {sorted(names)} from {edge.name}"

    def _runtimes(self) -> Iterator[str]:
        graph = self.spec.graph

        def releases(node: Node) -> dict[tuple[str, str], Version]:
            return {
                (language, edge.name): graph.nodes[edge.hash].version.up_to(1)
                for edge in node.dependencies
                for language in ("cxx", "fortran")
                if language in edge.virtuals
            }

        own = releases(self.node)
        for other in graph.closure([self.node], ["link"]) if own else ():
            for key, release in releases(other).items():
                if release > own.get(key, release):
                    yield f"links {other.name}, which a newer {key[1]} compiled"
