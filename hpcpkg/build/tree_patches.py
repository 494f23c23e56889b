"""Keeps a user's working tree patched as the build in hand wants it, and as no earlier one did."""

from __future__ import annotations

import difflib
import json
import os
import re
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from hpcpkg.base.documents import parse_json, read_bounded
from hpcpkg.base.errors import FormatError, check_format
from hpcpkg.base.files import write_atomically
from hpcpkg.base.ownership import remove_if, scratch_folder
from hpcpkg.build.freshness import APPLIED, PATCHES, Snapshot
from hpcpkg.build.job import BuildJob
from hpcpkg.build.tree import apply_patch, patches_of
from hpcpkg.host.commands import run_briefly
from hpcpkg.recipe.context import Context, RecipeError
from hpcpkg.recipe.info import PatchDecl
from hpcpkg.recipe.package import Package

APPLIED_FORMAT = 1
_MARK = ".hpcpkg-patched"
_METHOD = "the recipe's patch()"
_LARGEST_TEXT = 4 * 2**20
_IN_PLACE = "--no-backup-if-mismatch"


class AppliedPatch(NamedTuple):
    """What it takes to revert a patch when its file is gone."""

    name: str
    text: str
    level: int = 1
    working_dir: str = "."
    reverse: bool = False


class TreePatches:
    """The edits that hpcpkg makes in one working tree. ``snapshot`` lists the tree's files."""

    def __init__(
        self,
        job: BuildJob,
        ctx: Context,
        snapshot: Callable[[], Snapshot],
        warn: Callable[[str], None],
    ) -> None:
        self._job, self._ctx, self._snapshot, self._warn = job, ctx, snapshot, warn
        self._record, self._mark = ctx.source / PATCHES, ctx.source / _MARK
        record = self._record
        self._known = record.read_text(errors="replace").split() if record.exists() else []
        self._applied = read_applied(ctx.source / APPLIED)

    def update(self, package: Package) -> None:
        """Take back the edits that were for another build, and make those of this one."""
        wanted = list(patches_of(self._job))
        keys = {self._job.node.hash, *(patch.sha256 for patch, _ in wanted)}
        for key in [each for each in reversed(self._applied) if each not in keys]:
            self._revert(key)
        for patch, path in wanted:
            self._apply(patch, path)
        if self._mark.exists():
            self._check_mark()
        elif type(package).patch is not Package.patch:
            self._run_method(package)

    def _apply(self, patch: PatchDecl, path: Path) -> None:
        ctx, name = self._ctx, path.name
        if _would_apply(ctx, _opposite(patch), path):
            pass
        elif _would_apply(ctx, patch, path):
            apply_patch(ctx, patch, path, _IN_PLACE)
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
        """Take a patch out of the tree, unless the user has, or has given its change to git."""
        name, text, level, folder, reverse = self._applied.pop(key)
        ctx, patch = self._ctx, PatchDecl(key, level=level, working_dir=folder, reverse=reverse)
        write_atomically(path := self._job.stage / "reverted.patch", os.fsencode(text))
        is_in_git = self._is_in_git(patch, path)
        if text and not is_in_git:
            if _would_apply(ctx, _opposite(patch), path):
                apply_patch(ctx, _opposite(patch), path, _IN_PLACE)
                if name != _METHOD:
                    self._warn(f"{name} is not for this build, and is reverted in {ctx.source}")
            elif not _would_apply(ctx, patch, path):
                raise RecipeError(
                    f"{name} was for another build, and its lines have been edited since",
                    hint=f"undo its change in {ctx.source} by hand, and remove {APPLIED} there",
                )
        if name == _METHOD and is_in_git:
            write_atomically(self._mark, "")
        elif name == _METHOD:
            remove_if(self._mark, os.path.isfile)
        self._known = [each for each in self._known if each != name]
        self._save()

    def _is_in_git(self, patch: PatchDecl, path: Path) -> bool:
        git = ["git", "-C", str(self._ctx.source / patch.working_dir), "apply", "--cached"]

        def fits(reverse: bool) -> bool:
            options = ["--check", f"-p{patch.level}", *(["--reverse"] if reverse else [])]
            return run_briefly([*git, *options, str(path)], self._job.user_environ).status == 0

        return fits(not patch.reverse) and not fits(patch.reverse)

    def _run_method(self, package: Package) -> None:
        """Call the recipe's ``patch``, and record its edits as a patch."""
        ctx, key, before = self._ctx, self._job.node.hash, self._snapshot()
        is_first = key not in self._applied  # later calls mostly edit nothing, and a copy is slow
        with scratch_folder(self._job.stage / "unpatched") as originals:
            for name in (n for n in before if is_first and before[n][0] <= _LARGEST_TEXT):
                (originals / name).parent.mkdir(parents=True, exist_ok=True)
                with suppress(OSError):
                    shutil.copyfile(ctx.source / name, originals / name)
            package.patch(ctx)
            after = self._snapshot()
            edited = sorted(n for n in {*before, *after} if before.get(n) != after.get(n))
            has_originals = all(n not in before or (originals / n).exists() for n in edited)
            text = _difference(originals, ctx.source, edited) if has_originals else ""
        if has_originals:  # else the mark alone stays, and stops a build under another hash
            self._applied[key] = AppliedPatch(_METHOD, text)
        else:
            self._applied.pop(key, None)
        self._save()
        if edited:
            ctx.write(self._mark, "\n".join([f"For {key}", *edited, ""]))

    def _check_mark(self) -> None:
        heading, *edited = self._mark.read_text(errors="replace").split("\n")
        if heading.startswith("For ") and heading != f"For {self._job.node.hash}":
            raise RecipeError(
                f"the recipe edited {self._ctx.source} for another build, and cannot undo that",
                details=edited[:-1][:10],
                hint=f"undo it and remove {self._mark}; to keep the edits, empty that file",
            )

    def _save(self) -> None:
        if self._known or self._record.exists():
            self._ctx.write(self._record, "".join(f"{name}\n" for name in self._known))
        data = {"format": APPLIED_FORMAT, "patches": self._applied}
        write_atomically(self._ctx.source / APPLIED, json.dumps(data))


