"""Makes a view that holds Python a virtual environment."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from hpcpkg.base.files import write_atomically
from hpcpkg.base.modes import copy_mode
from hpcpkg.environments.trees.merging import Member
from hpcpkg.environments.venv.scripts import read_script
from hpcpkg.model.envops import EnvOp, apply_ops
from hpcpkg.model.graph import RUNTIME_TYPES, Graph, is_runtime
from hpcpkg.model.node import Node
from hpcpkg.model.receipt import Receipt
from hpcpkg.model.spec import Spec
from hpcpkg.store import Store
from hpcpkg.store.python_hook import without_python_path

# Python reads such files in the order of their names, and the user's own go first.
# share/python/sitecustomize.py knows a view by this one.
_PATH_FILE = "zz-hpcpkg.pth"
_ACTIVATE = """\
# Puts this view's commands on PATH. `hpcpkg env activate` also sets its packages' variables.
if [ -n "${{_OLD_VIRTUAL_PATH-}}" ]; then PATH=$_OLD_VIRTUAL_PATH; fi
deactivate() {{
    PATH=$_OLD_VIRTUAL_PATH
    unset VIRTUAL_ENV _OLD_VIRTUAL_PATH
    unset -f deactivate
}}
_OLD_VIRTUAL_PATH=$PATH
export VIRTUAL_ENV={root}
export PATH="$VIRTUAL_ENV/bin:$PATH"
"""
_ROOT_LINE = r"(?s)\n_OLD_VIRTUAL_PATH=\$PATH\nexport VIRTUAL_ENV=(.+)\nexport PATH="


class Venv(NamedTuple):
    """The virtual environment that a view is to be."""

    root: Path
    python: Path  # the interpreter behind it
    version: str
    series: str  # as in lib/python3.13
    users: tuple[str, ...]  # the hashes of the members that run on this interpreter
    other_folders: tuple[str, ...]  # modules that are not merged into its site-packages

    @property
    def site(self) -> str:
        """Its ``site-packages``, relative to the root."""
        return f"lib/python{self.series}/site-packages"

    @property
    def site64(self) -> str:
        """Where the Python of Red Hat or SUSE puts compiled packages. It links to ``site``."""
        return f"lib64/python{self.series}/site-packages"

    @property
    def own_folders(self) -> tuple[str, ...]:
        """The folders that it needs, none of which may be a package's link to elsewhere."""
        return "bin", self.site, os.path.dirname(self.site64)

    @property
    def own_files(self) -> set[str]:
        """The paths that no package may have: python-venv's name its own prefix."""
        scripts = ("activate", "activate.csh", "activate.fish", "Activate.ps1")
        return {"pyvenv.cfg", *(f"bin/{name}" for name in (*self.commands("python"), *scripts))}

    def commands(self, name: str) -> list[str]:
        """The names of ``python`` or ``pip``, with and without a version."""
        return [name, f"{name}3", f"{name}{self.series}"]


def venv_of(
    store: Store, root: Path, shown: Sequence[Member], roots: Sequence[str], exclude: Sequence[Spec]
) -> Venv | None:
    """The venv for a view of ``shown``, which has the externals too; None if it has no Python.

    The site's Python does not count where only a program that has no modules runs it.
    """
    pythons = _pythons_of([member.receipt for member in shown])
    wanted = (pythons[each.receipt.node.hash] for each in shown if _is_python(each.receipt, roots))
    node = next(filter(None, wanted), None)
    receipt = store.receipt(node) if node else None
    python = _interpreter(receipt) if receipt else None
    if not receipt or not python or any(map(receipt.spec.satisfies, exclude)):
        return None
    series = receipt.node.version.up_to(2).text
    series += "t" if receipt.node.variants.get("freethreading") is True else ""
    users = tuple(key for key, each in pythons.items() if each == node)
    venv = Venv(root, python, receipt.node.version.text, series, users, ())
    usable = [member for member in shown if pythons[member.receipt.node.hash] in (node, None)]
    return venv._replace(other_folders=tuple(_other_folders(store, venv, usable)))


def _is_python(receipt: Receipt, roots: Sequence[str]) -> bool:
    node = receipt.node
    if node.name == "python":
        return not node.external or node.hash in roots
    return node.name == "python-venv" or any(op.name == "PYTHONPATH" for op in receipt.environment)


def _pythons_of(receipts: Sequence[Receipt]) -> dict[str, Node | None]:
    """The Python that each package links or runs, by hash. Of several, its last dependency's."""
    found: dict[str, Node | None] = {}
    for node in Graph.joint_closure((receipt.graph for receipt in receipts), RUNTIME_TYPES):
        below = (found.get(e.hash) for e in reversed(node.dependencies) if is_runtime(e.types))
        found[node.hash] = node if node.name == "python" else next(filter(None, below), None)
    return {receipt.node.hash: found[receipt.node.hash] for receipt in receipts}


