"""Reads the hashes that `buildcache prune` leaves in a cache, from a keeplist or a lockfile."""

from __future__ import annotations

import re
from pathlib import Path

from hpcpkg.base import limits
from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.yaml_text import encoding_of
from hpcpkg.environment_files.lockfile import read_lockfile
from hpcpkg.environment_files.manifest import MANIFESTS
from hpcpkg.model.node import HASH_LENGTH, SHORT_HASH_LENGTH
from hpcpkg.workspace import Workspace

_HASH = re.compile(rf"/?([a-z2-7]{{{SHORT_HASH_LENGTH},{HASH_LENGTH}}})")
_HINT = "it has one hash on each line, as `hpcpkg find -H` prints them"


def read_keeplist(path: Path) -> set[str]:
    """The hashes in the file ``path``. Each may be cut short, and ``#`` begins a comment."""
    with open(path, "rb") as file:  # which may be a pipe
        data, hashes = file.read(limits.JSON_BYTES + 1), set()
    if len(data) > limits.JSON_BYTES:
        raise HpcpkgError(f"{path} is larger than {limits.JSON_BYTES // limits.MIB} MiB")
    text = data.decode(encoding_of(data), "replace")
    for number, line in enumerate(text.splitlines(), 1):
        if word := line.partition("#")[0].replace("\ufeff", "").strip():
            if not (found := _HASH.fullmatch(word)):
                raise HpcpkgError(f"{path}:{number}: {word!r:.60} is not a hash", hint=_HINT)
            hashes.add(found[1])
    if not hashes:
        raise HpcpkgError(f"{path} has no hash, so nothing would be kept", hint=_HINT)
    return hashes


def locked_hashes(workspace: Workspace, place: str) -> set[str]:
    """The hashes in the lockfile ``place``, or in that of the environment ``place``."""
    if Path(place).name in MANIFESTS:
        place = str(Path(place).absolute().parent)
    if Path(place).is_file():
        graph = read_lockfile(Path(place)).graph
    else:
        graph = workspace.in_environment(place).require_environment().graph
    if not graph.nodes:
        raise HpcpkgError(f"{place} locks no package, so nothing would be kept")
    return set(graph.nodes)
