"""Finds the command that starts this hpcpkg again, and its name for messages."""

from __future__ import annotations

import os
import sys

from hpcpkg.base.locations import PACKAGE_DIR

# The first entry of sys.path is the working directory, where any file could pass for a module.
_START = (
    "import sys; del sys.path[0]; sys.path.append(sys.argv.pop(1)); "
    "from hpcpkg.cli.main import main; sys.exit(main())"
)
# Where a message gives a command: in backticks, after a label, or inside another command.
_COMMAND = r"(`|\$\(|&& |\b(?:try|fix|next|run):(?:\033\[0m)? )hpcpkg(?= [a-z-])"


def program_for_function() -> list[str]:
    """The command by which the shell function runs this same hpcpkg, whatever is loaded later."""
    if _launcher_name():
        return [str(PACKAGE_DIR.parent / "bin" / "hpcpkg"), "--from-function"]
    return [sys.executable, "-E", "-c", _START, str(PACKAGE_DIR.parent)]


def with_typed_name(text: str) -> str:
    """``text``, with its commands spelled for a user who has only a clone's ``bin/hpcpkg``."""
    name = _launcher_name()
    if name in ("", "hpcpkg") or "hpcpkg " not in text:
        return text
    import re
    import shlex
    import shutil

    on_path = shutil.which("hpcpkg")
    if on_path and os.path.realpath(on_path) == os.path.realpath(name):
        return text
    typed = shlex.quote(name if os.sep in name else f"./{name}")
    return re.sub(_COMMAND, lambda match: match[1] + typed, text)


def _launcher_name() -> str:
    """The path by which ``bin/hpcpkg`` was called; empty if hpcpkg was started in another way."""
    return str(sys._xoptions.get("hpcpkg_launcher", ""))
