"""Makes roots with large graphs of toy packages, and installs them without building."""

import hashlib
import json
import shutil
import subprocess
from pathlib import Path

from hpcpkg.model.envops import EnvOp
from hpcpkg.model.graph import Graph
from hpcpkg.model.receipt import Receipt
from hpcpkg.store import Store
from hpcpkg.store.home import MANIFEST, RECEIPT
from hpcpkg.store.manifest import Manifest
from hpcpkg.store.receipts import receipt_fields
from measuring import HPCPKG, measure

RECIPE = """\
from hpcpkg.package import Package, depends_on, version


class Toy(Package):
    version("1.0", url={url!r}, sha256={sha256!r})
    depends_on("c", type="build")
    for name in {needs!r}:
        depends_on(name)

    def install(self, ctx):
        ctx.copy("lib/libone.so", "lib/lib{name}.so")
"""


def make_root(folder: Path, count: int, needed: int) -> Path:
    """A root with the recipes toy0, toy1 and so on. Each needs the ``needed`` before it."""
    (folder / "source/lib").mkdir(parents=True)
    compile_library = ["cc", "-shared", "-xc", "-", "-o", folder / "source/lib/libone.so"]
    subprocess.run(compile_library, input=b"int one = 1;", check=True)
    archive = Path(shutil.make_archive(folder / "toy", "gztar", folder, "source"))
    source = {"url": archive.as_uri(), "sha256": hashlib.sha256(archive.read_bytes()).hexdigest()}
    for number in range(count):
        path = folder / f"repo/packages/toy{number}/package.py"
        path.parent.mkdir(parents=True)
        needs = [f"toy{each}" for each in range(max(0, number - needed), number)]
        path.write_text(RECIPE.format(name=f"toy{number}", needs=needs, **source))
    (folder / "repo/repo.yaml").write_text("repo: {namespace: toys}\n")
    measure([*HPCPKG, "repo", "add", folder / "repo"], folder / "root")
    measure([*HPCPKG, "install", "toy0"], folder / "root")  # which finds and records the compiler
    return folder / "root"


def make_environment(folder: Path, specs: list[str]) -> Path:
    folder.mkdir(exist_ok=True)
    (folder / "hpcpkg.yaml").write_text(f"hpcpkg:\n  specs: {json.dumps(specs)}\n")
    return folder


def fill_store(root: Path, environment: Path, files: int = 0) -> None:
    """Lock ``environment``, and give each package a whole receipt and ``files`` files."""
    measure([*HPCPKG, "-e", environment, "concretize"], root)
    graph = Graph.from_json(json.loads((environment / "hpcpkg.lock").read_text())["graph"])
    store = Store(root / "store")
    # Encoding each node once for all receipts saves minutes.
    texts = {key: _compact(node.to_json()) for key, node in graph.nodes.items()}
    for node in (node for node in graph.in_order() if not store.receipt(node)):
        prefix = store.home(node)
        store.make_home(node)
        _add_files(prefix, node.name, files)
        Manifest({}, []).write(prefix / MANIFEST)
        ops = (EnvOp("prepend_path", "CMAKE_PREFIX_PATH", str(prefix)),)
        fields = receipt_fields(Receipt(graph, prefix, ops, installed_at=4e9))
        empty = _compact({**fields, "graph": {"format": 1, "roots": [node.hash], "nodes": []}})
        nodes = ",".join(texts[each.hash] for each in reversed(graph.closure([node])))
        (prefix / RECEIPT).write_text(empty.replace('"nodes":[]', f'"nodes":[{nodes}]') + "\n")


def _add_files(prefix: Path, name: str, count: int) -> None:
    """Put a file in each of two folders that packages share, and the rest in 20s in its own."""
    own = [f"include/{name}/{number // 20}/{number}.h" for number in range(count - 2)]
    for path in [f"lib/lib{name}.so", f"bin/{name}", *own][:count]:
        (prefix / path).parent.mkdir(parents=True, exist_ok=True)
        (prefix / path).touch()


def _compact(data) -> str:
    return json.dumps(data, separators=(",", ":"))
