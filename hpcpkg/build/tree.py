"""Makes a source tree: unpacks the code and its resources, and applies the patches."""

from __future__ import annotations

import hashlib
from pathlib import Path

from hpcpkg.base.files import regular_files
from hpcpkg.build.job import BuildJob
from hpcpkg.fetch import unpack
from hpcpkg.model.source import Artifact
from hpcpkg.recipe.context import CommandFailed, Context, RecipeError
from hpcpkg.recipe.info import PatchDecl, ResourceDecl


def source_dir(job: BuildJob) -> Path:
    """Where the code is compiled from."""
    return Path(job.node.dev_path) if job.node.dev_path else job.stage / "source"


def resource_dirs(job: BuildJob) -> dict[str, Path]:
    """The folder of each resource, by name."""
    return {decl.name: _resource_dir(job, decl) for decl, _ in job.ingredients.resources}


def _resource_dir(job: BuildJob, resource: ResourceDecl) -> Path:
    default = resource.name if resource.sources[0].expand else ""
    return source_dir(job) / resource.destination / (resource.placement or default)


def make_tree(job: BuildJob, ctx: Context) -> None:
    """Fill the source folder of a fresh stage."""
    if job.ingredients.code:
        unpack(job.fetched[job.ingredients.code], ctx.source)
    ctx.source.mkdir(exist_ok=True)
    for resource, artifact in job.ingredients.resources:
        folder = _resource_dir(job, resource)
        folder.parent.mkdir(parents=True, exist_ok=True)
        unpack(job.fetched[artifact], folder)
    for patch, download in job.ingredients.patches:
        _apply(ctx, patch, _downloaded(job, patch, download) if download else Path(patch.path))


def _downloaded(job: BuildJob, patch: PatchDecl, artifact: Artifact) -> Path:
    folder = job.stage / "patches" / patch.sha256
    unpack(job.fetched[artifact], folder)
    for path in regular_files(folder):
        if hashlib.sha256(path.read_bytes()).hexdigest() == patch.sha256:
            return path
    raise RecipeError(f"{artifact.name} holds no patch with the sha256 {patch.sha256}")


def _apply(ctx: Context, patch: PatchDecl, path: Path) -> None:
    direction = "--reverse" if patch.reverse else "--forward"
    try:
        ctx.run(
            *("patch", "--batch", "--silent", direction, f"--strip={patch.level}"),
            f"--input={path}",
            cwd=Path(patch.working_dir),
        )
    except CommandFailed:
        raise RecipeError(
            f"{path.name} does not apply to {ctx.spec.name}@{ctx.spec.version}",
            details=[f"it is declared at {patch.origin}"],
        ) from None
