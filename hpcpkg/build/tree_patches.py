"""Keeps a user's working tree patched as the build in hand wants it, and as no earlier one did."""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from hpcpkg.base.documents import parse_json, read_bounded
from hpcpkg.base.errors import FormatError, check_format
from hpcpkg.base.files import write_atomically
from hpcpkg.build.freshness import APPLIED, PATCHES, Snapshot
from hpcpkg.build.job import BuildJob
from hpcpkg.build.tree import apply_patch, patches_of
from hpcpkg.recipe.context import Context, RecipeError
from hpcpkg.recipe.info import PatchDecl
from hpcpkg.recipe.package import Package

APPLIED_FORMAT = 1
_MARK = ".hpcpkg-patched"
_IN_PLACE = "--no-backup-if-mismatch"


def update_patches(job: BuildJob, ctx: Context, warn: Callable[[str], None]) -> None:
    """Revert the patches that hpcpkg applied for another build, and apply the missing ones."""
    record, wanted = ctx.source / PATCHES, list(patches_of(job))
    known = record.read_text(errors="replace").split() if record.exists() else []
    applied = read_applied(ctx.source / APPLIED)

    def save() -> None:
        ctx.write(record, "".join(f"{name}\n" for name in known))
        write_atomically(
            ctx.source / APPLIED, json.dumps({"format": APPLIED_FORMAT, "patches": applied})
        )

    for digest in [each for each in reversed(applied) if all(p.sha256 != each for p, _ in wanted)]:
        name = _revert(job, ctx, digest, applied.pop(digest), warn)
        known = [each for each in known if each != name]
        save()
    for patch, path in wanted:
        if _would_apply(ctx, _opposite(patch), path):
            pass
        elif _would_apply(ctx, patch, path):
            apply_patch(ctx, patch, path, _IN_PLACE)
            text = os.fsdecode(path.read_bytes())
            applied[patch.sha256] = [path.name, text, patch.level, patch.working_dir, patch.reverse]
        elif path.name in known:
            warn(f"the lines that {path.name} patched in {ctx.source} have been edited since")
        else:
            raise RecipeError(
                f"{path.name} does not fit {ctx.source}, and would be missing from the build",
                details=[f"it is declared at {patch.origin}"],
                hint=f"make the change of {path} by hand, and add the patch's name to {record}",
            )
        known += [] if path.name in known else [path.name]
        save()


def read_applied(path: Path) -> dict[str, list[Any]]:
    """By its checksum, the name, text, level, folder and direction of each applied patch."""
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
    return patches


def run_patch_method(
    job: BuildJob, package: Package, ctx: Context, snapshot: Callable[[], Snapshot]
) -> None:
    """Call the recipe's ``patch`` until it has edited the tree. Its edits cannot be taken back."""
    mark, node = ctx.source / _MARK, job.node
    variants = json.dumps(dict(node.variants), sort_keys=True)
    build = f"{node.version} {variants} {node.inputs.recipe}"
    if not mark.exists():
        before = snapshot()
        package.patch(ctx)
        if edited := [name for name, facts in snapshot().items() if before.get(name) != facts]:
            ctx.write(mark, "\n".join([f"For {build}", *edited, ""]))
        return
    heading, *edited = mark.read_text(errors="replace").split("\n")
    if heading.startswith("For ") and heading != f"For {build}":
        raise RecipeError(
            f"the recipe edited {ctx.source} for other variants, or before it changed",
            details=edited[:-1][:10],
            hint=f"undo its edits and remove {mark}; if they suit this build too, empty that file",
        )


def _revert(
    job: BuildJob, ctx: Context, digest: str, facts: list[Any], warn: Callable[[str], None]
) -> str:
    """Take a patch out of the tree, unless the user has, and return its name."""
    name, text, level, folder, reverse = facts
    patch = PatchDecl(digest, level=level, working_dir=folder, reverse=reverse)
    write_atomically(path := job.stage / "reverted.patch", os.fsencode(text))
    if _would_apply(ctx, _opposite(patch), path):
        apply_patch(ctx, _opposite(patch), path, _IN_PLACE)
        warn(f"{name} is not for this build, and is reverted in {ctx.source}")
    elif not _would_apply(ctx, patch, path):
        raise RecipeError(
            f"{name} is not for this build, and its lines in {ctx.source} have been edited since",
            hint=f"undo its change by hand, and remove {ctx.source / APPLIED}",
        )
    return str(name)


def _opposite(patch: PatchDecl) -> PatchDecl:
    return patch._replace(reverse=not patch.reverse)


def _would_apply(ctx: Context, patch: PatchDecl, path: Path) -> bool:
    try:
        # Without --force, patch takes a patch that fails for one that is meant the other way.
        apply_patch(ctx, patch, path, "--dry-run", "--force")
    except RecipeError:
        return False
    return True
