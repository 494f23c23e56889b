"""Push installed packages to a binary cache, or list what caches hold."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from hpcpkg.bincache.caches import Listing
from hpcpkg.cli.arguments import add_specs, specs_of
from hpcpkg.cli.tables import print_table
from hpcpkg.cli.terminal import say
from hpcpkg.model.node import SHORT_HASH_LENGTH
from hpcpkg.ops import buildcache
from hpcpkg.ops.keys import keyring_of
from hpcpkg.ops.workspace import Workspace

_MIRROR = "a mirror's name, a folder or a URL"


def configure(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)
    push = actions.add_parser("push", help="sign and upload packages, with what they need to run")
    add = push.add_argument
    add("mirror", metavar="MIRROR", help=_MIRROR)
    add_specs(push, "installed packages; in an environment, all by default", required=False)
    add("--only", choices=["package", "dependencies"], help="leave out the other of the two")
    add("--with-build-dependencies", action="store_true", help="push their build tools too")
    add("--private", action="store_true", help="push also what may not be redistributed")
    add("-f", "--force", action="store_true", help="push also what the cache has")
    add("-k", "--key", type=Path, metavar="FILE", help="the ssh key to sign with")
    listing = actions.add_parser("list", help="list the packages, and why any cannot be used")
    add_specs(listing, "only those that match", required=False)
    listing.add_argument("-m", "--mirror", metavar="MIRROR", help=f"{_MIRROR} (default: all)")
    keys = actions.add_parser("keys", help="list the keys that have signed packages")
    keys.add_argument("mirror", metavar="MIRROR", nargs="?", help=f"{_MIRROR} (default: all)")
    keys.add_argument("-t", "--trust", action="store_true", help="trust them all")
    index = actions.add_parser("update-index", help="list a folder's packages anew, for HTTP")
    index.add_argument("mirror", metavar="MIRROR", help=_MIRROR)


def run(args: Namespace, workspace: Workspace) -> None:
    if args.action == "push":
        _push(args, workspace)
    elif args.action == "update-index":
        buildcache.update_index(workspace, buildcache.mirror_for(workspace, args.mirror))
    else:
        mirror = buildcache.mirror_for(workspace, args.mirror) if args.mirror else None
        if args.action == "list":
            print_table(map(_row, buildcache.list_binaries(workspace, specs_of(args), mirror)))
            return
        for key in buildcache.signers(workspace, mirror):
            print(key)
            if args.trust:
                keyring_of(workspace).trust(key)
                say(f"trusting {key.label}")


def _push(args: Namespace, workspace: Workspace) -> None:
    mirror = buildcache.mirror_for(workspace, args.mirror)
    options = buildcache.PushOptions(*(vars(args)[name] for name in buildcache.PushOptions._fields))
    graph = buildcache.graph_to_push(workspace, specs_of(args))
    pushed = buildcache.push(workspace, mirror, graph, options)
    say(f"packages in {mirror.name}: {pushed.added} added, {pushed.present} there already")


def _row(listing: Listing) -> tuple[str, ...]:
    node = listing.signed.entry.node if listing.signed else None
    return (
        listing.hash[:SHORT_HASH_LENGTH],
        str(node or listing.package),
        f"{node.platform.os}-{node.platform.target}" if node else "",
        listing.mirror.name,
        listing.refusal and f"not used: {listing.refusal}",
    )
