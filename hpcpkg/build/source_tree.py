"""Prepares the source tree: unpacks the code and its resources, and applies the patches."""

from __future__ import annotations

import shutil
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from hpcpkg.base.files import regular_files
from hpcpkg.base.locations import METADATA_DIR
from hpcpkg.base.ownership import remove_tree
from hpcpkg.build.job import BuildJob
from hpcpkg.build.toolchain import compiler_nodes
from hpcpkg.fetch.checksums import file_digest
from hpcpkg.fetch.layout import filename_of
from hpcpkg.fetch.unpacking import unpack
from hpcpkg.model.graph import Graph
from hpcpkg.model.node import Node
from hpcpkg.model.source import Artifact
from hpcpkg.recipe.context import CommandFailed, Context, RecipeError
from hpcpkg.recipe.hard_links import link_tree
from hpcpkg.recipe.info import PatchDecl, ResourceDecl
from hpcpkg.recipe.selection import BuildSources


def source_dir(job: BuildJob) -> Path:
    """Where the code is compiled from."""
    if job.node.dev_path:
        return Path(job.node.dev_path)
    return download_dir(job) if job.unpack_in_prefix else job.stage / "source"


def download_dir(job: BuildJob) -> Path:
    """The temporary folder in the prefix where the downloads of a prebuilt package are unpacked."""
    return job.prefix / METADATA_DIR / "unpacked"


def is_prebuilt(graph: Graph, node: Node, sources: BuildSources) -> bool:
    """Whether a package consists of resources alone, and compiles nothing."""
    has_code = sources.code or node.dev_path
    return bool(sources.resources) and not has_code and not compiler_nodes(graph, node)


def resource_dirs(job: BuildJob) -> dict[str, Path]:
    """The folder of each resource, by name."""
    return {decl.name: _resource_dir(job, decl) for decl, _ in job.sources.resources}


def archives(job: BuildJob) -> dict[str, Path]:
    """The downloaded files of the code and the resources, by name. Git checkouts have none."""
    parts = [job.sources.code, *(artifact for _, artifact in job.sources.resources)]
    fetched = {part.name: job.fetched[part] for part in parts if part and part in job.fetched}
    return {name: Path(each.path) for name, each in fetched.items() if each.source.kind != "git"}


def _resource_dir(job: BuildJob, resource: ResourceDecl) -> Path:
    default = resource.name if resource.sources[0].expand else ""
    return source_dir(job) / resource.destination / (resource.placement or default)


def prepare_source_tree(job: BuildJob, ctx: Context, link_wheels: bool = False) -> None:
    """Fill the source folder of a fresh stage. An archive that several parts share is read once.

    With ``link_wheels``, a wheel that is not to be unpacked here is a symbolic link, not a copy.
    """
    parts = [(job.sources.code, ctx.source)] if job.sources.code else []
    parts += [(artifact, _resource_dir(job, decl)) for decl, artifact in job.sources.resources]
    uses = Counter(job.fetched[artifact] for artifact, _ in parts)
    shared = ctx.source.with_name(f"{ctx.source.name}-shared")
    remove_tree(shared)
    try:
        for artifact, folder in parts:
            fetched = job.fetched[artifact]
            name = filename_of(fetched.source)
            folder.parent.mkdir(parents=True, exist_ok=True)
            if link_wheels and name.endswith(".whl") and not fetched.source.expand:
                folder.mkdir(exist_ok=True)
                (folder / name).unlink(missing_ok=True)
                (folder / name).symlink_to(fetched.path)
            elif uses[fetched] > 1 and not folder.exists():
                tree = shared / str(list(uses).index(fetched))
                if not tree.exists():
                    unpack(fetched, tree)
                if job.unpack_in_prefix and not job.sources.patches:
                    link_tree(tree, folder)
                else:  # a build may edit one part, which must not change the others
                    shutil.copytree(tree, folder, symlinks=True)
            else:
                unpack(fetched, folder)
    finally:
        remove_tree(shared)
    ctx.source.mkdir(exist_ok=True)
    for patch, path in patches_of(job):
        apply_patch(ctx, patch, path)


def add_missing_resources(job: BuildJob) -> None:
    """Unpack into a working tree the resources that it lacks."""
    for resource, artifact in job.sources.resources:
        source, place = job.fetched[artifact].source, _resource_dir(job, resource)
        if not (any(place.glob("*")) if source.expand else (place / filename_of(source)).exists()):
            place.parent.mkdir(parents=True, exist_ok=True)
            unpack(job.fetched[artifact], place)


def patches_of(job: BuildJob) -> Iterator[tuple[PatchDecl, Path]]:
    """Each patch of the job with its file."""
    for patch, download in job.sources.patches:
        yield patch, _unpack_patch(job, patch, download) if download else Path(patch.path)


def _unpack_patch(job: BuildJob, patch: PatchDecl, artifact: Artifact) -> Path:
    folder = job.stage / "patches" / patch.sha256
    fetched = job.fetched[artifact]
    unpack(fetched, folder)
    if not fetched.source.expand:  # verified already, perhaps as the site's equivalent
        return folder / filename_of(fetched.source)
    for path in regular_files(folder):
        if file_digest(path) == patch.sha256:
            return path
    raise RecipeError(f"{artifact.name} holds no patch with the sha256 {patch.sha256}")


def apply_patch(ctx: Context, patch: PatchDecl, path: Path, *options: str) -> None:
    """Apply the file ``path`` as ``patch`` declares. ``options`` go to the program ``patch``."""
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
