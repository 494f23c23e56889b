"""Decides whether a package may be pushed, and who may read it: by licence and permissions."""

from __future__ import annotations

from typing import NamedTuple

from hpcpkg.config.values import Mirror
from hpcpkg.fetch.urls import local_path
from hpcpkg.model.receipt import Receipt
from hpcpkg.recipe.catalog import UnknownPackage
from hpcpkg.recipe.formats import BrokenRecipe
from hpcpkg.workspace import Workspace


class Readers(NamedTuple):
    """Limits who may read a package in a folder. A registry has its own access rules."""

    limit: int = 0o777  # a mask for the file permissions
    group: int = -1  # the files' group; -1 keeps the folder's


def push_refusal(workspace: Workspace, mirror: Mirror, receipt: Receipt, private: bool) -> str:
    """Why a package must not be pushed; empty if it may be."""
    node, advice = receipt.node, "pass --private for a cache that is not public"
    if any(each.dev_path for each in receipt.graph.nodes.values()):
        return "it was built from a working tree, which its hash does not cover"
    if private:
        return ""
    access = workspace.store.permissions.of(node)
    if access and access.read != "world" and not local_path(mirror.url):
        return f"only its {access.read} may read it; {advice}"
    reason = _licence_refusal(workspace, receipt)
    return f"{reason}; {advice}" if reason else ""


def _licence_refusal(workspace: Workspace, receipt: Receipt) -> str:
    try:
        rules = workspace.catalog.info(receipt.node.name, receipt.node.namespace).redistribution
    except (UnknownPackage, BrokenRecipe):
        return "its recipe cannot be read, so its licence is not known"
    is_banned = any(not rule.binary and receipt.spec.holds(rule.when) for rule in rules)
    return "its licence forbids redistribution" if is_banned else ""


def readers_of(workspace: Workspace, receipt: Receipt) -> Readers:
    """The readers that the package's ``permissions`` and its licence allow."""
    access = workspace.store.permissions.of(receipt.node)
    if access and access.read != "world":
        group = receipt.prefix.stat().st_gid if access.read == "group" else -1
        return Readers(access.mode, group)
    return Readers(0o770 if _licence_refusal(workspace, receipt) else 0o777)
