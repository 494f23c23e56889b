"""Checks the graphs that a replacement would give, which no solver has made."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from hpcpkg.base.errors import Command, HpcpkgError
from hpcpkg.model.concrete import Concrete
from hpcpkg.model.graph import RUNTIME_TYPES, Graph, is_runtime
from hpcpkg.model.host import target_lineage
from hpcpkg.model.node import Node
from hpcpkg.model.spec import LANGUAGES
from hpcpkg.recipe.catalog import UnknownPackage
from hpcpkg.recipe.formats import BrokenRecipe
from hpcpkg.workspace import Workspace

Pair = tuple[Node, Node]  # a package and its successor


def check_consistent(
    workspace: Workspace, before: Graph, after: Graph, library: Pair, users: Sequence[Pair]
) -> None:
    """Raise if a user would get two builds of one package, or code for a newer CPU than its own.

    What a recipe says against the new library is only a warning: the files decide.
    """
    new = library[1]
    brought = after.closure([new], RUNTIME_TYPES)
    for old, user in users:
        linked = after.closure([user], RUNTIME_TYPES)
        earlier = {node.hash for node in before.closure([old], RUNTIME_TYPES)}
        roles = _roles(linked)
        for theirs in (node for node in brought if node.hash in roles.keys() - earlier):
            rivals = (node for node in linked if roles[node.hash] & roles[theirs.hash])
            if ours := next((node for node in rivals if node not in brought), None):
                if ours == library[0]:
                    cause = (
                        f"{old.label} would keep {ours.label}, through an external that needs it"
                    )
                    raise HpcpkgError(cause, hint="an external cannot be relinked")
                needs = "" if theirs is new else f", which {new.label} needs"
                raise HpcpkgError(
                    f"{old.label} would have both {ours.label} and {theirs.label}{needs}",
                    hint=f"add ^{_by_hash(ours)} to NEW, or first replace that one",
                    command=Command("replace", _by_hash(ours), _by_hash(theirs)),
                )
            if not theirs.external and theirs.platform.target not in target_lineage(
                user.platform.target
            ):
                raise HpcpkgError(
                    f"{old.label} is for {old.platform.target}, which cannot run {theirs.label}: "
                    f"that is for {theirs.platform.target}",
                    hint=f"add target={old.platform.target} to NEW",
                )
        for objection in _objections(workspace, Concrete(before, old), Concrete(after, user)):
            workspace.reporter.warn(f"the recipe of {old.name} {objection}")


def _by_hash(node: Node) -> str:
    return f"{node.name}/{node.short_hash}"


def _roles(linked: Sequence[Node]) -> dict[str, set[str]]:
    """By hash, each node's name and the virtuals that it serves among ``linked``."""
    roles = {node.hash: {node.name} for node in linked}
    for edge in (edge for node in linked for edge in node.dependencies if is_runtime(edge.types)):
        roles[edge.hash].update(set(edge.virtuals).difference(LANGUAGES))
    return roles


def _objections(workspace: Workspace, old: Concrete, new: Concrete) -> Iterator[str]:
    """The directives that a package met, and would no longer meet."""
    try:
        info = workspace.catalog.info(old.name, old.node.namespace)
    except (UnknownPackage, BrokenRecipe):
        return
    for decl in info.dependencies:
        was, now = old.find(decl.spec.name), new.find(decl.spec.name)
        is_met = was and old.holds(decl.when) and was.satisfies(decl.spec)
        if is_met and not (now and now.satisfies(decl.spec)):
            yield f"asks for {decl.spec} ({decl.origin})"
    for conflict in info.conflicts:
        when = (conflict.spec, *conflict.when)
        if new.holds(when) and not old.holds(when):
            yield f"conflicts with {conflict.spec} ({conflict.origin})"
