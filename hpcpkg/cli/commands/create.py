"""Write a recipe from the URL of a source archive.

The name, the version, the build system and the dependencies are read from the archive.
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from hpcpkg.cli.terminal import say
from hpcpkg.workspace import Workspace

_TEMPLATES = ("autotools", "cmake", "generic", "makefile", "meson", "python")


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("url", metavar="URL", help="the URL or path of an archive or a wheel")
    add("-n", "--name", default="", help="the package's name")
    add("--version", default="", help="the archive's version")
    add("-t", "--template", default="", choices=_TEMPLATES, help="the build system")
    add(
        "-r",
        "--repo",
        default="",
        metavar="NAMESPACE_OR_DIR",
        help="the repository to write in; a plain folder is made into one",
    )
    add("-f", "--force", action="store_true", help="replace a recipe, and keep a copy of it")


def run(args: Namespace, workspace: Workspace) -> None:
    from hpcpkg.authoring.create import CreateOptions, create_recipe

    options = CreateOptions(*(getattr(args, field) for field in CreateOptions._fields))
    created = create_recipe(workspace, args.url, options)
    say(f"wrote a recipe for {created.name}@{created.version} ({created.system})")
    print(created.file, flush=True)
    say(f"next: hpcpkg install {created.name}")
