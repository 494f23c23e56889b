"""`hpcpkg stage`: unpacks and patches a package's source, for people to read and try.

The tree is apart from the stage of the package's build, so no install resumes from it or clears it.
"""

from __future__ import annotations

import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from hpcpkg.base import ownership
from hpcpkg.base.disk_cache import digest_of
from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.files import write_atomically
from hpcpkg.base.listings import list_state
from hpcpkg.base.locks.exclusive import exclusive
from hpcpkg.base.report import Reporter
from hpcpkg.base.workers import forked_workers
from hpcpkg.build.confinement import with_confinement
from hpcpkg.build.environment import base_environment, build_context
from hpcpkg.build.failures import explain_failure
from hpcpkg.build.job import BuildJob, BuildSlot
from hpcpkg.build.source_tree import prepare_source_tree, source_dir
from hpcpkg.build.stage import choose_stage_root, claim_stage
from hpcpkg.fetch import MissingSources
from hpcpkg.fetch.retriever import Retriever
from hpcpkg.install.installer import install_graph
from hpcpkg.install.jobs import job_for, recipe_of
from hpcpkg.install.options import InstallOptions
from hpcpkg.model.graph import RUNTIME_TYPES, Graph
from hpcpkg.model.node import HASH_LENGTH, Node
from hpcpkg.model.receipt import Receipt
from hpcpkg.ops.fetching import fetch_sources
from hpcpkg.recipe.context import Context
from hpcpkg.recipe.package import Package
from hpcpkg.recipe.selection import sources_of
from hpcpkg.workspace import Workspace

_STATE = "state"  # a digest of the tree as it was made; written last
_OWN_ENTRIES = {_STATE, ownership.MARKER, "home", "patches", "tmp", "wrappers"}  # beside "source"
_STAGED_NAME = re.compile(rf".+-[a-z2-7]{{{HASH_LENGTH}}}\.staged-(\d+)")


def has_source(workspace: Workspace, graph: Graph, node: Node) -> bool:
    """Whether there is anything to stage: an external has nothing, and neither has a bundle."""
    return bool(node.dev_path or sources_of(workspace.catalog, graph, node).artifacts)


def stage_source(
    workspace: Workspace, graph: Graph, node: Node, retriever: Retriever, path: Path | None = None
) -> Path:
    """Put the patched source of ``node`` in ``path``, or in a folder of its own, and return that.

    A tree that is already there is never changed.
    """
    if node.dev_path:
        workspace.reporter.note(
            f"{node.label} is built from its working tree, which stays as it is"
        )
        return Path(node.dev_path)
    root = choose_stage_root(workspace.config.settings.build_stage, 0, workspace.reporter)
    if path:
        if os.path.lexists(path) and (not path.is_dir() or os.listdir(path)):
            raise HpcpkgError(f"{path} is not an empty folder", hint="give -p a new one")
        with TemporaryDirectory(prefix=".stage-", dir=root) as scratch:
            source = _make_tree(workspace, graph, node, retriever, Path(scratch, "stage"))
            path.mkdir(parents=True, exist_ok=True)
            mode = path.stat().st_mode
            shutil.copytree(source, path, symlinks=True, dirs_exist_ok=True)
            path.chmod(mode)
        return path
    folder = root / f"{node.name}-{node.version}-{node.hash}.staged-{os.geteuid()}"
    with exclusive(_lock_in(root)):
        claim_stage(folder)
        if not (folder / _STATE).exists() or _OWN_ENTRIES.issuperset(os.listdir(folder)):
            ownership.empty_claimed(folder)
            _make_tree(workspace, graph, node, retriever, folder)
            write_atomically(folder / _STATE, _state_of(folder))
        elif not (folder / "source").is_dir():
            raise HpcpkgError(f"the source in {folder} has been renamed", hint="move that away")
        elif _is_edited(folder):
            workspace.reporter.warn(
                f"{node.label} was staged before, and your changes are kept. No install uses"
                " them: see `hpcpkg develop`. Remove the folder for a clean tree"
            )
    return folder / "source"


