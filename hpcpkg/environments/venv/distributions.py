"""Finds the Python distributions in a prefix or a view, and the files of each."""

from __future__ import annotations

import csv
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

# The path of a distribution's metadata: the series of Python, the name and the version.
_METADATA = re.compile(
    r"(?:.*/)?lib(?:64)?/python([^/]+)/site-packages/(\w[\w.]*)(?:-([^-/]+)[^/]*)?"
    r"\.(?:dist|egg)-info"
)


class Distribution(NamedTuple):
    """An installed distribution."""

    name: str  # normalised
    version: str
    series: str  # of the Python that it is installed for
    top: Path  # a prefix, or a tree of a view
    metadata: str  # relative to ``top``

    @property
    def label(self) -> str:
        """Its name and version, as pip takes them."""
        return f"{self.name}=={self.version}" if self.version else self.name

    def files(self) -> set[str]:
        """The paths below ``top`` that it recorded, with their bytecode. Some may be missing."""
        folder, site = self.top / self.metadata, os.path.dirname(self.metadata)
        paths = [self.metadata, *(str(each.relative_to(self.top)) for each in folder.rglob("*"))]
        for name, base in (("RECORD", site), ("installed-files.txt", self.metadata)):
            with suppress(OSError, csv.Error):
                lines = os.fsdecode((folder / name).read_bytes()).splitlines()
                rows = csv.reader(lines) if name == "RECORD" else ([line] for line in lines)
                paths += (os.path.normpath(os.path.join(base, row[0])) for row in rows if row)
        tag = f"cpython-{self.series.replace('.', '').rstrip('t')}"
        modules = [os.path.split(path[:-3]) for path in paths if path.endswith(".py")]
        paths += (f"{parent}/__pycache__/{stem}.{tag}.pyc" for parent, stem in modules)
        return {path for path in paths if not path.startswith(("/", "../"))}


def distribution_at(top: Path, path: str) -> Distribution | None:
    """The distribution whose metadata is at ``path`` below ``top``, to judge by its name."""
    found = _METADATA.fullmatch(path) if path.endswith("-info") else None
    if found is None:
        return None
    return Distribution(
        re.sub(r"[_.]+", "-", found[2]).lower(), found[3] or "", found[1], top, path
    )


def distributions_in(top: Path) -> list[Distribution]:
    """The distributions in the ``site-packages`` folders of a prefix."""
    paths = sorted(top.glob("lib*/python*/site-packages/*-info"))
    real = (path for path in paths if not path.parents[2].is_symlink())  # as lib64 may be
    return list(filter(None, (distribution_at(top, str(path.relative_to(top))) for path in real)))


def distributions_in_view(top: Path) -> list[Distribution]:
    """The distributions in a view's venv, each once: its ``lib64`` leads to the same ones."""
    return [each for each in distributions_in(top) if each.metadata.startswith("lib/")]
