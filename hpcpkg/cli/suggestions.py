"""Improves the command that an error suggests: corrects typos, and adds the global options."""

from __future__ import annotations

from argparse import Namespace
from contextlib import suppress

from hpcpkg.base.errors import Command, HpcpkgError
from hpcpkg.base.suggest import did_you_mean, nearest
from hpcpkg.cli.arguments import global_options
from hpcpkg.model.host import UnknownTarget
from hpcpkg.model.spec import Spec
from hpcpkg.recipe.catalog import UnknownPackage
from hpcpkg.solver.errors import InvalidRequest
from hpcpkg.store.errors import NotInstalled
from hpcpkg.workspace import Workspace

# The commands that carry on the user's work. Others are suggested to correct `-e` or `--machine`.
_CONTINUING = {"add", "build-env", "find", "graph", "info", "install", "mirror", "sbom", "spec"}


def with_usable_command(error: HpcpkgError, args: Namespace, workspace: Workspace) -> HpcpkgError:
    """``error``, with a suggested command that is spelt right and has the user's global options."""
    if isinstance(error, NotInstalled):
        # Neither a broken recipe nor Ctrl-C may hide the error.
        with suppress(HpcpkgError, OSError, KeyboardInterrupt):
            error = _with_spelling_hints(workspace, error)
    command = error.suggestion
    if not command or command.global_options or command.words[0] not in _CONTINUING:
        return error
    if command.words[-1] == "--help":
        return error
    options = global_options(args)
    return error.replace(
        command=Command(*command.words, specs=command.specs, global_options=options)
    )


def _with_spelling_hints(workspace: Workspace, error: NotInstalled) -> NotInstalled:
    """``error``, or a copy that suggests a correction if its spec has a typo."""
    spec, catalog = error.spec._replace(hash=""), workspace.catalog
    if not spec.name:
        return error
    catalog.begin_quick_checks()
    if spec.name not in catalog and spec.name not in catalog.all_providers:
        return _with_nearest_name(error, {*catalog.names(), *catalog.all_providers})
    if spec != Spec(spec.name):
        from hpcpkg.concretize.problem import build_problem
        from hpcpkg.solver.hidden.choice import check_request_revealing

        try:
            check_request_revealing(build_problem(workspace, [spec]))
        except (InvalidRequest, UnknownPackage, UnknownTarget) as typo:
            hint = "; ".join(filter(None, [typo.cause, typo.hint]))
            return error.replace(hint=hint, command=typo.suggestion)
    return error


def _with_nearest_name(error: NotInstalled, known: set[str]) -> NotInstalled:
    name, hint, command = error.spec.name, error.hint, Command("find")
    if name not in error.names:  # otherwise another build is installed, and its recipe is gone
        meant = nearest(name, known | error.names, limit=1)
        if not meant:
            hint = f"there is no recipe named {name} either"
        elif meant[0] not in error.names:
            hint = did_you_mean(name, {*meant, *error.names})
            command = Command("install", str(error.spec._replace(name=meant[0], hash="")))
    return error.replace(hint=hint, command=command)
