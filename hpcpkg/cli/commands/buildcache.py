"""Push installed packages to a binary cache, list what caches hold, or prune one."""

from __future__ import annotations

from argparse import SUPPRESS, ArgumentParser, Namespace
from pathlib import Path

from hpcpkg.base.errors import UsageError
from hpcpkg.base.units import counted, format_size
from hpcpkg.buildcache.caches import Listing
from hpcpkg.buildcache.keys import trust_key
from hpcpkg.buildcache.opening import list_binaries, mirror_for, mirror_to_write, signers
from hpcpkg.buildcache.push import PushOptions, graph_to_push, push, update_index
from hpcpkg.cli.arguments import add_specs, specs_of
from hpcpkg.cli.tables import print_table
from hpcpkg.cli.terminal import say
from hpcpkg.config.values import Mirror
from hpcpkg.model.node import HASH_LENGTH, SHORT_HASH_LENGTH
from hpcpkg.model.parser import parse_spec
from hpcpkg.workspace import Workspace

_MIRROR = "a mirror's name, a folder or a URL"


def configure(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)
    purpose = "sign and upload packages, with what they need to run"
    push = actions.add_parser("push", aliases=["create"], help=purpose)
    add = push.add_argument
    add("mirror", metavar="MIRROR", help=_MIRROR)
    add_specs(push, "installed packages; in an environment, all by default", required=False)
    add(
        "--only",
        choices=["package", "dependencies"],
        help="push only the package, or only what it needs",
    )
    add("--with-build-dependencies", action="store_true", help="push their build tools too")
    add("--private", action="store_true", help="include what may not be redistributed")
    add("-f", "--force", action="store_true", help="push again what the cache has")
    add("-k", "--key", type=Path, metavar="FILE", help="the ssh key to sign with")
    add("--update-index", action="store_true", help="write the index for HTTP (the default)")
    add("-u", "--unsigned", action="store_true", help=SUPPRESS)
    listing = actions.add_parser("list", help="list the packages, and why any cannot be used")
    add_specs(listing, "only those that match", required=False)
    listing.add_argument("-m", "--mirror", metavar="MIRROR", help=f"{_MIRROR} (default: all)")
    listing.add_argument("-l", "--long", action="store_true", help="short hashes (the default)")
    listing.add_argument("-L", "--very-long", action="store_true", help="show whole hashes")
    keys = actions.add_parser("keys", help="list the keys that have signed packages")
    keys.add_argument("mirror", metavar="MIRROR", nargs="?", help=f"{_MIRROR} (default: all)")
    keys.add_argument("-t", "--trust", action="store_true", help="trust them all")
    keys.add_argument("-i", "--install", action="store_true", help="has no effect: see --trust")
    purpose = "rewrite a folder's index, which HTTP needs, and the summary of your entries"
    index = actions.add_parser("update-index", help=purpose)
    index.add_argument("mirror", metavar="MIRROR", help=_MIRROR)
    index.add_argument("-k", "--key", type=Path, metavar="FILE", help="the ssh key to sign with")
    purpose = "remove orphans and partial pushes; with --keep..., all but some packages"
    prune = actions.add_parser("prune", help=purpose, description=purpose)
    prune.add_argument("mirror", metavar="MIRROR", help=_MIRROR)
    for flags, value, purpose in [
        (("-k", "--keeplist"), "FILE", "keep the packages with these hashes, one to a line"),
        (("--keep",), "SPEC", "keep the packages that match"),
        (("--keep-env",), "ENV", "keep all that this environment or lockfile has locked"),
    ]:
        prune.add_argument(*flags, metavar=value, action="append", default=[], help=purpose)
    prune.add_argument("--dry-run", action="store_true", help="only list what would go")


def run(args: Namespace, workspace: Workspace) -> None:
    if args.action in ("push", "create"):
        _push(args, workspace)
    elif args.action == "prune":
        _prune(args, workspace)
    elif args.action == "update-index":
        update_index(workspace, mirror_to_write(workspace, args.mirror), args.key)
    else:
        mirror = mirror_for(workspace, args.mirror) if args.mirror else None
        if args.action == "list":
            _list(args, workspace, mirror)
            return
        for key in signers(workspace, mirror):
            print(key)
            if args.trust:
                trust_key(workspace, key)
                say(f"trusting {key.label}")


def _list(args: Namespace, workspace: Workspace, mirror: Mirror | None) -> None:
    listings = list_binaries(workspace, specs_of(args), mirror)
    length = HASH_LENGTH if args.very_long else SHORT_HASH_LENGTH
    print_table(_row(listing, length) for listing in listings)
    if not (mirror or any(each.binary for each in workspace.config.mirrors)):
        say("no mirror is for binaries: add one with `hpcpkg mirror add`, or name one with -m")
    elif not listings:
        say("no package matches" if args.specs else "no package has been pushed")


def _push(args: Namespace, workspace: Workspace) -> None:
    if args.unsigned:
        hint = "leave out --unsigned: the first push makes a key by itself"
        raise UsageError("every package in a cache is signed", hint=hint)
    mirror = mirror_to_write(workspace, args.mirror)
    options = PushOptions(*(vars(args)[name] for name in PushOptions._fields))
    graph = graph_to_push(workspace, specs_of(args))
    pushed = push(workspace, mirror, graph, options)
    say(f"packages in {mirror.name}: {pushed.added} added, {pushed.present} there already")


def _prune(args: Namespace, workspace: Workspace) -> None:
    from hpcpkg.buildcache.keeplist import locked_hashes, read_keeplist
    from hpcpkg.buildcache.pruning import Keep, prune

    mirror = mirror_for(workspace, args.mirror)
    hashes = {each for file in args.keeplist for each in read_keeplist(Path(file))}
    hashes.update(each for place in args.keep_env for each in locked_hashes(workspace, place))
    keep, sizes = Keep(hashes, list(map(parse_spec, args.keep))), []
    verb = "would remove" if args.dry_run else "removed"
    for removal in prune(workspace, mirror, keep, args.dry_run):
        print(f"{verb} {removal.what}: {removal.why}", flush=True)
        sizes.append(removal.size)
    freed = f", {format_size(sum(sizes))}" if any(sizes) else ""
    say(f"{verb} {counted(len(sizes), 'item') if sizes else 'nothing'}{freed} from {mirror.name}")


def _row(listing: Listing, length: int) -> tuple[str, ...]:
    node = listing.signed.entry.node if listing.signed else None
    return (
        listing.hash[:length],
        str(node or listing.package),
        f"{node.platform.os}-{node.platform.target}" if node else "",
        listing.mirror.name,
        listing.refusal and f"not used: {listing.refusal}",
    )
