"""The mixins for packages that use CUDA, which turn ``cuda_table`` into rules for the solver."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar

from hpcpkg.model.envops import EnvChanges
from hpcpkg.model.spec import value_words
from hpcpkg.recipe import cuda_table as table
from hpcpkg.recipe.directives import conflicts, depends_on, variant
from hpcpkg.recipe.gpus import GPU_KINDS
from hpcpkg.recipe.package import Package
from hpcpkg.recipe.variants import any_combination_of

if TYPE_CHECKING:
    from hpcpkg.recipe.context import Context


def _constrain_by_driver() -> None:
    for too_old, major, oldest in table.DRIVERS:
        reason = f"CUDA {major} needs driver {oldest} or newer"
        condition = f"+cuda host_cuda_driver={too_old}"
        depends_on(f"cuda@:{int(major) - 1}", when=condition, reason=reason)


def _constrain_by_gpu() -> None:
    for names, toolkits, gpus in table.ARCHITECTURES:
        first, _, last = toolkits.partition(":")
        for name in names.split():
            if last:
                reason = f"CUDA {int(last.partition('.')[0]) + 1} dropped {gpus}"
            else:
                reason = f"sm_{name} ({gpus}) arrived in CUDA {first}"
            depends_on(f"cuda@{toolkits}", when=f"cuda_arch={name}", reason=reason)


def _constrain_by_compiler() -> None:
    for compiler, rows in table.HOST_COMPILERS.items():
        for release, first in rows:
            reason = f"an older nvcc does not accept {compiler} {release} as its host compiler"
            condition = f"+cuda %[virtuals=cxx] {compiler}@{release}:"
            depends_on(f"cuda@{first}:", when=condition, reason=reason)
    for compiler, command in table.REFUSED_COMPILERS.items():
        reason = f"nvcc does not accept {command} as its host compiler"
        conflicts(f"%[virtuals=cxx] {compiler}", when="+cuda", msg=reason)


def _constrain_by_glibc() -> None:
    for release, first, functions in table.GLIBC:
        reason = f"the headers of an older CUDA clash with glibc {release} over {functions}"
        depends_on(f"cuda@{first}:", when=f"+cuda host_glibc={release}:", reason=reason)


class CudaLinkPackage(Package):
    """With ``+cuda``, calls CUDA's libraries and has no kernels: one build serves every GPU."""

    _revision: ClassVar[int] = 1

    variant("cuda", default=False, description="Use NVIDIA GPUs")
    depends_on("cuda", when="+cuda")
    _constrain_by_driver()

    def cuda_use(self, ctx: Context) -> str:
        """The use of CUDA that the inspection of the prefix must find."""
        return "link" if ctx.spec.satisfies("+cuda") else ""


class CudaPrebuiltPackage(CudaLinkPackage):
    """Ships precompiled kernels. ``cuda_arch`` names the GPUs that must run them."""

    _revision: ClassVar[int] = 1

    variant(
        "cuda_arch",
        values=any_combination_of(*(n for row in table.ARCHITECTURES for n in row[0].split())),
        sticky=True,
        gpu="nvidia",
        when="+cuda",
        description="The GPUs to run on, by compute capability",
    )
    _constrain_by_gpu()

    def cuda_use(self, ctx: Context) -> str:
        """The use of CUDA that the inspection of the prefix must find."""
        return "prebuilt" if ctx.spec.satisfies("+cuda") else ""

    def cuda_archs(self, ctx: Context) -> list[str]:
        """The values of ``cuda_arch``, the oldest GPU first."""
        names = set(value_words(ctx.spec.variants.get("cuda_arch", ()))) - {"none"}
        return sorted(names, key=lambda name: (int(name.rstrip("af")), name))


class CudaPackage(CudaPrebuiltPackage):
    """With ``+cuda``, compiles kernels for each ``cuda_arch``."""

    _revision: ClassVar[int] = 1

    depends_on("cxx", when="+cuda", type="build", reason="nvcc needs a host compiler")
    conflicts(
        "cuda_arch=none",
        when="+cuda",
        msg=f"name the GPU with cuda_arch={GPU_KINDS['nvidia'].examples}, or describe the compute "
        "nodes in a machine profile (hpcpkg machine detect)",
    )
    _constrain_by_compiler()
    _constrain_by_glibc()

    def cuda_use(self, ctx: Context) -> str:
        """The use of CUDA that the inspection of the prefix must find."""
        return "kernels" if ctx.spec.satisfies("+cuda") else ""

    def cuda_flags(self, ctx: Context) -> list[str]:
        """nvcc's flags for each ``cuda_arch``, for a build that does not use CMake."""
        flags = [f"-gencode=arch=compute_{name},code=sm_{name}" for name in self.cuda_archs(ctx)]
        # The PTX of the newest lets the driver compile for GPUs that are newer still.
        newest = self.cuda_archs(ctx)[-1:]
        return flags + [f"-gencode=arch=compute_{name},code=compute_{name}" for name in newest]

    def build_environment(self, ctx: Context, env: EnvChanges) -> None:
        """Set the toolkit, the host compiler and the GPUs for CMake and nvcc."""
        super().build_environment(ctx, env)
        if not ctx.spec.satisfies("+cuda"):
            return
        env.set("CUDACXX", ctx.dependency("cuda").command("nvcc"))
        env.set("CUDAARCHS", ";".join(self.cuda_archs(ctx)))
        for name in ("CUDAHOSTCXX", "NVCC_CCBIN"):
            env.set(name, ctx.env["CXX"])
        if ccache := ctx.env.get("HPCPKG_CCACHE"):
            env.set("CMAKE_CUDA_COMPILER_LAUNCHER", ccache)
            # The host compiler is a wrapper that each build rewrites, so its mtime is useless.
            env.set("CCACHE_COMPILERCHECK", "content")
