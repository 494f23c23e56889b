"""Runs in an image's build stage, and collects the files for its final stage."""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from hpcpkg.base.files import write_atomically
from hpcpkg.environments.view_venv import with_venv
from hpcpkg.model.receipt import Receipt
from hpcpkg.model.spec import Spec
from hpcpkg.sbom.document import bill_of_materials
from hpcpkg.shell.code import op_code
from hpcpkg.shell.env_vars import env_vars_code
from hpcpkg.shell.loading import runtime_ops
from hpcpkg.store.needs import needed_hashes
from hpcpkg.workspace import Workspace


def export(workspace: Workspace, output: Path) -> None:
    """Fill ``output``. In the final stage it becomes the folder with the store and the view."""
    environment, store = workspace.require_environment(), workspace.store
    graph, prefix = environment.graph, store.root.parent
    receipts = {
        node.hash: store.one_matching(Spec(node.name, hash=node.hash))
        for node in map(graph.nodes.__getitem__, sorted(needed_hashes(graph)))
    }
    for home in (store.home(receipt.node) for receipt in receipts.values()):
        _copy_without_stubs(home, output / home.relative_to(prefix))
    _copy_without_stubs((prefix / "view").resolve(), output / "view")

    # What is loaded last goes first on the paths.
    ops = runtime_ops(store, (receipts[root] for root in reversed(graph.roots)))
    ops = with_venv(prefix / "view", ops)
    # In the final image, the folder with the lockfile stands for $env.
    manifest, context = environment.manifest, environment.context
    context = context._replace(environ={**context.environ, "env": str(prefix)})
    own = env_vars_code(manifest._replace(context=context).env_vars)
    write_atomically(output / "activate.sh", "".join(map(op_code, ops)) + own)
    write_atomically(output / "externals", "".join(_external_files(receipts.values())))
    shutil.copyfile(environment.lockfile_path, output / environment.lockfile_path.name)
    document = bill_of_materials(workspace, graph, "spdx")
    write_atomically(output / "sbom.spdx.json", json.dumps(document, indent=2))


def _copy_without_stubs(origin: Path, target: Path) -> None:
    """Copy a tree without CUDA's stubs, which could be loaded in place of the driver's library."""

    def stubs(folder: str, names: list[str]) -> list[str]:
        paths = (Path(folder, name) for name in names)
        suspects = (path for path in paths if path.name == "stubs" or path.is_symlink())
        return [path.name for path in suspects if _leads_to_stubs(path)]

    shutil.copytree(origin, target, symlinks=True, ignore=stubs, dirs_exist_ok=True)


def _leads_to_stubs(path: Path) -> bool:
    real = Path(os.path.realpath(path))
    # Python's type stubs have folders of that name too.
    return any(f.name == "stubs" and any(f.glob("lib*.so*")) for f in (real, real.parent))


def _external_files(receipts: Iterable[Receipt]) -> Iterable[str]:
    """A line for each of the externals' paths, which check.sh looks for in the final image."""
    for receipt in receipts:
        if receipt.node.external:
            # A library's unversioned name is only in its -dev package, which that image lacks.
            libraries = map(os.path.realpath, receipt.offer.libraries)
            command = receipt.offer.commands.get(receipt.node.name, "")
            paths = [str(receipt.prefix), *libraries, command]
            yield from (f"{receipt.node.name} {path}\n" for path in paths if os.path.exists(path))
