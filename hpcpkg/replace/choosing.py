"""Chooses NEW: an install that there is, or a build as like OLD as its spec allows."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.concretize.options import SolveOptions, Solver
from hpcpkg.environments.pins import stale_pins, usable_pins
from hpcpkg.model.concrete import Concrete
from hpcpkg.model.graph import RUNTIME_TYPES, Graph
from hpcpkg.model.host import target_lineage
from hpcpkg.model.node import Node
from hpcpkg.model.spec import FlagRequest, MachineRequest, Spec, VariantRequest, value_words
from hpcpkg.replace.stack import stack_of, users_of
from hpcpkg.solver.errors import SolveError
from hpcpkg.workspace import Workspace


def choose_new(
    workspace: Workspace, old: Concrete, spec: Spec, solver: Solver, options: SolveOptions
) -> Graph:
    """The graph of NEW. It keeps the stack's own dependencies wherever it can."""
    store, is_renewal = workspace.store, old.matches(spec)
    installed = [] if is_renewal else store.matching(spec)
    if len(installed) == 1:
        return _checked(old.node, installed[0].graph)

    stack = stack_of(workspace, cause="")
    users = users_of(stack, old.node)
    # Where OLD itself matches, what is wanted is what its recipe gives now.
    pins = _pins(workspace, spec, old, stack.below(*users))
    options = options._replace(pinned=pins, fresh=options.fresh or is_renewal)
    graph = solver(workspace, [spec], options)
    new = graph.root_nodes[0]
    is_settled = new.external or (store.receipt(new) and not is_renewal)
    if not is_settled and (alike := _like_old(spec, old.node, new, users)) != spec:
        with suppress(SolveError):
            graph = solver(workspace, [alike], options._replace(explain=False))
    return _checked(old.node, graph)


def _pins(workspace: Workspace, spec: Spec, old: Concrete, users: Graph) -> Graph:
    linked = users.closure(users.root_nodes, RUNTIME_TYPES)
    graph = Graph.union([users.below(*linked), old.graph.below(old.node)])
    stale = stale_pins(workspace, [spec], graph, {})
    stale.update((n.hash, "") for n in graph.nodes.values() if n.name in (old.name, spec.name))
    return usable_pins(graph, stale)


def _like_old(spec: Spec, old: Node, solved: Node, users: Sequence[Node]) -> Spec:
    """``spec`` with the variants and flags of ``old`` that it leaves open, for the users' CPU."""
    variants, flags, machine = list(spec.variants), list(spec.flags), list(spec.machine)
    if old.name == solved.name and not old.external:
        named = {each.name for each in spec.variants} | {each.name for each in spec.flags}
        for name, value in old.variants.items():
            if name not in named and solved.variants.get(name, value) != value:
                variants.append(VariantRequest(name, value_words(value)))
        flags += (
            FlagRequest(name, words) for name, words in old.flags.items() if name not in named
        )
    targets = (node.platform.target for node in (old, *users) if not node.external)
    oldest = min(targets, key=lambda name: len(target_lineage(name)), default="")
    if oldest not in ("", solved.platform.target) and all(m.key != "target" for m in machine):
        machine.append(MachineRequest("target", oldest))
    return spec._replace(
        variants=tuple(sorted(variants)), flags=tuple(sorted(flags)), machine=tuple(machine)
    )


def _checked(old: Node, graph: Graph) -> Graph:
    new = graph.root_nodes[0]
    if new.hash == old.hash:
        raise HpcpkgError(
            f"{old.label} would replace itself",
            hint="give NEW another version, variant or flag, or add the patch to its recipe",
        )
    if new.name != old.name and not new.provides.keys() & old.provides.keys():
        raise HpcpkgError(
            f"{new.label} cannot take the place of {old.label}",
            hint="NEW has to be the same package, or provide the same virtual, such as mpi",
        )
    if old.hash in {node.hash for node in graph.closure([new], RUNTIME_TYPES)}:
        raise HpcpkgError(f"{new.label} cannot take the place of {old.label}, which it needs")
    return graph
