"""Picks the default among several installs that match a spec: the environment's, or the site's."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence

from hpcpkg.model.graph import RUNTIME_TYPES
from hpcpkg.model.policy import Policy, Requirement
from hpcpkg.model.receipt import Receipt
from hpcpkg.model.spec import LANGUAGES, Edge, MachineRequest, Spec
from hpcpkg.store.errors import AmbiguousSpec
from hpcpkg.workspace import Workspace

# Returns those that it favours among some installs; none if it says nothing of them.
Preference = Callable[[Sequence[Receipt]], Sequence[Receipt]]


def default_among(
    workspace: Workspace, spec: Spec, found: Sequence[Receipt], environ: Mapping[str, str]
) -> Receipt:
    """The one of ``found`` that the preferences leave. If several are left, it is an error."""
    left = found
    for source, preference in _preferences(workspace, spec, found, environ):
        left = preference(left) or left
        if len(left) == 1:
            workspace.reporter.note(f"using {left[0].node.label}, the default of {source}")
            return left[0]
    raise AmbiguousSpec(spec, found)


def _preferences(
    workspace: Workspace, spec: Spec, found: Sequence[Receipt], environ: Mapping[str, str]
) -> Iterator[tuple[str, Preference]]:
    """Each preference with its source, the strongest first."""
    for hashes in _chosen_by_environment(workspace, environ):
        yield "the environment", _among(hashes)
    modules = workspace.config.modules.default
    for kind in dict.fromkeys([*modules.enable, *modules.schemes]):
        yield "modules.yaml", _first_of(modules.schemes[kind].defaults, newest=True)
    names = dict.fromkeys([spec.name, *(receipt.node.name for receipt in found)])
    for preference in _in_packages(workspace.config.packages, spec.name, names):
        yield "packages.yaml", preference


def _chosen_by_environment(
    workspace: Workspace, environ: Mapping[str, str]
) -> Iterator[Collection[str]]:
    """The hashes of what the active view shows, of the roots, and of what these link or run."""
    environment = workspace.environment
    if not environment or not environment.lockfile:
        return
    from hpcpkg.environments.activation import active_view
    from hpcpkg.environments.views import read_views, selection_of

    graph, views = environment.graph, read_views(environment)
    if name := active_view(views, environ):
        yield {member.receipt.node.hash for member in selection_of(workspace, views[name])[0]}
    yield graph.roots
    yield {node.hash for node in graph.closure(graph.root_nodes, RUNTIME_TYPES)}


def _in_packages(policy: Policy, asked: str, names: Collection[str]) -> Iterator[Preference]:
    """The site's preferences, in about the order that they have in a solve."""
    site = policy.of("all")
    entries = [*((name, policy.of(name)) for name in names), ("", site)]
    for name, entry in entries:
        yield from (_meeting(name, each) for each in (*entry.requirements, *entry.preferences))
    yield _first_of([Spec(name) for name in site.providers.get(asked, ())])
    for name, entry in entries:
        yield _first_of([Spec(name, versions) for versions in entry.versions], newest=True)
        yield from (_first_of([Spec(name, variants=(variant,))]) for variant in entry.variants)
        if name and entry.buildable is False:
            yield lambda receipts: [receipt for receipt in receipts if receipt.node.external]
    for virtual, providers in site.providers.items():
        edges = (Edge(Spec(name), virtual in LANGUAGES, virtuals=(virtual,)) for name in providers)
        yield _first_of([Spec(edges=(edge,)) for edge in edges])
    for name, entry in entries:
        targets = (MachineRequest("target", target) for target in entry.targets)
        yield _first_of([Spec(name, machine=(target,)) for target in targets])


def _among(hashes: Collection[str]) -> Preference:
    return lambda receipts: [receipt for receipt in receipts if receipt.node.hash in hashes]


def _first_of(specs: Sequence[Spec], newest: bool = False) -> Preference:
    """Favours the matches of the first of ``specs`` that has any."""

    def favoured(receipts: Sequence[Receipt]) -> list[Receipt]:
        matches = ([each for each in receipts if each.spec.satisfies(spec)] for spec in specs)
        found = next(filter(None, matches), [])
        if newest and len({each.node.name for each in found}) == 1:
            latest = max(each.node.version for each in found)
            return [each for each in found if each.node.version == latest]
        return found

    return favoured


def _meeting(name: str, requirement: Requirement) -> Preference:
    """Favours the installs that a `require`, `prefer` or `conflict` favours or leaves aside."""

    def favoured(receipts: Sequence[Receipt]) -> list[Receipt]:
        concerned = [
            each
            for each in receipts
            if each.spec.satisfies(Spec(name)) and each.spec.holds(requirement.when)
        ]
        matching = _first_of(requirement.specs)(concerned)
        rejects = requirement.policy == "none_of"
        return [r for r in receipts if r not in concerned or (r in matching) != rejects]

    return favoured
