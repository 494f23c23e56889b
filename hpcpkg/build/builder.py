"""One build from start to receipt. It takes over its process: call it in a child."""

from __future__ import annotations

import json
import os
import tempfile
import traceback
from contextlib import suppress

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.files import write_atomically
from hpcpkg.base.ownership import remove_record
from hpcpkg.base.secrets import credentials_in, mask
from hpcpkg.build.build_log import BuildLog
from hpcpkg.build.confinement import can_harm_dependencies, with_confinement
from hpcpkg.build.describe import describe_external, describe_prefix
from hpcpkg.build.failures import explain_failure
from hpcpkg.build.incremental import run_incrementally
from hpcpkg.build.inspection import damage_among, inspect_prefix
from hpcpkg.build.job import BuildJob, Seat, attempt_path, log_path
from hpcpkg.build.phases import run_phases
from hpcpkg.build.platforms import check_can_compile
from hpcpkg.build.progress import remove_stage
from hpcpkg.build.scripts import mend_text_files
from hpcpkg.build.stage import awkward_character
from hpcpkg.build.tampering import check_dependencies
from hpcpkg.build.toolchain import compiler_nodes, wrappers_of
from hpcpkg.build.tree import download_dir
from hpcpkg.host.site_modules import load_modules
from hpcpkg.model.node import External
from hpcpkg.model.receipt import Receipt
from hpcpkg.recipe.package import Package
from hpcpkg.store import Store
from hpcpkg.store.credentials import write_credentials
from hpcpkg.store.home import CREDENTIALS


class BuildFailed(HpcpkgError):
    """A package could not be built."""


def build(job: BuildJob, package: Package, store: Store, seat: Seat, keep_stage: bool) -> None:
    """Install the job's node. The caller holds its lock."""
    if job.node.external:
        _record_external(job, package, job.node.external, store)
        return
    if compiler_nodes(job.graph, job.node):
        check_can_compile(job.node)
    if package.keep_werror:
        job = job._replace(settings=job.settings._replace(keep_werror=package.keep_werror))
    write_atomically(attempt_path(job.prefix), json.dumps(job.graph.to_json()))
    log = BuildLog(job)
    log.capture_output()
    with_confinement(job, seat, lambda own: _install(job, package, store, own, keep_stage, log))


def _record_external(job: BuildJob, package: Package, external: External, store: Store) -> None:
    ops, files = load_modules(external.modules, job.user_environ)
    secret = [op for op in ops if credentials_in(op.value, op.name)]
    receipt = describe_external(job, package, external, [op for op in ops if op not in secret])
    if secret:
        write_credentials(store.home(job.node) / CREDENTIALS, secret, files)
    store.commit(receipt, job.explicit)


def _install(
    job: BuildJob, package: Package, store: Store, seat: Seat, keep_stage: bool, log: BuildLog
) -> None:
    try:
        receipt = _fill_prefix(job, package, seat)
    except Exception as error:
        failure = explain_failure(error)
        with suppress(OSError):  # the log may be what has no room
            if not isinstance(error.__cause__ or error, HpcpkgError):
                traceback.print_exc()
            print(f"==> error: {failure.cause}", flush=True)
        cause, *details = (
            mask(line, log.credentials) for line in (failure.cause, *failure.details)
        )
        raise BuildFailed(
            f"{job.node.label}: {cause}",
            details=[*details, f"log:   {log_path(job.prefix)}", f"stage: {job.stage}"],
            hint=failure.hint or _path_hint(job),
        ) from error
    finally:
        remove_record(download_dir(job))
        log.mask_credentials()
    store.commit(receipt, job.explicit)
    remove_record(attempt_path(job.prefix))
    if not keep_stage and not job.node.dev_path:
        remove_stage(job.stage)


def _path_hint(job: BuildJob) -> str:
    for folder, setting in ((job.prefix, "install_tree"), (job.stage, "build_stage")):
        if character := awkward_character(folder):
            return f"most builds cannot cope with the {character} in {folder}: set config:{setting}"
    return ""


def _fill_prefix(job: BuildJob, package: Package, seat: Seat) -> Receipt:
    # Python code in a recipe must not see the user's variables any more than commands do.
    os.environ.clear()
    tempfile.tempdir = str(job.stage / "tmp")
    began_ns = attempt_path(job.prefix).stat().st_ctime_ns  # by the clock of the store's server
    try:
        package, ctx = (run_incrementally if job.node.dev_path else run_phases)(job, package, seat)
    finally:
        check_dependencies(job, began_ns, modes_only=not can_harm_dependencies(job))
    seat.phase("inspect")
    compilers = {
        str(path): wrapper.compiler
        for wrapper in wrappers_of(job).values()
        for path in (wrapper.path, *wrapper.aliases)
    }
    mend_text_files(job.prefix, compilers)
    receipt: Receipt = seat.confined(lambda: describe_prefix(job, package, ctx))
    receipt = receipt._replace(log=str(log_path(job.prefix)))

    findings = inspect_prefix(receipt, job.receipts, job.settings.host_libraries, job.stage)
    for finding in findings:
        print(f"==> inspection: {finding}")
    if faults := damage_among(findings, receipt):
        raise HpcpkgError(
            "the prefix failed its inspection",
            details=faults,
            hint="a library that the build picked up needs a depends_on, or switching off; "
            "one that belongs to the host goes in config:host_libraries"
            if any(" needs " in finding for finding in findings)
            else "",
        )
    for finding in findings:
        seat.warn(finding)
    return receipt
