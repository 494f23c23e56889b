"""The Python and the machine that a pip list is resolved for."""

from __future__ import annotations

import os
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from packaging.tags import Tag, compatible_tags, cpython_tags
from packaging.utils import parse_wheel_filename

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.fetch.python_index.uv import File
from hpcpkg.model.host import Platform, target_lineage

_UV_FAMILIES = ("x86_64", "aarch64")
_UV_GLIBC_MINORS = (17, 28, *range(31, 41))
_OLD_NAMES = {17: "manylinux2014", 12: "manylinux2010", 5: "manylinux1"}


class Target(NamedTuple):
    """What decides which wheels fit."""

    python: str  # its version
    family: str  # of CPUs
    glibc: int  # the N of glibc 2.N

    @classmethod
    def of(cls, python: str, platform: Platform) -> Target:
        """The target of that version of Python on ``platform``."""
        minor = (platform.libc or "2.17").split(".")[1]
        return cls(python, target_lineage(platform.target)[-1], int(minor))

    @property
    def uv_options(self) -> list[str]:
        """The options that make uv resolve for this target."""
        options = [f"--python-version={self.python}"]
        if self.family in _UV_FAMILIES:
            minor = max((each for each in _UV_GLIBC_MINORS if each <= self.glibc), default=17)
            return [*options, f"--python-platform={self.family}-manylinux_2_{minor}"]
        if self.family != os.uname().machine:
            hint = f"run this on a {self.family} node"
            raise HpcpkgError(f"uv cannot resolve for {self.family} from here", hint=hint)
        return options

    def best_file(self, files: Iterable[File]) -> File | None:
        """The wheel that pip would choose, or else the source archive."""
        ranks, best = _tag_ranks(self), {}
        for file in files:
            if not file.name.endswith(".whl"):
                best[file] = len(ranks)
            elif fitting := ranks.keys() & parse_wheel_filename(file.name)[3]:
                best[file] = min(ranks[tag] for tag in fitting)
        return min(best, key=best.__getitem__, default=None)


@cache
def _tag_ranks(target: Target) -> dict[Tag, int]:
    series = [int(part) for part in target.python.split(".")[:2]]
    minors = range(target.glibc, 4, -1)
    names = (name for minor in minors for name in (f"manylinux_2_{minor}", _OLD_NAMES.get(minor)))
    platforms = [f"{name}_{target.family}" for name in (*names, "linux") if name]
    abi = "cp{}{}".format(*series)
    tags = [*cpython_tags(series, [abi], platforms), *compatible_tags(series, abi, platforms)]
    return {tag: rank for rank, tag in enumerate(dict.fromkeys(tags))}
