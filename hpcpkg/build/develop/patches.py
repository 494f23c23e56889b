"""Applies a build's patches to a working tree, and reverts those of earlier builds."""

from __future__ import annotations

import difflib
import io
import json
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from hpcpkg.base.files import write_atomically
from hpcpkg.base.ownership import remove_if, scratch_folder
from hpcpkg.base.programs import run_briefly
from hpcpkg.base.records import read_record
from hpcpkg.build.develop.changes import PATCH_COPIES, PATCH_NAMES, snapshot_for
from hpcpkg.build.job import BuildJob
from hpcpkg.build.source_tree import apply_patch, patches_of
from hpcpkg.recipe.context import Context, RecipeError
from hpcpkg.recipe.info import PatchDecl
from hpcpkg.recipe.package import Package

APPLIED_FORMAT = 1
_MARKER = ".hpcpkg-patched"  # lists the files that the recipe's patch() method has edited
_PATCH_METHOD = "the recipe's patch()"
_LARGEST_TEXT = 4 * 2**20
_NO_BACKUP = "--no-backup-if-mismatch"


class AppliedPatch(NamedTuple):
    """A copy of an applied patch, so that it can be reverted even if its file is removed."""

    name: str
    text: str
    level: int = 1
    working_dir: str = "."
    reverse: bool = False


class TreePatches:
    """The edits that hpcpkg makes in one working tree."""

    def __init__(self, job: BuildJob, ctx: Context, warn: Callable[[str], None]) -> None:
        self._job, self._ctx, self._warn = job, ctx, warn
        self._record, self._marker = ctx.source / PATCH_NAMES, ctx.source / _MARKER
        names = self._record.read_text(errors="replace") if self._record.exists() else ""
        self._known = names.split()
        self._applied = read_applied(ctx.source / PATCH_COPIES)

    def update(self, package: Package) -> None:
        """Revert the edits that were made for another build, and make this build's."""
        wanted = list(patches_of(self._job))
        keys = {self._job.node.hash, *(patch.sha256 for patch, _ in wanted)}
        for key in [each for each in reversed(self._applied) if each not in keys]:
            self._revert(key)
        for patch, path in wanted:
            self._apply(patch, path)
        if self._marker.exists():
            self._check_marker()
        elif type(package).patch is not Package.patch:
            self._run_patch_method(package)

    def _apply(self, patch: PatchDecl, path: Path) -> None:
        ctx, name = self._ctx, path.name
        if _would_apply(ctx, _reversed(patch), path):
            pass  # the tree has it already
        elif _would_apply(ctx, patch, path):
            apply_patch(ctx, patch, path, _NO_BACKUP)
            text = os.fsdecode(path.read_bytes())
            how = (patch.level, patch.working_dir, patch.reverse)
            self._applied[patch.sha256] = AppliedPatch(name, text, *how)
        elif name in self._known:
            self._warn(f"the lines that {name} patched in {ctx.source} have been edited since")
        else:
            raise RecipeError(
                f"{name} does not fit {ctx.source}, and would be missing from the build",
                details=[f"it is declared at {patch.origin}"],
                hint=f"make the change of {path} by hand, and add its name to {self._record}",
            )
        if name not in self._known:
            self._known.append(name)
        self._save()

    def _revert(self, key: str) -> None:
        """Revert a patch, unless the user has done so already or has added its change to git."""
        name, text, level, folder, reverse = self._applied.pop(key)
        ctx, patch = self._ctx, PatchDecl(key, level=level, working_dir=folder, reverse=reverse)
        write_atomically(path := self._job.stage / "reverted.patch", os.fsencode(text))
        is_in_git = self._is_in_git(patch, path)
        if text and not is_in_git:
            if _would_apply(ctx, _reversed(patch), path):
                apply_patch(ctx, _reversed(patch), path, _NO_BACKUP)
                if name != _PATCH_METHOD:
                    self._warn(f"{name} is not for this build, and is reverted in {ctx.source}")
            elif not _would_apply(ctx, patch, path):
                cause = f"{name} was for another build, and its lines have been edited since"
                hint = f"undo its change in {ctx.source} by hand, and remove {PATCH_COPIES} there"
                raise RecipeError(cause, hint=hint)
        if name == _PATCH_METHOD and is_in_git:
            write_atomically(self._marker, "")
        elif name == _PATCH_METHOD:
            remove_if(self._marker, os.path.isfile)
        self._known = [each for each in self._known if each != name]
        self._save()

    def _is_in_git(self, patch: PatchDecl, path: Path) -> bool:
        git = ["git", "-C", str(self._ctx.source / patch.working_dir), "apply", "--cached"]

        def applies(reverse: bool) -> bool:
            options = ["--check", f"-p{patch.level}", *(["--reverse"] if reverse else [])]
            return run_briefly([*git, *options, str(path)], self._job.user_environ).status == 0

        return applies(not patch.reverse) and not applies(patch.reverse)

    def _run_patch_method(self, package: Package) -> None:
        """Call the recipe's ``patch``, and record its edits as a patch."""
        ctx, key, before = self._ctx, self._job.node.hash, snapshot_for(self._job)
        is_first = key not in self._applied  # later calls mostly edit nothing, and a copy is slow
        with scratch_folder(self._job.stage / "unpatched") as originals:
            for name in (n for n in before if is_first and before[n][0] <= _LARGEST_TEXT):
                (originals / name).parent.mkdir(parents=True, exist_ok=True)
                with suppress(OSError):
                    shutil.copyfile(ctx.source / name, originals / name)
            package.patch(ctx)
            after = snapshot_for(self._job)
            edited = sorted(n for n in {*before, *after} if before.get(n) != after.get(n))
            has_originals = all(n not in before or (originals / n).exists() for n in edited)
            text = _make_diff(originals, ctx.source, edited) if has_originals else ""
        if has_originals:  # otherwise only the marker remains, and stops builds of other hashes
            self._applied[key] = AppliedPatch(_PATCH_METHOD, text)
        else:
            self._applied.pop(key, None)
        self._save()
        if edited:
            ctx.write(self._marker, "\n".join([f"For {key}", *edited, ""]))

    def _check_marker(self) -> None:
        heading, *edited = self._marker.read_text(errors="replace").split("\n")
        if heading.startswith("For ") and heading != f"For {self._job.node.hash}":
            raise RecipeError(
                f"the recipe edited {self._ctx.source} for another build, and cannot undo that",
                details=edited[:-1][:10],
                hint=f"undo it and remove {self._marker}; to keep the edits, empty that file",
            )

    def _save(self) -> None:
        if self._known or self._record.exists():
            self._ctx.write(self._record, "".join(f"{name}\n" for name in self._known))
        data = {"format": APPLIED_FORMAT, "patches": self._applied}
        write_atomically(self._ctx.source / PATCH_COPIES, json.dumps(data))


