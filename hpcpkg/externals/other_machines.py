"""Leaves out the externals that a site declares for its other machines."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from hpcpkg.base.units import abridged
from hpcpkg.model.host import target_lineage, target_matches
from hpcpkg.model.policy import ExternalDecl
from hpcpkg.workspace import Workspace

_MOST_LISTED = 3


def for_this_machine(workspace: Workspace, decls: Sequence[ExternalDecl]) -> list[ExternalDecl]:
    """The ``decls`` whose ``os`` and ``target`` fit the machine, with a note about the others.

    One for a newer CPU stays if its package has no other, since a root may ask for that target.
    """
    if not any(decl.spec.machine for decl in decls):
        return list(decls)
    from archspec.cpu import TARGETS

    platform = workspace.host.platform
    compatible = workspace.config.concretizer.os_compatible.get(platform.os, ())
    lineage = target_lineage(platform.target)
    family = [name for name, target in TARGETS.items() if target.family.name == lineage[-1]]

    def fits(decl: ExternalDecl, targets: Iterable[str]) -> bool:
        wanted = {"os": "*", "target": "*", **{each.key: each.value for each in decl.spec.machine}}
        is_for_system = wanted["os"] in (platform.os, "*", *compatible)
        return is_for_system and any(target_matches(each, wanted["target"]) for each in targets)

    served = {decl.spec.name for decl in decls if fits(decl, lineage)}
    kept = [decl for decl in decls if fits(decl, lineage if decl.spec.name in served else family)]
    if others := [f"{d.spec} ({d.origin._replace(key='')})" for d in decls if d not in kept]:
        cause = f"externals that are not for {platform} are left out"
        workspace.reporter.note_once(f"{cause}: {abridged(others, _MOST_LISTED)}")
    return kept