def read_applied(path: Path) -> dict[str, AppliedPatch]:
    """The patches by their checksums; the edits of a recipe's ``patch`` by its build's hash."""
    if not path.exists():
        return {}
    try:
        data = parse_json(read_bounded(path), path)
        check_format(str(path), data["format"], APPLIED_FORMAT)
        patches = dict(data["patches"])
        if any(list(map(type, each)) != [str, str, int, str, bool] for each in patches.values()):
            raise ValueError("a patch is incomplete")
    except (ValueError, KeyError, TypeError) as error:
        raise FormatError(f"{path} is damaged", hint="remove it") from error
    return {key: AppliedPatch(*each) for key, each in patches.items()}


def _difference(old: Path, new: Path, names: list[str]) -> str:
    """The patch that leads from the files ``names`` in ``old`` to those in ``new``."""
    lines: list[str] = []
    for name in names:
        sides = [(folder / name) for folder in (old, new)]
        contents = [path.read_bytes() if path.exists() else b"" for path in sides]
        labels = [
            f"{top}/{name}\t" if path.exists() else "/dev/null" for top, path in zip("ab", sides)
        ]
        old_lines, new_lines = (
            re.findall(r"[^\n]*\n|[^\n]+", os.fsdecode(each)) for each in contents
        )
        lines += difflib.unified_diff(old_lines, new_lines, labels[0], labels[1])
    return "".join(
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines
    )


def _opposite(patch: PatchDecl) -> PatchDecl:
    return patch._replace(reverse=not patch.reverse)


def _would_apply(ctx: Context, patch: PatchDecl, path: Path) -> bool:
    try:
        # Without --force, patch takes a patch that fails for one that is meant the other way.
        apply_patch(ctx, patch, path, "--dry-run", "--force")
    except RecipeError:
        return False
    return True