def _interpreter(receipt: Receipt) -> Path | None:
    series = receipt.node.version.up_to(2).text
    usual = (receipt.prefix / "bin" / name for name in (f"python{series}", "python3"))
    paths = [Path(receipt.offer.commands.get("python", "")), *usual]
    python = next(filter(Path.is_file, paths), None) if series.startswith("3.") else None
    # The site's Python may be a virtual environment itself, and they do not nest.
    return python.resolve() if python and (receipt.prefix / "pyvenv.cfg").exists() else python


def _other_folders(store: Store, venv: Venv, members: Sequence[Member]) -> Iterable[str]:
    """What loading ``members`` puts on PYTHONPATH, and the venv's ``site-packages`` lacks."""
    nodes = Graph.joint_closure((each.receipt.graph for each in reversed(members)), RUNTIME_TYPES)
    ops = [op for node in nodes for op in store.environment(node) or () if op.name == "PYTHONPATH"]
    places = {
        m.receipt.prefix: venv.root / m.folder for m in members if not m.receipt.node.external
    }
    for entry in filter(None, apply_ops({}, ops).get("PYTHONPATH", "").split(":")):
        path = Path(entry)
        if prefix := next((each for each in (path, *path.parents) if each in places), None):
            if not path.exists():
                continue
            path = places[prefix] / path.relative_to(prefix)
        if path not in (venv.root / venv.site, venv.root / venv.site64):
            yield str(path)


def write_venv(venv: Venv, tree: Path, members: Sequence[Member]) -> None:
    """Add the venv's own files to the merge of ``members``, and point their commands at it."""
    (tree / venv.site64).symlink_to(f"../../{venv.site}")
    for name in venv.commands("python"):
        (tree / "bin" / name).symlink_to(venv.python)
    settings = {
        "home": venv.python.parent,
        "include-system-site-packages": "false",
        "version": venv.version,
        "executable": venv.python,
    }
    lines = (f"import site; site.addsitedir({folder!a})\n" for folder in venv.other_folders)
    write_atomically(tree / "pyvenv.cfg", "".join(f"{k} = {v}\n" for k, v in settings.items()))
    write_atomically(tree / "bin/activate", _ACTIVATE.format(root=shlex.quote(str(venv.root))))
    write_atomically(tree / venv.site / _PATH_FILE, "".join(lines))
    for member in members:
        if member.receipt.node.hash in venv.users:
            _redirect_commands(venv, tree, member)


def _redirect_commands(venv: Venv, tree: Path, member: Member) -> None:
    """Replace a member's Python scripts by copies that the venv's interpreter runs."""
    prefix, python = member.receipt.prefix, venv.root / "bin/python"
    for original in (*prefix.glob("bin/*"), *prefix.glob("sbin/*")):
        placed = tree / member.folder / original.relative_to(prefix)
        script = None if placed.parent.is_symlink() else read_script(original)
        if script is None or script != read_script(placed):  # another package has the path
            continue
        real = original.resolve()
        # A script that lives elsewhere may import the modules beside it.
        is_in_place = real.parent == original.parent.resolve()
        text = script.started_by(python) if is_in_place else script.launcher(python, str(real))
        write_atomically(placed, text, mode=copy_mode(real, placed))


def venv_series(root: Path) -> str:
    """The series of Python for which the view at ``root`` is a venv; empty if it is none."""
    found = next(root.glob(f"lib/python*/site-packages/{_PATH_FILE}"), None)
    return re.sub("^python", "", found.parent.parent.name) if found else ""


def former_root(root: Path) -> Path | None:
    """The path by which the commands of a copied or moved venv still name it; else None."""
    with suppress(OSError, ValueError):
        if found := re.search(_ROOT_LINE, os.fsdecode((root / "bin/activate").read_bytes())):
            named = Path(*shlex.split(found[1]))
            return None if os.path.exists(named) and named.samefile(root) else named
    return None


def with_venv(root: Path, ops: Sequence[EnvOp]) -> list[EnvOp]:
    """The changes that use the view at ``root``, given those that load its packages.

    A venv finds their modules itself, and PYTHONPATH would hide what pip has installed there.
    """
    if not venv_series(root):
        return list(ops)
    return [
        *without_python_path(ops),
        EnvOp("unset", "PYTHONHOME"),
        EnvOp("set", "VIRTUAL_ENV", str(root)),
        EnvOp("prepend_path", "PATH", str(root / "bin")),
    ]
