"""Makes a source tree: unpacks the code and its resources, and applies the patches."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterator
from pathlib import Path

from hpcpkg.base.files import regular_files
from hpcpkg.build.job import BuildJob
from hpcpkg.fetch import unpack
from hpcpkg.fetch.layout import filename_of
from hpcpkg.model.source import Artifact
from hpcpkg.recipe.context import CommandFailed, Context, RecipeError
from hpcpkg.recipe.info import PatchDecl, ResourceDecl


def source_dir(job: BuildJob) -> Path:
    """Where the code is compiled from."""
    return Path(job.node.dev_path) if job.node.dev_path else job.stage / "source"


def resource_dirs(job: BuildJob) -> dict[str, Path]:
    """The folder of each resource, by name."""
    return {decl.name: _resource_dir(job, decl) for decl, _ in job.ingredients.resources}


def archives(job: BuildJob) -> dict[str, Path]:
    """The files that the code and the resources came in. A checkout has none."""
    parts = [job.ingredients.code, *(artifact for _, artifact in job.ingredients.resources)]
    fetched = {part.name: job.fetched[part] for part in parts if part and part in job.fetched}
    return {name: Path(each.path) for name, each in fetched.items() if each.source.kind != "git"}


def _resource_dir(job: BuildJob, resource: ResourceDecl) -> Path:
    default = resource.name if resource.sources[0].expand else ""
    return source_dir(job) / resource.destination / (resource.placement or default)


def make_tree(job: BuildJob, ctx: Context) -> None:
    """Fill the source folder of a fresh stage."""
    if job.ingredients.code:
        unpack(job.fetched[job.ingredients.code], ctx.source)
    ctx.source.mkdir(exist_ok=True)
    for resource, artifact in job.ingredients.resources:
        _add_resource(job, resource, artifact)
    for patch, path in _patches(job):
        _apply(ctx, patch, path)


def complete_working_tree(job: BuildJob, ctx: Context, warn: Callable[[str], None]) -> None:
    """Give a user's tree the resources and patches that it lacks, and touch nothing else."""
    for resource, artifact in job.ingredients.resources:
        source, place = job.fetched[artifact].source, _resource_dir(job, resource)
        if not (any(place.glob("*")) if source.expand else (place / filename_of(source)).exists()):
            _add_resource(job, resource, artifact)
    for patch, path in _patches(job):
        if _would_apply(ctx, patch._replace(reverse=not patch.reverse), path):
            continue
        if _would_apply(ctx, patch, path):
            _apply(ctx, patch, path, "--no-backup-if-mismatch")
        else:
            warn(f"{path.name} no longer fits {ctx.source}, and is left out")


def _add_resource(job: BuildJob, resource: ResourceDecl, artifact: Artifact) -> None:
    folder = _resource_dir(job, resource)
    folder.parent.mkdir(parents=True, exist_ok=True)
    unpack(job.fetched[artifact], folder)


def _patches(job: BuildJob) -> Iterator[tuple[PatchDecl, Path]]:
    for patch, download in job.ingredients.patches:
        yield patch, _downloaded(job, patch, download) if download else Path(patch.path)


def _downloaded(job: BuildJob, patch: PatchDecl, artifact: Artifact) -> Path:
    folder = job.stage / "patches" / patch.sha256
    fetched = job.fetched[artifact]
    unpack(fetched, folder)
    if not fetched.source.expand:  # verified already, perhaps as the site's equivalent
        return folder / filename_of(fetched.source)
    for path in regular_files(folder):
        if hashlib.sha256(path.read_bytes()).hexdigest() == patch.sha256:
            return path
    raise RecipeError(f"{artifact.name} holds no patch with the sha256 {patch.sha256}")


def _would_apply(ctx: Context, patch: PatchDecl, path: Path) -> bool:
    try:
        # Without --force, patch takes a patch that fails for one that is meant the other way.
        _apply(ctx, patch, path, "--dry-run", "--force")
    except RecipeError:
        return False
    return True


def _apply(ctx: Context, patch: PatchDecl, path: Path, *options: str) -> None:
    direction = "--reverse" if patch.reverse else "--forward"
    try:
        ctx.run(
            *("patch", "--batch", "--silent", direction, f"--strip={patch.level}"),
            *(f"--input={path}", *options),
            cwd=Path(patch.working_dir),
        )
    except CommandFailed:
        raise RecipeError(
            f"{path.name} does not apply to {ctx.spec.name}@{ctx.spec.version}",
            details=[f"it is declared at {patch.origin}"],
        ) from None
