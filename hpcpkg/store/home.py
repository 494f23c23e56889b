"""The folder of one package in a store: ``NAME/VERSION-HASH``."""

from __future__ import annotations

import os
from pathlib import Path
from typing import NamedTuple

from hpcpkg.model.node import SHORT_HASH_LENGTH, Node
from hpcpkg.model.receipt import METADATA_DIR
from hpcpkg.model.spec import Spec
from hpcpkg.model.version import Version

RECEIPT = f"{METADATA_DIR}/receipt.json"
MANIFEST = f"{METADATA_DIR}/manifest.json"
EXPLICIT = f"{METADATA_DIR}/explicit"
ORIGINS = f"{METADATA_DIR}/origins.json"
LOG = f"{METADATA_DIR}/build.log"
# The credentials that an external's modules set, which its receipt leaves out.
CREDENTIALS = f"{METADATA_DIR}/credentials.json"
# The graph of a build that has begun. It goes when the receipt is written.
ATTEMPT = f"{METADATA_DIR}/attempt.json"
# Names the build tree that is filling the prefix. Each node of a cluster may have its own.
CLAIM = f"{METADATA_DIR}/claim"
# The receipt of a package that is being rebuilt. It outlasts a kill, so the rebuild can go on.
SET_ASIDE = f"{METADATA_DIR}/receipt.repairing"
# One of these records is written before anything else is put in a prefix, and stays.
_PROOFS = {
    "receipt.json",
    "receipt.repairing",
    "manifest.json",
    "attempt.json",
    "build.log",
    "pull",
}


def is_made_by_hpcpkg(folder: Path) -> bool:
    """Whether a folder that is named as a home is one: it has hpcpkg's records, or nothing else.

    Spack names its prefixes in the same way. A folder that cannot be read counts as a home.
    """
    try:
        entries = set(os.listdir(folder)) - {METADATA_DIR}
        return not entries or not _PROOFS.isdisjoint(os.listdir(folder / METADATA_DIR))
    except OSError as error:
        return isinstance(error, PermissionError)


class Home(NamedTuple):
    """What a folder's path tells of a package, whether or not it has a receipt."""

    name: str
    version: str
    hash: str

    @classmethod
    def of(cls, node: Node) -> Home:
        """The home of ``node``."""
        return cls(node.name, node.version.text, node.hash)

    @property
    def label(self) -> str:
        """As ``Node.label``."""
        return f"{self.name}@{self.version}/{self.hash[:SHORT_HASH_LENGTH]}"

    def under(self, root: Path) -> Path:
        """The folder, in the store at ``root``."""
        return root / f"{self.name}/{self.version}-{self.hash}"

    def may_match(self, spec: Spec) -> bool:
        """Whether the name, version and hash are as ``spec`` asks."""
        return (
            spec.name in ("", self.name)
            and self.hash.startswith(spec.hash)
            and (spec.versions.is_any or Version(self.version) in spec.versions)
        )
