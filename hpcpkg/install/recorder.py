"""What follows each package's install: its module files, its explicit mark and the hooks."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from hpcpkg.base.plugins import load_plugin, plugin_names
from hpcpkg.model.node import Node
from hpcpkg.model.receipt import Receipt
from hpcpkg.modules.refresh import write_modules
from hpcpkg.schedule.events import Event, Observer
from hpcpkg.schedule.plan import Plan
from hpcpkg.workspace import Workspace


class Recorder(Observer):
    """Finishes each installed package, keeps the outcomes, and forwards events to ``observer``."""

    def __init__(self, workspace: Workspace, explicit: Sequence[str], observer: Observer) -> None:
        self.workspace, self.explicit, self.observer = workspace, explicit, observer
        self.outcomes: list[Event] = []
        self.hooks: dict[str, Any] = {}

    def planned(self, plan: Plan) -> None:
        names = plugin_names("hpcpkg.install_hooks") if plan.steps else []
        self.hooks = {name: load_plugin("hpcpkg.install_hooks", name) for name in names}
        self.observer.planned(plan)

    def happened(self, event: Event) -> None:
        if event.kind == "installed" and (receipt := self.publish(event.node)):
            self._run_hooks(receipt)
        self.relay(event)

    def relay(self, event: Event) -> None:
        """Keep and forward an event, without writing modules or running hooks."""
        if event.kind in ("installed", "failed", "skipped"):
            self.outcomes.append(event)
        self.observer.happened(event)

    def tick(self) -> None:
        self.observer.tick()

    def publish(self, node: Node) -> Receipt | None:
        """Write the module files of an installed node, and mark it if it was asked for."""
        store, receipt = self.workspace.store, self.workspace.store.receipt(node)
        try:
            if node.hash in self.explicit:
                store.mark_explicit(node)
            if receipt:
                write_modules(self.workspace, receipt)
        except OSError as error:
            problem = f"{error.filename}: {error.strerror}"
            self.workspace.reporter.warn(f"{node.label} is installed, but cannot write {problem}")
        return receipt

    def _run_hooks(self, receipt: Receipt) -> None:
        for name, hook in self.hooks.items():
            try:
                hook(receipt, self.workspace)
            except Exception as error:
                message = f"the install hook {name} failed on {receipt.node.label}: {error}"
                self.workspace.reporter.warn(message)
