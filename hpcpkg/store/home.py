"""A package's home: its folder in a store, and the records in it.

The folder is ``NAME/VERSION-HASH``, unless a projection placed it elsewhere. Then a link of that
name in ``LINKS`` leads to it, and a marker in it names the package. Neither counts alone.
"""

from __future__ import annotations

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from hpcpkg.base.locations import METADATA_DIR
from hpcpkg.model.node import HASH_LENGTH, SHORT_HASH_LENGTH, Node
from hpcpkg.model.spec import Spec
from hpcpkg.model.version import Version

RECEIPT = f"{METADATA_DIR}/receipt.json"
MANIFEST = f"{METADATA_DIR}/manifest.json"
EXPLICIT = f"{METADATA_DIR}/explicit"
# Left by `mark --implicit`, so that being the root of an environment does not count either.
IMPLICIT = f"{METADATA_DIR}/implicit"
ORIGINS = f"{METADATA_DIR}/origins.json"
LOG = f"{METADATA_DIR}/build.log"
# Where a package from a binary cache is downloaded and unpacked.
PULL = f"{METADATA_DIR}/pull"
# The credentials that an external's modules set, which its receipt leaves out.
CREDENTIALS = f"{METADATA_DIR}/credentials.json"
# The graph of a build that has begun. It is removed when the receipt is written.
ATTEMPT = f"{METADATA_DIR}/attempt.json"
# Names the build tree that is filling the prefix. Each node of a cluster may have its own.
CLAIM = f"{METADATA_DIR}/claim"
# The receipt of a package that is being rebuilt. It survives a kill, so the rebuild can resume.
PREVIOUS_RECEIPT = f"{METADATA_DIR}/receipt.repairing"
# The folder of the marker, in a prefix that a projection placed. The number is the format's.
PLACED = f"{METADATA_DIR}/placed-1"
# In a store: the links to those prefixes.
LINKS = f"{METADATA_DIR}/prefixes-1"
HOME_NAME = re.compile(rf"([A-Za-z0-9][\w.-]*)-([a-z2-7]{{{HASH_LENGTH}}})", re.ASCII)
# hpcpkg writes one of these before anything else in a prefix, so they identify its prefixes.
_FIRST_RECORDS = {
    "receipt.json",
    "receipt.repairing",
    "manifest.json",
    "attempt.json",
    "build.log",
    "pull",
    "placed-1",
}


def is_made_by_hpcpkg(folder: Path) -> bool:
    """Whether a folder with a home's name is hpcpkg's: it has hpcpkg's records, or is empty.

    Spack names its prefixes in the same way. A folder that cannot be read counts as a home.
    """
    try:
        entries = set(os.listdir(folder)) - {METADATA_DIR}
        return not entries or not _FIRST_RECORDS.isdisjoint(os.listdir(folder / METADATA_DIR))
    except OSError as error:
        return isinstance(error, PermissionError)


class Home(NamedTuple):
    """A package's name, version and hash, as its folder shows them with or without a receipt."""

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
        return Path(self.path_in(root))

    def path_in(self, root: Path) -> str:
        """As ``under``, as text."""
        if self.is_placed_in(root):
            link = self.link_in(root)
            with suppress(FileNotFoundError):  # it is being removed
                return os.path.normpath(f"{os.path.dirname(link)}/{os.readlink(link)}")
        return f"{root}/{self.name}/{self.version}-{self.hash}"

    @property
    def marker(self) -> str:
        """The name of the file in ``PLACED``."""
        return f"{self.name}@{self.version}-{self.hash}"

    def link_in(self, root: Path) -> str:
        """Where the store at ``root`` has the link to the folder, if a projection placed it."""
        return f"{root}/{LINKS}/{self.name}/{self.version}-{self.hash}"

    def is_placed_in(self, root: Path) -> bool:
        """Whether the link leads to this package's folder, or to one that this user cannot read."""
        try:
            os.stat(f"{self.link_in(root)}/{PLACED}/{self.marker}")
        except PermissionError:
            return os.path.islink(self.link_in(root))
        except OSError:
            return False
        return True

    def may_match(self, spec: Spec) -> bool:
        """Whether the name, version and hash match ``spec``."""
        return (
            spec.name in ("", self.name)
            and self.hash.startswith(spec.hash)
            and (spec.versions.is_any or Version(self.version) in spec.versions)
        )


def occupant_of(folder: Path | str) -> Home | None:
    """The package that a projection placed in ``folder``, if any."""
    with suppress(OSError):
        for marker in os.listdir(f"{folder}/{PLACED}"):
            name, _, rest = marker.partition("@")
            if match := HOME_NAME.fullmatch(rest):
                return Home(name, match[1], match[2])
    return None