def remove_unedited_sources(root: Path, reporter: Reporter) -> Iterator[Path]:
    """Remove this user's staged sources in ``root`` that nobody has changed, and yield each."""
    for folder in sorted(root.iterdir()) if root.is_dir() else ():
        named = _STAGED_NAME.fullmatch(folder.name)
        if named and int(named[1]) == os.geteuid() and ownership.is_claimed(folder):
            with exclusive(_lock_in(root)):
                if _is_edited(folder):
                    reporter.note(f"kept {folder}, which has changed since it was staged")
                    continue
                ownership.remove_within(folder, folder / _STATE)
                ownership.remove_claimed(folder)
            yield folder


def _lock_in(root: Path) -> Path:
    return root / f"staged-{os.geteuid()}"


def _state_of(folder: Path) -> str:
    return digest_of(sorted(list_state(folder, [_STATE]).items()), 32)


def _is_edited(folder: Path) -> bool:
    """Whether a finished tree has changed. One that was never finished was shown to nobody."""
    return (folder / _STATE).exists() and (folder / _STATE).read_text() != _state_of(folder)


def _make_tree(
    workspace: Workspace, graph: Graph, node: Node, retriever: Retriever, stage: Path
) -> Path:
    """Unpack and patch the source in ``stage``, and return its folder."""
    fetched, missing = fetch_sources(workspace, graph, [node], retriever)
    if missing:
        raise MissingSources(missing)
    package = recipe_of(workspace, node)
    below = graph.closure(graph.children(node), RUNTIME_TYPES)
    has_method = package.has_patch()
    if has_method and (externals := [each for each in below if each.external]):
        install_graph(workspace, graph.below(*externals), InstallOptions(explicit=False))
    sources = sources_of(workspace.catalog, graph, node)
    job = job_for(workspace, graph, node, stage.parent)
    job = job._replace(stage=stage, sources=sources, fetched=fetched)
    _unpack(job)
    if has_method and (failure := _run_patch_method(workspace, job, package)):
        lacking = [each.name for each in below if each.hash not in job.receipts]
        if not lacking:
            raise failure.replace(cause=f"the patch method of {node.name} failed: {failure.cause}")
        workspace.reporter.warn(
            f"{node.label} has only its patch files applied, since its patch method failed:"
            f" {failure.cause}. It may need {', '.join(lacking)} to be installed"
        )
        ownership.empty_claimed(stage)
        _unpack(job)
    return source_dir(job)


def _unpack(job: BuildJob) -> None:
    claim_stage(job.stage)
    (job.stage / "tmp").mkdir(exist_ok=True)
    env = base_environment(job.stage, job.settings, job.user_environ)
    prepare_source_tree(job, Context(job.spec, job.prefix, job.stage, source_dir(job), {}, env))


def _run_patch_method(workspace: Workspace, job: BuildJob, package: Package) -> HpcpkgError | None:
    """Run the recipe's ``patch`` in a child that can write only in the stage; return its failure.

    A dependency that is not installed is seen at the prefix that it is going to have.
    """
    planned = {
        key: Receipt(job.graph.below(each), workspace.store.prefix_for(each))
        for key, each in job.graph.nodes.items()
        if key != job.node.hash
    }
    job = job._replace(receipts={**planned, **job.receipts})

    def patch(slot: BuildSlot) -> None:
        ctx = build_context(job, package, slot)
        slot.run_confined(lambda: package.patch(ctx))

    def in_child(task: int) -> HpcpkgError | None:
        os.environ.clear()
        try:
            with_confinement(job._replace(prefix=job.stage), BuildSlot(), patch)
        except Exception as error:
            failure = explain_failure(error)
            return HpcpkgError(failure.cause, details=failure.details, hint=failure.hint)
        finally:
            with suppress(OSError):
                sys.stdout.flush()
        return None

    with forked_workers(in_child, 1, 1) as results:
        return next((result for _, result in results), HpcpkgError("its process has died"))
