"""Hand-made installs, so that tests of using packages need no build."""

from hpcpkg.model.envops import EnvOp
from hpcpkg.model.graph import Graph
from hpcpkg.model.receipt import Receipt
from support.graphs import make_node

HASH = "abcdefghijklmnopqrstuvwxyz234567"  # well formed, and of no install


def put(store, name, version="1.0", on=(), ops=(), explicit=False, **fields):
    """Install a package, with a program of its name, that depends on the receipts ``on``."""
    node = make_node(name, version, [receipt.node for receipt in on], **fields)
    below = Graph.union(receipt.graph for receipt in on)
    prefix = store.prefix_for(node)
    if not node.external:
        (prefix / "bin").mkdir(parents=True)
        (prefix / "bin" / name).write_text(f"#!/bin/sh\necho {name} {version}\n")
        (prefix / "bin" / name).chmod(0o755)
    environment = (EnvOp("prepend_path", "PATH", str(prefix / "bin")), *ops)
    receipt = Receipt(Graph((node.hash,), {**below.nodes, node.hash: node}), prefix, environment)
    store.commit(receipt)
    if explicit:
        store.mark_explicit(node)
    return receipt


def receipt_file(store, receipt):
    return store.home(receipt.node) / ".hpcpkg" / "receipt.json"


def names(receipts):
    return [receipt.node.name for receipt in receipts]


def store_files(site):
    """Every path in the store, except its locks and pins."""
    store = site.workspace().store.root
    return sorted(p for p in store.rglob("*") if p.relative_to(store).parts[0] != ".hpcpkg")


def prefix_of(site, name):
    (receipt,) = site.workspace().store.named(name)
    return receipt.prefix


def put_dense_graph(store, count):
    """Install p0, p1 and so on, each of which needs the ten before it."""
    receipts = []
    for number in range(count):
        receipts.append(put(store, f"p{number}", on=receipts[-10:]))
    return receipts
