"""Write a Dockerfile or an Apptainer definition for the environment.

All that the definition copies, hpcpkg and the sources too, goes in hpcpkg-context/ beside it.
"""

from __future__ import annotations

import shlex
from argparse import SUPPRESS, ArgumentParser, Namespace
from pathlib import Path

from hpcpkg.cli.terminal import say
from hpcpkg.containers import definitions
from hpcpkg.containers.base_images import SYSTEMS
from hpcpkg.containers.settings import FORMATS
from hpcpkg.environment_files.manifest import manifest_in
from hpcpkg.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--format", choices=FORMATS, default="", help="default: container:format, or docker")
    add(
        "-d",
        "--directory",
        type=Path,
        metavar="DIR",
        help="write both here; by default the definition is printed, and the context goes in .",
    )
    add("--dry-run", action="store_true", help="print the definition, and write nothing")
    add("--list-os", action="store_true", help="list the values of container:images:os")
    add("--export", type=Path, help=SUPPRESS)  # for build.sh, which travels with this same hpcpkg


def run(args: Namespace, workspace: Workspace) -> None:
    from hpcpkg.containers import context, export

    if args.list_os:
        print("\n".join(SYSTEMS))
        return
    if args.export:
        export.export(workspace, args.export)
        return
    if workspace.environment is None and manifest_in(Path.cwd()):
        workspace = workspace.in_environment(Path.cwd())
    image, folder = context.plan_image(workspace, args.format), args.directory or Path()
    if args.directory and not args.dry_run:
        context.write_definition(workspace, image, folder)
    if not args.dry_run:
        context.write_context(workspace, image, folder)
    command = definitions.build_command(image.container)
    if args.directory and not args.dry_run:
        say(f"next: cd {shlex.quote(str(folder))} && {command}")
        return
    print(definitions.definition(image.container), end="")
    if not args.dry_run:
        say(f"with that text in {definitions.file_name(image.container)} here, run: {command}")
