"""Make the key that signs binaries, and choose whose binaries to trust."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from hpcpkg.buildcache import keys
from hpcpkg.cli.tables import print_table
from hpcpkg.cli.terminal import say
from hpcpkg.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)
    create = actions.add_parser("create", help="make your signing key, and trust it")
    create.add_argument("name", metavar="NAME", nargs="?", default="", help="default: USER@HOST")
    actions.add_parser("export", help="print the public half of your signing key")
    trust = actions.add_parser("trust", help="accept the binaries that a key has signed")
    trust.add_argument("file", metavar="FILE", help="OpenSSH public keys; - reads standard input")
    untrust = actions.add_parser("untrust", help="stop accepting a key's binaries")
    untrust.add_argument("name", metavar="KEY", help="its name, or the start of its fingerprint")
    actions.add_parser("list", help="list the trusted keys")


def run(args: Namespace, workspace: Workspace) -> None:
    if args.action == "create":
        created = keys.create_key(workspace, args.name)
        say(f"made the signing key {created.public.label}, in {created.path}")
    elif args.action == "export":
        print(keys.own_key(workspace).public)
    elif args.action == "trust":
        is_piped = args.file == "-"
        content = sys.stdin.buffer.read() if is_piped else Path(args.file).read_bytes()
        origin = "the input" if is_piped else args.file
        for key in keys.trust_keys(workspace, content.decode(errors="replace"), origin):
            say(f"trusting {key.label}")
    elif args.action == "untrust":
        say(f"no longer trusting {keys.untrust_key(workspace, args.name).label}")
    else:
        files = keys.trusted_keys(workspace)
        print_table((key.fingerprint, key.comment, str(path)) for path, key in files.items())
