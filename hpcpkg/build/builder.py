"""Builds and installs one package. It takes over the process, so call it in a child."""

from __future__ import annotations

import json
import os
import sys
import tempfile
import traceback
from contextlib import suppress
from copy import copy
from pathlib import Path

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.files import write_atomically
from hpcpkg.base.ownership import remove_record, remove_within
from hpcpkg.base.secrets import credentials_in, mask
from hpcpkg.build.confinement import can_harm_dependencies, with_confinement
from hpcpkg.build.develop.incremental import IncrementalBuild
from hpcpkg.build.environment import with_site_modules
from hpcpkg.build.failures import explain_failure
from hpcpkg.build.inspection.dependency_changes import check_dependencies
from hpcpkg.build.inspection.prefix import fatal_findings, inspect_prefix
from hpcpkg.build.job import SMOKE_TEST, BuildJob, BuildSlot
from hpcpkg.build.phase_runner import PhaseFailed, run_as_phase
from hpcpkg.build.phases import run_phases
from hpcpkg.build.receipts import describe_external, describe_prefix
from hpcpkg.build.source_tree import download_dir
from hpcpkg.build.stage import remove_stage, unsafe_character
from hpcpkg.build.testing import smoke_test_context, with_test_dependencies
from hpcpkg.build.text_files import fix_text_files
from hpcpkg.build.toolchain import check_can_compile, compiler_nodes
from hpcpkg.config.site_environment import build_credentials
from hpcpkg.host.site_modules import load_modules
from hpcpkg.model.node import External
from hpcpkg.model.receipt import Receipt
from hpcpkg.recipe.context import Context
from hpcpkg.recipe.package import Package
from hpcpkg.store import Store
from hpcpkg.store.credentials import write_credentials
from hpcpkg.store.home import ATTEMPT, CREDENTIALS, LOG

_LIBRARY_HINT = (
    "add a depends_on for a library that the build picked up, or switch it off; "
    "list one that belongs to the host in config:host_libraries"
)


def build(job: BuildJob, package: Package, store: Store, slot: BuildSlot, keep_stage: bool) -> None:
    """Install the job's node. The caller holds its lock."""
    if job.node.external:
        _record_external(job, package, job.node.external, store)
        return
    if compiler_nodes(job.graph, job.node):
        check_can_compile(job.node)
    if package.keep_werror:
        job = job._replace(settings=job.settings._replace(keep_werror=package.keep_werror))
    write_atomically(job.prefix / ATTEMPT, json.dumps(job.graph.to_json()))
    job = with_site_modules(job)
    _capture_output(job.prefix / LOG, private=bool(_credentials(job)))
    print(f"==> building {job.node} /{job.node.hash}")
    with_confinement(job, slot, lambda slot: _install(job, package, store, slot, keep_stage))


def _record_external(job: BuildJob, package: Package, external: External, store: Store) -> None:
    ops, files = load_modules(external.modules, job.user_environ)
    secret = [op for op in ops if credentials_in(op.value, op.name)]
    receipt = describe_external(job, package, external, [op for op in ops if op not in secret])
    if secret:
        write_credentials(store.home(job.node) / CREDENTIALS, secret, files)
    store.commit(receipt, job.explicit)


def _install(
    job: BuildJob, package: Package, store: Store, slot: BuildSlot, keep_stage: bool
) -> None:
    credentials = _credentials(job)
    try:
        receipt = _build_and_inspect(job, package, slot)
    except Exception as error:
        failure = explain_failure(error)
        with suppress(OSError):  # writing the log fails too if the disk is full
            if not isinstance(error.__cause__ or error, HpcpkgError):
                traceback.print_exc()
            print(f"==> error: {failure.cause}", flush=True)
        details = [mask(line, credentials) for line in failure.details]
        raise HpcpkgError(
            f"{job.node.label}: {mask(failure.cause, credentials)}",
            details=[*details, f"log:   {job.prefix / LOG}", f"stage: {job.stage}"],
            hint=failure.hint or _path_hint(job),
            command=failure.suggestion,
        ) from error
    finally:
        remove_record(download_dir(job))
        if credentials:
            _mask_log(job.prefix / LOG, credentials)
    store.commit(receipt, job.explicit)
    remove_record(job.prefix / ATTEMPT)
    if not keep_stage and not job.node.dev_path:
        remove_stage(job.stage)


