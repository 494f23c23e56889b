"""Describe this node, or list the profiles of compute nodes."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from hpcpkg.cli.tables import print_table
from hpcpkg.cli.terminal import say
from hpcpkg.config.machines import LOCAL
from hpcpkg.config.show import as_yaml
from hpcpkg.ops.machines import profile_of, save_profile
from hpcpkg.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)
    detect = actions.add_parser("detect", help="print a profile of this node, for machines.yaml")
    detect.add_argument("name", metavar="NAME", nargs="?", default="compute", help="its name")
    detect.add_argument("--save", action="store_true", help="also add it to machines.yaml")
    actions.add_parser("list", aliases=["ls"], help="list the profiles; * marks the one in use")


def run(args: Namespace, workspace: Workspace) -> None:
    if args.action != "detect":
        _list(workspace)
        return
    if args.save:
        save_profile(workspace, args.name)
    print(as_yaml("machines", {args.name: profile_of(workspace.local_host)}))
    if not workspace.local_host.gpus:
        say("no GPU is visible here; for GPU nodes, run this inside a job that has one")
    if args.save:
        say(f"saved; build for it with --machine {args.name}, or set config:machine")


def _list(workspace: Workspace) -> None:
    local, chosen = workspace.local_host, workspace.config.settings.machine
    hosts = [(LOCAL, local, "this node")]
    for name, machine in workspace.config.machines.items():
        hosts.append((name, machine.as_host(local), machine.description))
    rows = []
    for name, host, description in hosts:
        archs = ",".join((*host.cuda_arch, *host.amdgpu_target))
        platform, gpus = host.platform, (archs, host.cuda_driver)
        cells = [platform.target, platform.os, platform.libc, *gpus, ",".join(host.fabrics)]
        rows.append(
            ["*" if name == chosen else "", name, *(cell or "-" for cell in cells), description]
        )
    print_table(rows, ["", "NAME", "TARGET", "OS", "GLIBC", "GPU", "DRIVER", "FABRIC", ""])
