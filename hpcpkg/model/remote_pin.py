"""The commit or checksum that a lockfile holds for a repository or an include."""

import re
from typing import NamedTuple

DIGEST_LENGTHS = {"git": 40, "file": 64}


def is_digest(kind: str, text: str) -> bool:
    """Whether ``text`` is a whole commit of a git repository, or the sha256 of a file."""
    return re.fullmatch(f"[0-9a-f]{{{DIGEST_LENGTHS[kind]}}}", text) is not None


class RemotePin(NamedTuple):
    """A git repository or a file that settings name by URL, and the content that was used."""

    kind: str  # "git" or "file"
    url: str  # with no credential
    ref: str  # what the settings ask for
    digest: str  # the commit or the sha256; empty for an optional include that was left out
    # With these, a repository of recipes can be listed again. An include has no name.
    name: str = ""
    paths: tuple[str, ...] = ()
    last: bool = False

    @property
    def key(self) -> tuple[str, str, str]:
        """The settings that this is a pin for."""
        return self.kind, self.url, self.ref
