"""Computes the environment with installed packages loaded or unloaded."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from hpcpkg.base.errors import Command, HpcpkgError
from hpcpkg.base.locations import is_system_path
from hpcpkg.base.suggest import did_you_mean
from hpcpkg.host.cpu import unrunnable_targets
from hpcpkg.model.envops import EnvOp, with_default_manpath
from hpcpkg.model.graph import RUNTIME_TYPES, Graph
from hpcpkg.model.node import Node
from hpcpkg.model.receipt import Receipt
from hpcpkg.model.spec import Spec
from hpcpkg.shell import journal
from hpcpkg.store import Home, Store
from hpcpkg.store.python_hook import with_python_hook


class MissingDependency(HpcpkgError):
    """A package cannot be used, since a link or run dependency has no valid receipt."""

    def __init__(self, store: Store, node: Node, user: Node) -> None:
        faults = [f"{each} {each.fault}" for each in store.upstreams if each.fault]
        # A package that looks for the dependency in an upstream store has to be rebuilt too.
        words = ("verify", "--repair") if store.upstreams else ("install",)
        super().__init__(
            f"{user.label} needs {node.label}, whose receipt is missing or damaged",
            details=faults,
            hint="make that store available on this node, or rebuild its packages"
            if faults
            else "",
            command=Command(*words, specs=[f"{user.name}/{user.short_hash}"]),
        )


def runtime_ops(store: Store, receipts: Iterable[Receipt]) -> list[EnvOp]:
    """The environment changes of ``receipts`` and their run-time closure, dependencies first."""
    given = {receipt.node.hash: receipt for receipt in receipts}
    ops: list[EnvOp] = []
    for node in Graph.joint_closure((each.graph for each in given.values()), RUNTIME_TYPES):
        users = (each for each in given.values() if node.hash in each.graph.nodes)
        ops += package_ops(store, node, given.get(node.hash) or next(users))
    return completed_ops(store, ops)


def package_ops(store: Store, node: Node, user: Receipt) -> list[EnvOp]:
    """The environment changes of ``node`` alone, which is ``user`` or one of its dependencies."""
    own = user.environment if node.hash == user.node.hash else store.environment(node)
    if own is None:
        raise MissingDependency(store, node, user.node)
    ops = [op for op in own if not (node.external and _reorders_system(op))]
    return ops + [op for op, _ in store.credentials_of(node)]


def completed_ops(store: Store, ops: Sequence[EnvOp]) -> list[EnvOp]:
    """The changes of several packages without repeats, and with what man and Python need."""
    return with_default_manpath(with_python_hook(store, _without_repeats(ops)))


def load(store: Store, specs: Sequence[Spec], environ: Mapping[str, str]) -> dict[str, str]:
    """``environ`` with the installed packages that ``specs`` name."""
    return load_receipts(store, [store.one_matching(spec) for spec in specs], environ)


def load_receipts(
    store: Store, receipts: Sequence[Receipt], environ: Mapping[str, str]
) -> dict[str, str]:
    """``environ`` with the packages of ``receipts`` loaded. They must not clash.

    Each replaces any other build of its package that is loaded.
    """
    loads = []
    for receipt in receipts:
        store.check_in_place(receipt)
        node, ops = receipt.node, tuple(runtime_ops(store, [receipt]))
        loads.append(journal.Load(node.name, node.version.text, node.hash, ops))
    names, homes = {receipt.node.name for receipt in receipts}, loaded(environ)
    staying = (home for home in homes if home.name not in names)
    if (together := [*store.receipts_of(staying), *receipts])[1:]:
        from hpcpkg.shell.clashes import check_no_clash

        check_no_clash(together)
    if replaced := [home.hash for home in homes if home.name in names]:
        environ = journal.without_loaded(environ, replaced)
    return journal.with_loaded(environ, list({each.name: each for each in loads}.values()))


def cpu_mismatch(receipts: Sequence[Receipt], cache_dir: Path) -> str:
    """A message if this node's CPU cannot run ``receipts`` or their dependencies; else ""."""
    used = Graph.joint_closure((receipt.graph for receipt in receipts), RUNTIME_TYPES)
    nodes = [node for node in reversed(used) if not node.external]
    if {node.platform.target for node in nodes} <= {os.uname().machine}:
        return ""
    here, unrunnable = unrunnable_targets(cache_dir)
    for node in (node for node in nodes if node.platform.target in unrunnable):
        return f"{node.label} is built for {node.platform.target}, and this node's CPU is {here}"
    return ""


def unload(store: Store, specs: Sequence[Spec], environ: Mapping[str, str]) -> dict[str, str]:
    """``environ`` without the loaded packages that ``specs`` match; with no spec, without any."""
    homes = loaded(environ)
    hashes = set() if specs else {home.hash for home in homes}
    for spec in specs:
        found = [home.hash for home in homes if _matches(store, home, spec)]
        if not found:
            raise HpcpkgError(
                f"{spec} is not loaded",
                details=[f"loaded: {home.label}" for home in homes],
                hint=did_you_mean(spec.name, {home.name for home in homes} - {spec.name})
                or "a dependency is unloaded with the last package that needs it",
            )
        hashes.update(found)
    return journal.without_loaded(environ, hashes)


def loaded(environ: Mapping[str, str]) -> list[Home]:
    """The packages that were loaded by name, oldest first. Some may be uninstalled by now."""
    return [Home(load.name, load.version, load.hash) for load in journal.loaded(environ)]


def _matches(store: Store, home: Home, spec: Spec) -> bool:
    receipts = store.receipts_of([home])
    return receipts[0].spec.matches(spec) if receipts else home.may_match(spec)


def _reorders_system(op: EnvOp) -> bool:
    """Whether ``op`` would put a folder such as /usr/bin ahead of the user's own."""
    return op.action == "prepend_path" and op.name.endswith("PATH") and is_system_path(op.value)


def _without_repeats(ops: Sequence[EnvOp]) -> list[EnvOp]:
    """Keep only the last of equal changes, since module systems treat repeats differently."""
    return list(dict.fromkeys(reversed(ops)))[::-1]
