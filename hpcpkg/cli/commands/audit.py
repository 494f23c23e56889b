"""Check recipes for unknown names, dead conditions and variants, and missing checksums."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace

from hpcpkg.base.units import counted
from hpcpkg.cli.terminal import say, styled
from hpcpkg.model.parser import parse_spec
from hpcpkg.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("packages", metavar="PACKAGE", nargs="*", help="by default, all in hpcpkg's own format")
    add("-r", "--repo", default="", metavar="NAMESPACE", help="all the recipes of one repository")
    add("--no-solve", action="store_true", help="leave out the checks that run the solver")


def run(args: Namespace, workspace: Workspace) -> int:
    from hpcpkg.authoring.audit import audit, recipes_of

    names = args.packages
    if names[:1] == ["packages"] and "packages" not in workspace.catalog:
        names = names[1:]  # as in `spack audit packages`
    recipes = list(map(parse_spec, names))
    if args.repo or not recipes:
        recipes += recipes_of(workspace, args.repo)
    findings = audit(workspace, recipes, solve=not args.no_solve)
    for finding in findings:
        print(f"{styled(str(finding.origin), 'bold', sys.stdout)}: {finding.fault}")
        for line in finding.details:
            print(f"    {line}")
        print(f"  {styled('fix:', 'cyan', sys.stdout)} {finding.fix}", flush=True)
    found = counted(len(findings), "finding") if findings else "no findings"
    say(f"{found} in {counted(len(recipes), 'recipe')}")
    return 1 if findings else 0
