"""What follows each package's install: its module files, its explicit mark and the hooks."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from hpcpkg.base.plugins import load_plugin, plugin_names
from hpcpkg.base.transfers import Transfer
from hpcpkg.model.node import Node
from hpcpkg.model.receipt import Receipt
from hpcpkg.modules.ledger import ModuleLedger
from hpcpkg.modules.refresh import enabled_trees
from hpcpkg.schedule.events import Event, Observer
from hpcpkg.schedule.plan import Plan
from hpcpkg.store.home import PULL
from hpcpkg.workspace import Workspace


class Recorder(Observer):
    """Finishes each installed package, keeps the outcomes, and forwards events to ``observer``."""

    def __init__(
        self,
        workspace: Workspace,
        explicit: Sequence[str],
        observer: Observer,
        writes_modules: bool = True,
    ) -> None:
        self.writes_modules = writes_modules
        self.workspace, self.explicit, self.observer = workspace, explicit, observer
        self.outcomes: list[Event] = []
        self.hooks: dict[str, Any] = {}
        self.pulls: dict[str, int] = {}  # the size of each archive, by its package's hash

    def planned(self, plan: Plan) -> None:
        names = plugin_names("hpcpkg.install_hooks") if plan.steps else []
        self.hooks = {name: load_plugin("hpcpkg.install_hooks", name) for name in names}
        self.pulls = {s.node.hash: s.binary.signed.entry.size for s in plan.steps if s.binary}
        self.observer.planned(plan)

    def happened(self, event: Event) -> None:
        if event.kind == "installed" and (receipt := self.publish(event.node)):
            self._run_hooks(receipt)
        self.relay(event)

    def relay(self, event: Event) -> None:
        """Keep and forward an event, without writing modules or running hooks."""
        if event.kind in ("installed", "failed", "skipped"):
            self.outcomes.append(event)
        node = event.node
        if (event.kind, event.text) == ("phase", "download") and node.hash in self.pulls:
            folder = self.workspace.store.home(node) / PULL
            event = event._replace(transfer=Transfer(node.label, self.pulls[node.hash], folder))
        self.observer.happened(event)

    def tick(self) -> None:
        self.observer.tick()

    def publish(self, node: Node) -> Receipt | None:
        """Write the module files of an installed node, and mark it if it was asked for."""
        store, receipt = self.workspace.store, self.workspace.store.receipt(node)
        try:
            if node.hash in self.explicit:
                store.mark_explicit(node)
            if self.explicit:  # a request has led back to it
                store.replacements.forget(node)
            if receipt and self.writes_modules:
                self._modules.update(receipt)
        except OSError as error:
            problem = f"{error.filename}: {error.strerror}"
            self.workspace.reporter.warn(f"{node.label} is installed, but cannot write {problem}")
        return receipt

    def finish(self, present: Sequence[Node]) -> None:
        """Publish the nodes that were already installed, and save the caches for later installs."""
        # An earlier installer may have been killed between a receipt and its module files.
        for node in present:
            self.publish(node)
        self._modules.save()
        self.workspace.store.reader.save_index()

    @cached_property
    def _modules(self) -> ModuleLedger:
        workspace, trees = self.workspace, enabled_trees(self.workspace)
        # An environment settles names when all is installed, and its former roots give theirs up.
        is_settled_later = workspace.environment and any(tree.depends_on_use for tree in trees)
        return ModuleLedger(workspace, trees, reports_clashes=not is_settled_later)

    def _run_hooks(self, receipt: Receipt) -> None:
        for name, hook in self.hooks.items():
            try:
                hook(receipt, self.workspace)
            except Exception as error:
                message = f"the install hook {name} failed on {receipt.node.label}: {error}"
                self.workspace.reporter.warn(message)
