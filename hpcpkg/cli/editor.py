"""Opens files in the user's editor."""

from __future__ import annotations

import os
import shlex
import shutil
import signal
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.cli.terminal import print_error

_HINT = "set VISUAL or EDITOR to an editor's command; --print-file prints the file's path"


def open_editor(environ: Mapping[str, str], *files: Path) -> None:
    """Run ``$VISUAL``, ``$EDITOR`` or else vi on ``files``, and wait. Raises if it fails."""
    words = _editor_words(environ)
    # Ctrl-C is a key of the editor's. Unlike SIG_IGN, a handler is not inherited.
    before = signal.signal(signal.SIGINT, lambda number, frame: None)
    try:
        status = subprocess.run([*words, *files], env=environ).returncode
    except OSError as error:
        cause = f"cannot run the editor {words[0]}: {error.strerror}"
        raise HpcpkgError(cause, hint=_HINT) from None
    finally:
        signal.signal(signal.SIGINT, before)
    if status:
        how = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
        raise HpcpkgError(f"the editor {words[0]} {how}")


def wants_to_edit_again(error: HpcpkgError) -> bool:
    """On a terminal, show what is wrong with an edit and ask whether to go back to the editor."""
    if not sys.stdin.isatty():
        return False
    print_error(error)
    print("Edit it again? [Y/n] ", end="", file=sys.stderr, flush=True)
    answer = sys.stdin.readline()
    return bool(answer) and answer.strip().lower() in ("", "y", "yes")


def _editor_words(environ: Mapping[str, str]) -> list[str]:
    name = next((each for each in ("VISUAL", "EDITOR") if environ.get(each, "").strip()), None)
    if name is None:
        if not sys.stdin.isatty():
            raise HpcpkgError("there is no terminal to run vi on", hint=_HINT)
        return ["vi"]
    if shutil.which(environ[name], path=environ.get("PATH")):  # its path may have spaces
        return [environ[name]]
    try:
        program, *arguments = shlex.split(environ[name])
    except ValueError:
        raise HpcpkgError(f"${name} has a quote without its partner", hint=_HINT) from None
    return [os.path.expanduser(program), *arguments]
