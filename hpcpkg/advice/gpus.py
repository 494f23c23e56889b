"""Checks for GPUs, in this node, a profile or Slurm, that the packages would not use."""

from __future__ import annotations

import shlex
from collections.abc import Iterator

from hpcpkg.advice.request import Advice, SolvedRequest
from hpcpkg.base.locations import shipped
from hpcpkg.host.cluster_gpus import PartitionGpus, cluster_gpus
from hpcpkg.host.commands import find_command
from hpcpkg.model.spec import Spec, VariantRequest
from hpcpkg.recipe.gpus import GPU_KINDS
from hpcpkg.workspace import Workspace

_CUDA = VariantRequest("cuda", ("true",))


def check(request: SolvedRequest) -> Iterator[Advice]:
    """Advice for each root that could use GPUs and does not, unless the user turned that off."""
    host = request.workspace.host
    for spec, root in request.roots:
        for name, kind in GPU_KINDS.items():
            is_off = root.variants.get(kind.switch) is False and not (root.external or spec.hash)
            if not (is_off and _is_unspecified(request, root.name, kind.switch)):
                continue
            if kind.variant in request.pool[root.name].variants or "mpi" in root.provides:
                if name in host.gpus:
                    yield _idle_gpus(request, spec._replace(name=root.name), name)
                elif name == "nvidia" and not (host.gpus or host.profile):
                    yield from _gpus_elsewhere(request, spec._replace(name=root.name))
    for spec, root, mpi in request.mpis_in_use():
        lacks_cuda = root.variants.get("cuda") is True and mpi.variants.get("cuda") is False
        if lacks_cuda and not mpi.external and _is_unspecified(request, mpi.name, "cuda"):
            text = f"{root.name} is +cuda, and its MPI, {mpi.label}, cannot take GPU buffers"
            yield Advice(text, request.how_to_ask(spec, Spec(mpi.name, variants=(_CUDA,))))


def check_cluster(workspace: Workspace) -> Iterator[Advice]:
    """Advice for a login node whose cluster has GPUs that no profile describes."""
    host = workspace.host
    if not (host.gpus or host.profile):
        if profile := _gpu_profile(workspace):
            text = f"the profile {profile} has GPUs, and packages are built without them"
            yield Advice(text, f"run `hpcpkg config add config:machine:{profile}`")
        elif listed := cluster_gpus(workspace.cache_dir, workspace.environ):
            text = f"{_describe_slurm_gpus(listed)}, and packages are built without them"
            yield Advice(text, _how_to_save_profile(listed[0]))


def _is_unspecified(request: SolvedRequest, name: str, variant: str) -> bool:
    """Whether neither the request nor packages.yaml sets ``variant`` of the package ``name``."""
    pool = request.pool
    keys = (name, "all", *pool.virtuals_of(name))
    asked = [each for key in keys for spec in pool.named.get(key, ()) for each in spec.variants]
    asked += (each for key in keys for each in pool.problem.policy.of(key).variants)
    asked += (each for spec, _ in request.roots for each in spec.variants if each.propagate)
    return all(each.name != variant for each in asked)


def _idle_gpus(request: SolvedRequest, spec: Spec, gpu: str) -> Advice:
    host, kind = request.workspace.host, GPU_KINDS[gpu]
    where = f"the profile {host.profile}" if host.profile else "this node"
    text = f"{where} has GPUs ({kind.variant}={','.join(host.gpus[gpu])})"
    wanted = Spec(spec.name, variants=(VariantRequest(kind.switch, ("true",)),))
    return Advice(
        f"{text}, and {spec.name} is built without them", request.how_to_ask(spec, wanted)
    )


def _gpus_elsewhere(request: SolvedRequest, spec: Spec) -> Iterator[Advice]:
    """Advice on a node with no GPU, if there is a sign that the cluster has NVIDIA's."""
    workspace, with_cuda = request.workspace, Spec(spec.name, variants=(_CUDA,))
    without = f"and {spec.name} is built without them"
    if profile := _gpu_profile(workspace):
        fix = request.how_to_ask(spec, with_cuda, machine=profile)
        yield Advice(f"the profile {profile} has GPUs, {without}", fix)
    elif listed := cluster_gpus(workspace.cache_dir, workspace.environ):
        archs = tuple(sorted({gpus.cuda_arch for gpus in listed} - {""}))
        has_kernels = "cuda_arch" in request.pool[spec.name].variants
        fix = _how_to_save_profile(listed[0])
        if archs or not has_kernels:
            named = (_CUDA, VariantRequest("cuda_arch", archs)) if has_kernels else (_CUDA,)
            once = request.how_to_ask(spec, Spec(spec.name, variants=named))
            fix = f"{once}; to make it the default, {fix}"
        yield Advice(f"{_describe_slurm_gpus(listed)}, {without}", fix)
    elif smi := find_command("nvidia-smi", workspace.environ):
        fix = "run it to see why, or run `hpcpkg machine detect gpu --save` on a node with a GPU"
        yield Advice(f"{smi} shows no GPU, and so {spec.name} is built without CUDA", fix)


def _gpu_profile(workspace: Workspace) -> str:
    """The first profile with GPUs that is not a shipped example; empty if there is none."""
    profiles, examples = workspace.config.machines.values(), f"{shipped('config')}/"
    own = (each for each in profiles if not each.origin.file.startswith(examples))
    return next((each.name for each in own if each.cuda_arch), "")


def _describe_slurm_gpus(listed: list[PartitionGpus]) -> str:
    kinds = [f"{gpus.model} in {gpus.partition}".lstrip() for gpus in listed]
    return f"Slurm lists GPUs ({', '.join([*kinds[:3], '...'] if kinds[3:] else kinds)})"


def _how_to_save_profile(gpus: PartitionGpus) -> str:
    gres = f"gpu:{gpus.model}:1" if gpus.model else "gpu:1"
    srun = shlex.join(["srun", f"--partition={gpus.partition}", f"--gres={gres}"])
    select = "hpcpkg config add config:machine:gpu"
    return f"run `{srun} hpcpkg machine detect gpu --save` and `{select}`"