def read_applied(path: Path) -> dict[str, AppliedPatch]:
    """The applied patches by checksum, and the edits of ``Package.patch`` by their build's hash."""
    if not path.exists():
        return {}
    with read_record(path, APPLIED_FORMAT, hint="remove it") as data:
        patches = dict(data["patches"])
        if any(list(map(type, each)) != [str, str, int, str, bool] for each in patches.values()):
            raise ValueError("a patch is incomplete")
    return {key: AppliedPatch(*each) for key, each in patches.items()}


def _make_diff(old: Path, new: Path, names: list[str]) -> str:
    """The unified diff of the files ``names`` between the folders ``old`` and ``new``."""
    lines: list[str] = []
    for name in names:
        sides = [(folder / name) for folder in (old, new)]
        contents = [path.read_bytes() if path.exists() else b"" for path in sides]
        labels = [
            f"{top}/{name}\t" if path.exists() else "/dev/null" for top, path in zip("ab", sides)
        ]
        old_lines, new_lines = (list(map(os.fsdecode, io.BytesIO(each))) for each in contents)
        lines += difflib.unified_diff(old_lines, new_lines, labels[0], labels[1])
    return "".join(
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines
    )


def _reversed(patch: PatchDecl) -> PatchDecl:
    return patch._replace(reverse=not patch.reverse)


def _would_apply(ctx: Context, patch: PatchDecl, path: Path) -> bool:
    try:
        # Without --force, patch assumes that a failing patch is meant to be reversed.
        apply_patch(ctx, patch, path, "--dry-run", "--force")
    except RecipeError:
        return False
    return True
