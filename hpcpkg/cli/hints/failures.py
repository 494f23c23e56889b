"""Finds out whether a command failed because it was written for pip, conda or uv."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Sequence
from contextlib import suppress

from hpcpkg.base.errors import HpcpkgError, UsageError
from hpcpkg.cli.hints.commands import command_error
from hpcpkg.cli.hints.pip_list import is_for_pip
from hpcpkg.cli.hints.redirection import Redirected
from hpcpkg.cli.hints.specs import manifest_error, request_error
from hpcpkg.cli.parser import split_at_command
from hpcpkg.config.entry import ConfigError
from hpcpkg.environment_files.environment import NoEnvironment
from hpcpkg.environments.changes.remote_pins import with_missing_repo
from hpcpkg.environments.errors import NotLocked
from hpcpkg.model.parser import SpecSyntaxError
from hpcpkg.recipe.catalog import UnknownPackage
from hpcpkg.solver.errors import InvalidRequest
from hpcpkg.store.errors import NotInstalled
from hpcpkg.workspace import Workspace

_OF_MANIFESTS = (ConfigError, UnknownPackage, InvalidRequest)
_OF_SPECS = (SpecSyntaxError, UnknownPackage, InvalidRequest, NotInstalled, NotLocked, UsageError)
# These commands have errors of their own for a name that they do not find.
_LOOKING_UP = "add|create|find|log|providers|remove|undevelop|unload|why"


def with_translation(
    error: HpcpkgError, words: Sequence[str], args: Namespace | None, workspace: Workspace | None
) -> HpcpkgError:
    """``error``, or one with what to type instead. ``args`` is None if ``words`` did not parse."""
    is_lookup = args is not None and args.command_name in _LOOKING_UP.split("|")
    is_of_specs = is_lookup or isinstance(error, _OF_SPECS)
    if isinstance(error, Redirected):
        return error
    # Nothing that goes wrong with a hint may hide the error, and neither may Ctrl-C.
    with suppress(Exception, KeyboardInterrupt):
        may_be_foreign = is_of_specs or isinstance(error, (ConfigError, NoEnvironment))
        if may_be_foreign and (better := _of_command(error, words)):
            return better
    if args is None or workspace is None:
        return error
    with suppress(Exception, KeyboardInterrupt):
        if isinstance(error, UnknownPackage) and (better := with_missing_repo(workspace, error)):
            return better
    with suppress(Exception, KeyboardInterrupt):
        specs = [] if is_for_pip(args) else getattr(args, "specs", [])
        if specs and is_of_specs and (better := request_error(args, workspace, specs)):
            return better
        if isinstance(error, _OF_MANIFESTS) and workspace.environment:
            return manifest_error(args, workspace, error) or error
    return error


def _of_command(error: HpcpkgError, words: Sequence[str]) -> HpcpkgError | None:
    args = split_at_command(words)
    command = vars(args).pop("words")
    # As after any command, -e names the environment, except where it is pip's own.
    if "-e" in command[1:-1] and not {"add", "install"} & {*command}:
        place = command.index("-e")
        args.env = command[place + 1]
        del command[place : place + 2]
    workspace = Workspace(overrides=args.overrides)
    if args.env is not None or args.no_env:
        workspace = workspace.in_environment(args.env)
    command = command[1:] if command[:1] == ["help"] else command
    return command_error(args, workspace, command, error) if command else None
