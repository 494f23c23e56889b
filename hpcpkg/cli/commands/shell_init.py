"""Print the shell function that load and unload need, and Tab completion."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace

from hpcpkg.base.locations import PACKAGE_DIR
from hpcpkg.cli.shell import print_code
from hpcpkg.modules.function import completion_code, function_code
from hpcpkg.modules.shells import LANGUAGES
from hpcpkg.ops.workspace import Workspace

# The first entry of sys.path is the working directory, where any file could pass for a module.
_START = (
    "import sys; del sys.path[0]; sys.path.append(sys.argv.pop(1)); "
    "from hpcpkg.cli.main import main; sys.exit(main())"
)


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("shell", choices=list(LANGUAGES), help="the shell that reads the code")


def run(args: Namespace, workspace: Workspace) -> None:
    # Whatever is loaded later, to PATH or to PYTHONPATH, this same hpcpkg keeps running.
    program = [sys.executable, "-E", "-c", _START, str(PACKAGE_DIR.parent)]
    print_code(function_code(args.shell, program) + completion_code(args.shell))
