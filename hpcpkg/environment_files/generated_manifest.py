"""Writes the manifest, or the part of one, that asks for what a lockfile has."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

from hpcpkg.config.context import escape_path
from hpcpkg.config.remotes import DEFAULT_BRANCH, is_url, ref_as_written
from hpcpkg.environment_files.lockfile import Lockfile
from hpcpkg.model.remote_pin import RemotePin


def manifest_for(lockfile: Lockfile) -> str:
    """The text of a manifest whose specs are the roots of ``lockfile``."""
    lines = ["hpcpkg:", "  specs:" if lockfile.roots else "  specs: []"]
    is_unified = True
    for group in dict.fromkeys(root.group for root in lockfile.roots):
        roots = [root for root in lockfile.roots if root.group == group]
        lines += [f"  - group: {json.dumps(group)}", "    specs:"] if group else []
        indent = "    " if group else "  "
        lines += [f"{indent}- {json.dumps(str(root.spec))}" for root in roots]
        graph = lockfile.below(roots)
        linked = graph.closure(graph.root_nodes, ("link", "run"))
        is_unified &= len({node.name for node in linked}) == len(linked)
    lines += [] if is_unified else ["  concretizer:", "    unify: false"]
    repos = repos_section(lockfile.remotes)
    lines += ["  repos:", *(f"  - {json.dumps(item)}" for item in repos)] if repos else []
    lines += ["  pip:"] if lockfile.pip.requirements else []
    lines += [f"  - {json.dumps(line)}" for line in lockfile.pip.requirements]
    trees = lockfile.working_trees
    lines += ["  develop:"] if trees else []
    lines += [
        f"    {name}: {{path: {json.dumps(escape_path(path))}}}" for name, path in trees.items()
    ]
    return "".join(f"{line}\n" for line in lines)


def repos_section(pins: Sequence[RemotePin]) -> list[dict[str, Any]]:
    """The items of ``repos`` that name the repositories among ``pins``."""
    items = []
    for pin in (pin for pin in pins if pin.name):
        is_remote = is_url(pin.url) and not pin.url.startswith("file:")
        item: dict[str, Any] = {} if pin.name == pin.url else {"name": pin.name}
        item["git"] = escape_path(pin.url) if is_remote else pin.url
        item.update([] if pin.ref == DEFAULT_BRANCH else [ref_as_written(pin.ref)])
        item.update({"paths": list(map(escape_path, pin.paths))} if pin.paths else {})
        items.append({**item, "last": "true"} if pin.last else item)
    return items
