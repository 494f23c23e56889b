"""Removes items from a manifest's specs as they are written, since they may not be specs at all."""

from __future__ import annotations

from collections.abc import Sequence

from hpcpkg.config.edit import Document
from hpcpkg.environment_files.environment import Environment
from hpcpkg.environments.editing import edit_manifest


def remove_as_written(environment: Environment, texts: Sequence[str]) -> bool:
    """Remove ``texts`` if each is an item of ``specs``, and return whether they were."""
    own = str(environment.manifest_path)
    written = [
        each.value for each in environment.manifest.items("specs") if each.origin.file == own
    ]
    if not all(text in written for text in texts):
        return False

    def change(keys: Document) -> None:
        if not isinstance(keys["specs"], list):
            keys["specs"] = []
        items = keys["specs"]
        for position in reversed(range(len(items))):
            if items[position] in texts:
                del items[position]
        if not items and hasattr(items, "fa"):
            items.fa.set_flow_style()

    edit_manifest(environment, change)
    return True
