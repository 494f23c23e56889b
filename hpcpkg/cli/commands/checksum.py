"""Find a package's versions upstream, and write their checksums into its recipe.

By default it takes the releases that are newer than the recipe's, and the versions that lack a
checksum. A checksum that the recipe has is compared, and never replaced.
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.cli.terminal import say
from hpcpkg.model.parser import parse_spec
from hpcpkg.model.version import Version
from hpcpkg.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("package", metavar="PACKAGE", help="a name; NAME@RANGE limits the search")
    parser.add_argument("versions", metavar="VERSION", nargs="*", help="these, even if unlisted")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--latest", action="store_true", help="only the newest release")
    add("--all", action="store_true", help="older releases too")
    add("--verify", action="store_true", help="compare the recipe's checksums, and write nothing")
    add = parser.add_mutually_exclusive_group().add_argument
    add("-a", "--add-to-package", action="store_true", help="write the recipe (the default)")
    add("--dry-run", action="store_true", help="only print the lines")


def run(args: Namespace, workspace: Workspace) -> None:
    from hpcpkg.authoring.checksum import Upstream, write_pins
    from hpcpkg.authoring.editing import version_line

    spec = parse_spec(args.package)
    info = workspace.catalog.info(spec.name, spec.namespace)
    upstream, versions = Upstream(workspace, info), list(map(Version, args.versions))
    if not versions:
        older = args.all or not spec.versions.is_any
        found = list(upstream.declared) if args.verify else upstream.to_pin(older=older)
        versions = [each for each in found if each in spec.versions][: 1 if args.latest else None]
    if not versions:
        say(f"upstream has nothing to add to {spec}")
    pins = []
    for pin in upstream.pins(versions):
        pins.append(pin)
        if pin.arguments:
            print(f"    {version_line(pin.version, pin.arguments)}", flush=True)
        elif not pin.fault:
            say(f"{info.name}@{pin.version} is as the recipe says")
    new = [pin for pin in pins if pin.arguments]
    if new and not (args.dry_run or args.verify):
        workspace.remotes.storage.check_editable(Path(info.file))
        write_pins(info, new)
        say(f"wrote {', '.join(pin.version.text for pin in new)} into {info.file}")
    if faults := [f"{pin.version}: {pin.fault}" for pin in pins if pin.fault]:
        raise HpcpkgError(f"not every version of {info.name} could be confirmed", details=faults)
