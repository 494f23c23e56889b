import re

from hpcpkg.package import (
    CMakePackage,
    CudaPackage,
    RecipeError,
    conflicts,
    default_args,
    depends_on,
    license,
    requires,
    variant,
    version,
    when,
)


# Differences from Spack's recipe, beside those of the whole stack, which aluminum's lists:
# - +nccl ^hydrogen: the variant chooses Aluminum's backend. CMake asks for Hydrogen 1.5.
# - ^nccl: Aluminum brings it, and the solver hands it cuda_arch.
# - ^cuda ^cudnn: with +cuda, DistConv or not, CMake links cuDNN and a library that 12.9 dropped.
# - +nvshmem: there is no recipe for NVSHMEM.
# - +developer +ci +coverage H2_DEVELOPER_BUILD H2_CI_BUILD H2_ENABLE_CODE_COVERAGE: off unless
#   asked for, and they serve work on DiHydrogen itself.
# - BLAS_LIBRARIES LAPACK_LIBRARIES: Hydrogen's CMake file looks for them again.
# - Aluminum_ROOT cuDNN_ROOT spdlog_ROOT: each is on CMAKE_PREFIX_PATH.
class Dihydrogen(CMakePackage, CudaPackage):
    """Tensors spread over many nodes and GPUs, and convolutions on them, for LBANN."""

    homepage = "https://github.com/LLNL/DiHydrogen"
    git = "https://github.com/LLNL/DiHydrogen.git"
    url = "https://github.com/LLNL/DiHydrogen/archive/v{version}.tar.gz"
    link_libraries = ("libH2Core",)

    license("Apache-2.0")

    version("0.3.0", sha256="8dd143441a28e0c7662cd92694e9a4894b61fd48508ac1d77435f342bc226dcf")

    with default_args(description="Communicate between GPUs with NCCL"):
        variant("nccl", default=False)
        variant("nccl", default=True, when="+cuda")
    variant("distconv", default=False, sticky=True, description="Spread convolutions over GPUs")
    variant("dace", default=False, sticky=True, description="Load convolutions that DaCe compiled")
    variant("shared", default=True, description="Build shared libraries")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("cmake@3.21:", type="build", reason="older ones hand -pthread to nvcc, or miss CUDA")
    depends_on("hydrogen@1.5: +al")
    depends_on("mpi@3:")
    depends_on("spdlog@1.11:1.12.0")
    depends_on("aluminum@1.4.1: +cuda+nccl", when="+distconv")

    with when("+cuda"):
        depends_on("cuda@11:12.8", reason="it links libnvToolsExt, which CUDA 12.9 dropped")
        depends_on("cudnn")
        depends_on("hydrogen+cuda")
        depends_on("hydrogen+nccl", when="+nccl")
        depends_on("hydrogen~nccl", when="~nccl")

    conflicts("~cuda", when="+nccl", msg="NCCL needs +cuda")
    requires("+cuda+nccl", when="+distconv", msg="DistConv runs only on GPUs, over NCCL")
    for _arch in ("35", "37", "50", "52", "53"):
        conflicts(f"cuda_arch={_arch}", msg="DiHydrogen needs Pascal or newer")

    def cuda_use(self, ctx):
        # Outside DistConv this release calls CUDA's runtime, and need not hold a kernel.
        use = super().cuda_use(ctx)
        return "link" if use and ctx.spec.satisfies("~distconv") else use

    def cmake_args(self, ctx):
        options = {
            "BUILD_SHARED_LIBS": "shared",
            "H2_ENABLE_ALUMINUM": "distconv",
            "H2_ENABLE_CUDA": "cuda",
            "H2_ENABLE_DACE": "dace",
            "H2_ENABLE_DISTCONV_LEGACY": "distconv",
            "H2_ENABLE_OPENMP": "distconv",
        }
        libraries = {"NCCL_LIBRARY": "nccl", "cuDNN_LIBRARY": "cudnn"}
        return [
            *(
                self.define(option, ctx.dependency(name).libraries)
                for option, name in libraries.items()
                if name in ctx.spec
            ),
            *(self.define_from_variant(ctx, option, name) for option, name in options.items()),
            self.define("H2_ENABLE_TESTS", False),
            self.define("CMAKE_CXX_STANDARD", 17),
            *([self.define("CMAKE_CUDA_STANDARD", 17)] if ctx.spec.satisfies("+cuda") else []),
            self.define("MPI_ASSUME_NO_BUILTIN_MPI", True),
            self.define("MPI_CXX_COMPILER", ctx.dependency("mpi").command("mpicxx")),
            self.define("HWLOC_DIR", ctx.dependency("hwloc").prefix),
            self.define("BLAS_LIBRARIES", ctx.dependency("blas").libraries),
            self.define("LAPACK_LIBRARIES", ctx.dependency("lapack").libraries),
        ]

    def test(self, ctx):
        has_cuda = re.search(
            r"^#\s*define H2_HAS_CUDA(?! 0)",
            (ctx.prefix / "include/h2_config.hpp").read_text(),
            re.MULTILINE,
        )
        if bool(has_cuda) != ctx.spec.satisfies("+cuda"):
            raise RecipeError("h2_config.hpp disagrees with the variant cuda")
