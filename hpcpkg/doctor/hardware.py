"""Checks that the packages and the profile suit the hardware, and make use of it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from hpcpkg.advice import fabric, gpus, mpi
from hpcpkg.advice.checks import advice_for
from hpcpkg.build.inspection.fatbin import DeviceCode
from hpcpkg.doctor.findings import CheckContext, Finding, ok, problem, warning
from hpcpkg.externals.site_policy import site_policy
from hpcpkg.host.commands import find_command
from hpcpkg.model.graph import Graph
from hpcpkg.model.host import Host, target_lineage
from hpcpkg.model.node import Node
from hpcpkg.model.spec import value_words
from hpcpkg.model.version import Version, VersionSet
from hpcpkg.recipe.cuda_table import DRIVERS
from hpcpkg.recipe.gpus import GPU_KINDS


def check_machine(ctx: CheckContext) -> Iterator[Finding]:
    """Check that this node can compile for the profile."""
    host, here = ctx.workspace.host, ctx.workspace.local_host.platform
    there, name = host.platform, f"the profile {host.profile}"
    fix = "build on such a node, or with `install --executor slurm`"
    if not host.profile:
        yield ok(f"packages are built for this node, {here}")
    elif (family := target_lineage(there.target)[-1]) != target_lineage(here.target)[-1]:
        yield problem(f"{name} is {family}, and hpcpkg does not cross-compile", fix)
    elif here.libc and there.libc and Version(here.libc) > Version(there.libc):
        yield problem(f"{name} has glibc {there.libc}, and this node links {here.libc}", fix)
    elif there.target not in target_lineage(here.target):
        text = f"this {here.target} node cannot run all code for {there.target}, and builds may try"
        yield warning(text, fix)
    else:
        yield ok(f"this node can build for {name}, {there}")


def check_gpu(ctx: CheckContext) -> Iterator[Finding]:
    """Check that the GPU and driver match the profile, and can run the packages."""
    workspace = ctx.workspace
    host, local = workspace.host, workspace.local_host
    findings = [each for node in ctx.nodes for each in _incompatibilities(node, host)]
    if not ctx.plan:  # the store may serve other machines too
        findings = [each._replace(level="warning") for each in findings]
    smi = find_command("nvidia-smi", workspace.environ)
    if host.profile and local.cuda_driver:
        findings += _compare_with_profile(host, local)
    elif smi and not (local.cuda_driver or host.cuda_arch):
        fix = "run it to see why; on a login node, describe the GPUs in a machine profile"
        findings.append(warning(f"{smi} shows no GPU", fix))
    yield from findings
    if not findings:
        where = f"the profile {host.profile}" if host.profile else "this node"
        seen = "" if local.cuda_driver or not host.cuda_arch else "; this node has none to compare"
        yield ok(f"{where} has {_gpus_of(host)}{seen}")


def check_unused(ctx: CheckContext) -> Iterator[Finding]:
    """Check for an unused MPI, GPU or fabric: in the plan, or else in the shell and the store."""
    workspace, store = ctx.workspace, ctx.workspace.store
    if ctx.plan:
        found = list(advice_for(workspace, ctx.plan.graph, ctx.specs))
    else:
        policy = site_policy(workspace)
        graphs = (each.graph for each in store.own.all() if store.is_explicit(each.node))
        found = [
            *gpus.check_cluster(workspace),
            *mpi.check_shell(workspace, policy),
            *fabric.check_libraries(workspace, policy),
            *advice_for(workspace, Graph.union(graphs), ()),
        ]
    findings = [warning(advice.text, advice.fix) for advice in found]
    yield from findings or [ok("no MPI, GPU or fabric of the site's is known to be left unused")]


def _gpus_of(host: Host) -> str:
    kinds = (f"{GPU_KINDS[kind].variant}={','.join(archs)}" for kind, archs in host.gpus.items())
    gpus = " ".join(kinds) or "no GPU"
    return gpus + (f" and driver {host.cuda_driver}" if host.cuda_driver else "")


def _compare_with_profile(host: Host, local: Host) -> Iterator[Finding]:
    fix = f"if it is meant for this node, run `hpcpkg machine detect --save {host.profile}`"
    text = f"the profile {host.profile} has {_gpus_of(host)}; this node has {_gpus_of(local)}"
    driver = Version(local.cuda_driver)
    if not all(_runs_on(host.cuda_arch, gpu) for gpu in local.cuda_arch):
        yield warning(text, fix)  # a login node often has another GPU
    elif host.cuda_driver and _newest_cuda(local.cuda_driver) < _newest_cuda(host.cuda_driver):
        yield problem(f"{text}, too old for the toolkit that may be chosen", fix)
    elif not host.cuda_driver or driver not in VersionSet.parse(host.cuda_driver):
        yield warning(text, fix)


def _incompatibilities(node: Node, host: Host) -> Iterator[Finding]:
    if node.name == "cuda" and host.cuda_driver:
        newest = _newest_cuda(host.cuda_driver)
        for _, toolkit, first in (row for row in DRIVERS if int(row[1]) > newest):
            if node.version in VersionSet.parse(toolkit):
                text = f"{node.label} needs driver {first} or later, not {host.cuda_driver}"
                yield problem(text, f"ask for ^cuda@:{newest}, or have the driver upgraded")
    built = [word for word in value_words(node.variants.get("cuda_arch", ())) if word != "none"]
    unsupported = [gpu for gpu in host.cuda_arch if not _runs_on(built, gpu)]
    if built and unsupported and node.variants.get("cuda", True):
        text = f"{node.label} has cuda_arch={','.join(built)}, not for {_gpus_of(host)}"
        fix = f"ask for cuda_arch={','.join(unsupported)}, or choose a profile with --machine"
        yield problem(text, fix)
    # An AMD GPU runs only the code for its own target, whatever features follow the colon.
    targets = value_words(node.variants.get("amdgpu_target", ()))
    covered = {word.partition(":")[0] for word in targets if word.startswith("gfx")}
    lacking = [gpu for gpu in host.amdgpu_target if gpu.partition(":")[0] not in covered]
    if covered and lacking and node.variants.get("rocm", True):
        text = f"{node.label} has amdgpu_target={','.join(targets)}, not for {_gpus_of(host)}"
        fix = f"ask for amdgpu_target={','.join(lacking)}, or choose a profile with --machine"
        yield problem(text, fix)


def _newest_cuda(driver: str) -> int:
    """The last major release of CUDA that a driver runs."""
    refused = (int(cuda) for old, cuda, _ in DRIVERS if Version(driver) in VersionSet.parse(old))
    return min(refused, default=int(DRIVERS[-1][1]) + 1) - 1


def _runs_on(built: Sequence[str], gpu: str) -> bool:
    """Whether ``gpu`` can run machine code that was built for any of the ``cuda_arch`` values."""
    codes = (DeviceCode.for_arch(arch) for arch in built if arch[0].isdigit())
    return any(code.runs_on(DeviceCode.for_arch(gpu).capability) for code in codes)
