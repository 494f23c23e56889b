"""Runs `audit`, which finds the faults in recipes that would otherwise show only in a build."""

from __future__ import annotations

import re
from collections.abc import Sequence

from hpcpkg.authoring.audit_rules import Finding, Rules
from hpcpkg.authoring.audit_solves import Reachability
from hpcpkg.base.errors import Command, HpcpkgError
from hpcpkg.base.suggest import did_you_mean
from hpcpkg.model.origin import Origin
from hpcpkg.model.spec import Spec
from hpcpkg.ops.repos import open_repository
from hpcpkg.recipe.formats import NATIVE, BrokenRecipe
from hpcpkg.recipe.info import RecipeInfo
from hpcpkg.workspace import Workspace


def recipes_of(workspace: Workspace, namespace: str = "") -> list[Spec]:
    """The recipes of one repository; by default, of all that are in hpcpkg's own format."""
    known = [open_repository(workspace, path) for path in workspace.config.repos]
    native = [each for each in known if each.format.name == NATIVE]
    chosen = [each for each in known if each.namespace == namespace] if namespace else native
    if namespace and not chosen:
        raise HpcpkgError(
            f"no repository has the namespace {namespace}",
            hint=did_you_mean(namespace, (each.namespace for each in known)),
            command=Command("repo", "list"),
        )
    return [Spec(name, namespace=each.namespace) for each in chosen for name in each.names()]


def audit(workspace: Workspace, recipes: Sequence[Spec], *, solve: bool = True) -> list[Finding]:
    """The faults of ``recipes``, by file and line. Only recipes that pass the rules are solved."""
    catalog = workspace.catalog
    findings: list[Finding] = []
    solvable: list[RecipeInfo] = []
    for spec in recipes:
        try:
            info = catalog.info(spec.name, spec.namespace)
        except BrokenRecipe as error:
            findings.append(_broken_recipe_finding(error))
            continue
        faults = list(Rules(catalog, info).findings())
        findings += faults
        is_hidden = info.namespace != _first_namespace(workspace, info.name)
        if info.buildable and not faults and not is_hidden:
            solvable.append(info)
    if solve and solvable:
        reachability = Reachability(workspace)
        # The graphs of the largest recipes already meet the goals of many small ones.
        solvable.sort(key=lambda info: -len(info.dependencies))
        with workspace.reporter.progress("solving for each variant", len(solvable)) as advance:
            for info in solvable:
                findings += reachability.findings(info)
                advance(1)
    return sorted(set(findings))


def _first_namespace(workspace: Workspace, name: str) -> str:
    return next(each.namespace for each in workspace.catalog.repositories if name in each)


def _broken_recipe_finding(error: BrokenRecipe) -> Finding:
    first, *details = error.details or ("",)
    place = re.fullmatch(r"(.+?\.py)(?::(\d+))?: (.*)", first, re.DOTALL)
    origin = Origin(place[1], int(place[2] or 1)) if place else Origin()
    fault = f"{error.cause}: {place[3] if place else first}"
    return Finding(origin, fault, error.hint or "correct that line", tuple(details))
