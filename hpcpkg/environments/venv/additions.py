"""Carries what the user did to a view's venv, with pip or uv, from one tree into the next.

The user's files are linked into the new tree before it is published, so each tree is whole. Of
each distribution, a tree has either the user's build or the graph's:

- One that the user replaced or removed stays so.
- One that the graph gains takes the place of the user's, which goes on a shelf in the tree. So do
  all that were installed for another series of Python. They return when the reason is gone.
"""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from hpcpkg.base import listings, ownership
from hpcpkg.base.files import write_atomically
from hpcpkg.environments.venv.distributions import Distribution, distribution_at, distributions_in
from hpcpkg.environments.trees.merging import Member, restrict_like
from hpcpkg.environments.venv.scripts import read_script
from hpcpkg.environments.view_venv import Venv, venv_series

SHELF = ".pip-set-aside"


class Additions:
    """The user's changes to the tree ``old``, and their place in a new tree of ``members``.

    ``theirs`` are the entries that hpcpkg did not write. With ``restore``, the graph's build of
    each distribution is used.
    """

    def __init__(
        self,
        old: Path,
        listing: listings.Listing,
        theirs: Mapping[str, os.DirEntry[str]],
        venv: Venv | None,
        members: Sequence[Member],
        restore: bool = False,
    ) -> None:
        self._old, self._listing, self._venv = old, listing, venv
        self._series, self._old_series = venv.series if venv else "", venv_series(old)
        self._theirs = theirs
        self._offered = {
            member.receipt.node.hash: distributions_in(member.receipt.prefix)
            for member in members
            if venv and member.receipt.node.hash in venv.users
        }
        self._graph = {each.name: each for found in self._offered.values() for each in found}
        self._live = list(self._installed())
        self._displaced = self._displaced_so_far()
        if restore:
            self._displaced = {pair for pair in self._displaced if pair[0] != self._series}
        self._places = self._choose_places()
        self._carried: dict[str, Any] = {}
        self.added: set[str] = set()  # the user's paths in the new tree

    def _installed(self) -> Iterator[Distribution]:
        """The distributions that the user has installed, without those on the shelf."""
        # A folder of metadata may have the name of the graph's, and other files in it.
        paths = {*self._theirs, *map(os.path.dirname, self._theirs)}
        for path in sorted(path for path in paths if path.endswith("-info")):
            found = distribution_at(self._old, path)
            is_theirs = path in self._theirs or f"{path}/RECORD" in self._theirs
            if found and is_theirs and path.startswith(("lib/", "lib64/")):
                yield found

    def _displaced_so_far(self) -> set[tuple[str, str]]:
        """The series and name of each of the graph's distributions that the user took away."""
        displaced = {(series, name) for series, name in self._listing.displaced}
        installed = {(each.series, each.name) for each in self._live}
        for path in self._listing.files.paths_in("/site-packages"):
            if given := distribution_at(self._old, path):
                pair = given.series, given.name
                # If all of site-packages is missing, that is damage and not pip's doing.
                is_removed = not os.path.lexists(self._old / path)
                if pair in installed or (is_removed and (self._old / path).parent.is_dir()):
                    displaced.add(pair)
        return displaced

    def _uses_the_graphs(self, name: str) -> bool:
        return name in self._graph and (self._series, name) not in self._displaced

    def _choose_places(self) -> dict[Distribution, str]:
        """The folder in the new tree of each of the user's distributions; empty for the venv."""
        slots = sorted((self._old / SHELF).glob("*"), key=lambda slot: -slot.lstat().st_mtime)
        shelved = [found for slot in slots for found in distributions_in(slot)]
        places, taken = {}, set()
        for each in (*self._live, *shelved):
            is_usable = each.series == self._series and not self._uses_the_graphs(each.name)
            # To uninstall the graph's build is not to ask for one of the user's that it replaced.
            is_unwanted = each in shelved and each.name in self._graph
            is_unwanted = is_unwanted and self._old_series == self._series
            if is_usable and not is_unwanted and each.name not in taken:
                places[each] = ""
                taken.add(each.name)
            else:
                places[each] = f"{SHELF}/python{each.series}-{each.name}-{each.version}"
        return places

    def has(self, name: str) -> bool:
        """Whether the new venv gets a distribution, from the graph or from the user."""
        theirs = (each.name for each, place in self._places.items() if not place)
        return self._uses_the_graphs(name) or name in theirs

    def hidden_files(self, member: Member) -> set[str]:
        """The paths in a member's prefix that belong to what the user has replaced or removed."""
        offered = self._offered.get(member.receipt.node.hash, [])
        gone = [each for each in offered if not self._uses_the_graphs(each.name)]
        if not gone:
            return set()
        hidden = {path for each in gone for path in each.files()}
        staying = {path for each in offered if each not in gone for path in each.files()}
        # Whole folders too: they hold unrecorded files, and even an empty one can be imported.
        sites = {os.path.dirname(each.metadata) for each in gone}
        hidden |= {
            f for f in _folders_of(hidden) if any(f"{f}/".startswith(f"{s}/") for s in sites)
        }
        return hidden - staying - _folders_of(staying)

    def carry_into(self, tree: Path, root: Path, warn: Callable[[str], None]) -> dict[str, Any]:
        """Add the user's files to the new ``tree``, and return the fields for its listing."""
        if not (self._venv or self._places or self._displaced):
            return {}
        for each, place in self._places.items():
            below = "" if each.top == self._old else str(each.top.relative_to(self._old))
            for path in sorted(each.files()):
                name = os.path.join(below, path)
                if name in self._theirs or ownership.is_bytecode(name):
                    self._carry(name, tree, os.path.join(place, path), root, replace=True)
        others = [name for name in sorted(self._theirs) if name not in self._carried]
        files = (name for name in others if not self._theirs[name].is_dir(follow_symlinks=False))
        kept = [name for name in files if self._carry(name, tree, name, root)]
        # uv leaves its lock in a venv.
        if unexpected := [n for n in kept if "/site-packages/" not in n and n != ".lock"]:
            warn(ownership.kept_message(unexpected, root))
        return {
            "root": str(root),
            "displaced": sorted(self._displaced),
            "source": self._old.name,
            "carried": {**dict.fromkeys(_folders_of(self._carried)), **self._carried},
        }

    def _carry(self, name: str, tree: Path, path: str, root: Path, replace: bool = False) -> bool:
        """Put the old tree's ``name`` at ``path`` in the new one, and return whether it is there.

        With ``replace`` it takes the place of a file of the graph, as it did when pip wrote it.
        """
        origin = self._old / name
        if not origin.is_symlink() and not origin.is_file():
            return False
        if self._venv and path.startswith(f"{self._venv.site64}/"):
            path = self._venv.site + path.removeprefix(self._venv.site64)
        if not self._make_parents(tree, path, origin):
            return False
        stamp, target = listings.listed_value(origin), tree / path
        if path not in self.added:  # distributions of one namespace share files
            if replace:
                ownership.remove_if(target, lambda file: file.is_symlink() or file.is_file())
            if os.path.lexists(target):
                return False
            self._link(origin, target, root)
        self.added.add(path)
        self._carried[name] = stamp
        return True

    def _make_parents(self, tree: Path, path: str, origin: Path) -> bool:
        """Create the folders of ``path``, as private as those of ``origin``, unless in the way."""
        folder = os.path.dirname(path)
        if not folder or folder in self.added:
            return True
        if not self._make_parents(tree, folder, origin.parent):
            return False
        if not os.path.lexists(tree / folder):
            (tree / folder).mkdir()
            self.added.add(folder)
        elif (tree / folder).is_symlink() or not (tree / folder).is_dir():
            return False
        if self._old in origin.parent.parents:
            restrict_like(str(origin.parent), str(tree / folder))
        return True

    def _link(self, origin: Path, target: Path, root: Path) -> None:
        if origin.is_symlink():
            target.symlink_to(os.readlink(origin))
            return
        script = read_script(origin) if origin.parent.name == "bin" else None
        former = {Path(self._listing.root or root), self._old.resolve()} - {root}
        if script and Path(script.interpreter).parent.parent in former:  # the view has moved
            text = script.started_by(root / "bin/python")
            write_atomically(target, text, mode=origin.stat().st_mode & 0o777)
            return
        try:
            os.link(origin, target)
        except OSError:  # AFS and BeeGFS link only within a folder
            shutil.copy2(origin, target)

    def reports(self, root: Path) -> Iterator[str]:
        """What the user should know of the new tree."""
        theirs = {each.name: each.label for each, place in self._places.items() if not place}
        if differences := [
            f"{theirs[name]} replaces {given.version}" if name in theirs else f"{name} is removed"
            for name, given in sorted(self._graph.items())
            if not self._uses_the_graphs(name)
        ]:
            yield (
                f"pip has changed locked packages: {', '.join(differences)}; "
                "`hpcpkg env view regenerate --restore` puts them back"
            )
        aside = [each for each in self._live if self._places[each]]
        if same := [each.label for each in aside if each.series == self._series]:
            yield (
                f"the locked packages take the place of {', '.join(same)}, which pip installed; "
                f"those are kept in {root / SHELF}"
            )
        if other := [each.label for each in aside if each.series != self._series]:
            yield (
                f"what pip installed for another Python is kept in {root / SHELF}, and returns "
                f"with that Python; to have it now, run `pip install {' '.join(other)}`"
            )


def _folders_of(paths: Collection[str]) -> set[str]:
    """Every folder above one of the relative ``paths``."""
    folders: set[str] = set()
    for path in paths:
        while (path := os.path.dirname(path)) and path not in folders:
            folders.add(path)
    return folders
