"""An install hook."""

from hpcpkg.api import Receipt, Workspace


def write_ledger(receipt: Receipt, workspace: Workspace) -> None:
    """Add a line for each installed package to ledger.txt in the root."""
    with open(workspace.root / "ledger.txt", "a", encoding="utf-8") as ledger:
        print(receipt.node.label, receipt.prefix, file=ledger)
