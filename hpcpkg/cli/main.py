"""The entry point: finds the command, runs it, and turns errors into text and an exit status."""

from __future__ import annotations

import atexit
import gc
import os
import sys
from argparse import Namespace
from collections.abc import Sequence
from contextlib import suppress
from itertools import takewhile
from typing import NoReturn

from hpcpkg.base.errors import HpcpkgError, UsageError
from hpcpkg.base.modes import without_world_write
from hpcpkg.cli.parser import parse_command_line
from hpcpkg.cli.terminal import TerminalReporter, print_error
from hpcpkg.workspace import Workspace


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command line and return its exit status."""
    atexit.register(gc.freeze)  # or Python's exit scans all that a solve has left in memory
    gc.set_threshold(1_000_000)  # most objects of a short command live to its end
    words = list(sys.argv[1:] if argv is None else argv)
    _reopen_closed_streams()
    with without_world_write() as umask:
        status = _run(words, umask)
    if status and _wants_shell_code(words):
        with suppress(OSError):
            print("false", flush=True)  # or `eval` would succeed, and a job would carry on
    return status


def main_and_exit() -> NoReturn:
    """Run the process's command line, and exit without freeing each object that is left."""
    statuses: list[int] = []

    def exit_at_once() -> None:
        for status in statuses:
            with suppress(OSError, ValueError):  # Python's own exit then reports it
                sys.stdout.flush()
                sys.stderr.flush()
                os._exit(status)

    atexit.register(exit_at_once)  # it runs after every handler that the command registers
    statuses.append(main())
    sys.exit(statuses[0])


def _wants_shell_code(words: list[str]) -> bool:
    """Whether a command line, even a faulty one, asks for shell code to be given to ``eval``."""
    options = takewhile(lambda word: word != "--", words)
    return any(word in ("--sh", "--csh", "--fish") for word in options)


def _reopen_closed_streams() -> None:
    """Point closed standard streams at nothing, so that no other file takes their place."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
        name = ("stdin", "stdout", "stderr")[descriptor]
        setattr(sys, name, os.fdopen(descriptor, "w" if descriptor else "r", closefd=False))
    os.close(descriptor)


def _run(words: list[str], umask: int) -> int:
    debug, args, workspace = False, None, None
    try:
        command, args = parse_command_line(words)
        debug, args.umask = args.debug, umask
        workspace = Workspace(overrides=args.overrides, reporter=TerminalReporter())
        if args.env is not None or args.no_env:
            workspace = workspace.in_environment(args.env)
        _refuse_foreign_request(args, workspace)
        if any("%" in word for word in getattr(args, "specs", ())):
            from hpcpkg.cli.toolchains import expand_arguments

            expand_arguments(args, workspace)
        try:
            status: int | None = command.run(args, workspace)
            sys.stdout.flush()
        finally:
            workspace.reporter.warn_of_ignored_keys()  # only now, since sections are read lazily
    except BrokenPipeError:
        # The reader, such as `head`, closed the pipe. Keep Python's last flush from failing too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except KeyboardInterrupt:
        if debug:
            raise
        print("interrupted", file=sys.stderr)
        return 130
    except Exception as error:
        if debug:
            raise
        from hpcpkg.cli.hints.failures import with_translation

        failure = with_translation(_as_hpcpkg_error(error), words, args, workspace)
        if args and workspace and failure.command:
            from hpcpkg.cli.suggestions import with_usable_command

            failure = with_usable_command(failure, args, workspace)
        if workspace and "%[" in "".join([failure.cause, *failure.details]):
            from hpcpkg.cli.toolchains import with_toolchain_names

            failure = with_toolchain_names(failure, workspace)
        print_error(failure)
        return 2 if isinstance(error, UsageError) else 1
    return status or 0


def _refuse_foreign_request(args: Namespace, workspace: Workspace) -> None:
    """Raise for what was written for pip or conda, if the command itself would not fail on it."""
    if not getattr(args, "specs", None):
        return
    file = ""
    with suppress(OSError):
        file = os.path.basename(os.readlink("/proc/self/fd/1"))
    if file[:1] == "=" and file[1:2].isdecimal():
        from hpcpkg.cli.hints.redirection import redirection_error

        raise redirection_error(args, workspace, file)
    # To the parser torch==2.10 is a variant for every node that has it, so any install matches.
    has_pin = any(word.partition("==")[2][:1].isdecimal() for word in args.specs)
    # Nothing solves what is added before it is kept. A definition may hold variants alone.
    is_suspect = args.list_name == "specs" if args.command_name == "add" else has_pin
    # `remove` is how such a pin leaves a manifest.
    if is_suspect and args.command_name != "remove":
        from hpcpkg.cli.hints.pip_list import is_for_pip
        from hpcpkg.cli.hints.specs import request_error

        if not is_for_pip(args) and (error := request_error(args, workspace, args.specs)):
            raise error


def _as_hpcpkg_error(error: Exception) -> HpcpkgError:
    if isinstance(error, HpcpkgError):
        return error
    if isinstance(error, OSError) and error.strerror:
        from hpcpkg.base.oserrors import explain_os_error

        return explain_os_error(error)
    if isinstance(error, UnicodeEncodeError) and error.encoding != "utf-8":
        return HpcpkgError(
            f"the locale's encoding, {error.encoding}, has no {error.object[error.start]!a}",
            hint="use a locale with UTF-8, as with `export LC_ALL=C.UTF-8`",
        )
    return HpcpkgError(
        f"internal error: {type(error).__name__}: {error}",
        hint="run again as `hpcpkg --debug ...`, and report the traceback",
    )