def _credentials(job: BuildJob) -> set[str]:
    """The passwords and tokens that the build can see, and so may print."""
    from_modules = ({op.name: op.value} for op in job.module_ops or ())
    given = [*from_modules, *job.private_attributes.values()]
    return build_credentials(job.settings, job.user_environ) | credentials_in(given)


def _capture_output(log: Path, private: bool) -> None:
    """Redirect the output of this process and its children to ``log``."""
    descriptor = os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)
    if private:
        os.fchmod(descriptor, 0o600)
    for stream in (1, 2):
        os.dup2(descriptor, stream)
    sys.stdout = sys.stderr = os.fdopen(descriptor, "w", 1, "utf-8", "backslashreplace")


def _mask_log(log: Path, credentials: set[str]) -> None:
    """Mask the credentials in the file itself, since a later command may not know them."""
    with suppress(OSError), open(log, "r+b") as file:
        text = mask(os.fsdecode(file.read()), credentials)
        file.seek(0)
        file.write(os.fsencode(text))
        file.truncate()


def _path_hint(job: BuildJob) -> str:
    for folder, setting in ((job.prefix, "install_tree"), (job.stage, "build_stage")):
        if character := unsafe_character(folder):
            return f"most builds cannot cope with the {character} in {folder}: set config:{setting}"
    return ""


def _build_and_inspect(job: BuildJob, package: Package, slot: BuildSlot) -> Receipt:
    # Like the commands that it runs, a recipe's Python code must not see the user's variables.
    os.environ.clear()
    tempfile.tempdir = str(job.stage / "tmp")
    started_ns = (job.prefix / ATTEMPT).stat().st_ctime_ns  # by the clock of the store's server
    try:
        package, ctx = _run_all_phases(with_test_dependencies(job), package, slot)
    finally:
        check_dependencies(job, started_ns, modes_only=not can_harm_dependencies(job))
    slot.report_phase("inspect")
    fix_text_files(job.prefix, ctx.wrappers.unwrapped)
    if job.tests and job.tests.edges:  # nothing that is stored may refer to them
        ctx = copy(ctx)
        ctx.spec, ctx.receipts = job.spec, job.receipts
    receipt: Receipt = slot.run_confined(lambda: describe_prefix(job, package, ctx))
    receipt = receipt._replace(log=str(job.prefix / LOG))

    findings = inspect_prefix(receipt, job.receipts, job.settings.host_libraries, job.stage)
    for finding in findings:
        print(f"==> inspection: {finding}")
    if fatal := fatal_findings(findings, receipt):
        hint = _LIBRARY_HINT if any(" needs " in finding for finding in findings) else ""
        raise HpcpkgError("the prefix failed its inspection", details=fatal, hint=hint)
    for finding in findings:
        slot.warn(finding)
    if job.tests:
        _run_smoke_test(job, package, slot, receipt)
    return receipt


def _run_smoke_test(job: BuildJob, package: Package, slot: BuildSlot, receipt: Receipt) -> None:
    """Test the prefix as `hpcpkg test` would, before it counts as installed."""
    folder = job.stage / "smoke-test"
    remove_within(job.stage, folder)  # the stage of a working tree is kept
    ctx = smoke_test_context(job, receipt, folder)
    ctx.env.update(slot.marker_env)
    ctx.inherited_fds = slot.lock_fds
    run_as_phase(job, slot, SMOKE_TEST, package.test, ctx)


def _run_all_phases(job: BuildJob, package: Package, slot: BuildSlot) -> tuple[Package, Context]:
    """Run the phases, and retry with half as many jobs whenever they run out of memory."""
    while True:
        try:
            if job.node.dev_path:
                return package, IncrementalBuild(job, package, slot).run()
            return run_phases(job, package, slot)
        except PhaseFailed as failure:
            if not (jobs := failure.out_of_memory_jobs // 2):
                raise
            slot.warn(f"a compiler was killed for memory; trying again with -j{jobs}")
            slot = slot._replace(jobs=jobs, jobserver=None)
