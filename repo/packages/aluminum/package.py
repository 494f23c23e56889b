from hpcpkg.package import (
    CMakePackage,
    CudaPackage,
    conflicts,
    default_args,
    depends_on,
    license,
    requires,
    run_program,
    variant,
    version,
    when,
)


# Differences of all four recipes of LBANN's stack from Spack's:
# - +rocm +roctracer +amdgpu_target *_ROCM *_ROCTRACER: there are no recipes for ROCm, and these
#   options are off unless asked for.
# - +build_system +ipo CMAKE_INTERPROCEDURAL_OPTIMIZATION: our CMakePackage has neither variant.
# - CMAKE_BUILD_RPATH CMAKE_INSTALL_RPATH_USE_LINK_PATH: the compiler wrapper writes the run paths.
# - CMAKE_EXPORT_COMPILE_COMMANDS CMAKE_VERBOSE_MAKEFILE CMAKE_INSTALL_MESSAGE
#   CMAKE_POLICY_DEFAULT_CMP0090: they change nothing that is installed.
# - FETCHCONTENT_FULLY_DISCONNECTED: no build of ours may download.
# - CUDAToolkit_ROOT CUDA_TOOLKIT_ROOT_DIR: CMake finds the toolkit from the nvcc that it is given.
# - CMAKE_CUDA_FLAGS: with GCC, Spack's is empty. Ours reach nvcc's host compiler by its wrapper.
# - HWLOC_DIR: without it, Aluminum's CMake module takes any hwloc that lies beside the MPI. The
#   other three run that module again.
# - NCCL_LIBRARY cuDNN_LIBRARY CUDNN_LIBRARY cuTENSOR_LIBRARY: a site's copy from a wheel has no
#   libNAME.so for CMake to find.
# - ^mpi: they call MPI 3.
# - MPI_CXX_COMPILER: mpicxx and mpic++ are one command.
# - MPI_C_COMPILER MPI_Fortran_COMPILER MPIEXEC_*: only LBANN looks for MPI's C, none for its
#   Fortran, and no build starts a parallel program.
#
# Differences from Spack's recipe, which benchmarks/spack_lbann.py checks:
# - +nccl: on with +cuda, since CMake stops if there is no GPU backend.
# - ^nccl ^cuda: CMake asks for NCCL 2.14 and CUDA 11. Our NCCL has no ~cuda.
# - +slingshot: there is no recipe for aws-ofi-nccl.
# - +tests +benchmarks ALUMINUM_ENABLE_TESTS ALUMINUM_ENABLE_BENCHMARKS: off unless asked for, and
#   they need git submodules that the release archives lack.
# - ALUMINUM_DEBUG_HANG_CHECK AL_DEBUG_HANG_CHECK: the first changes its name within 1.4. All that
#   it does is to set the second.
# - ^c CMAKE_C_COMPILER: the project has no C.
class Aluminum(CMakePackage, CudaPackage):
    """Collective communication for deep learning, over MPI and NCCL, in step with GPU streams."""

    homepage = "https://github.com/LLNL/Aluminum"
    git = "https://github.com/LLNL/Aluminum.git"
    url = "https://github.com/LLNL/Aluminum/archive/v{version}.tar.gz"
    link_libraries = ("libAl",)

    license("Apache-2.0")

    version("1.4.1", sha256="d130a67fef1cb7a9cb3bbec1d0de426f020fe68c9df6e172c83ba42281cd90e3")
    version("1.4.0", sha256="ac54de058f38cead895ec8163f7b1fa7674e4dc5aacba683a660a61babbfe0c6")
    version("1.3.1", sha256="28ce0af6c6f29f97b7f19c5e45184bd2f8a0b1428f1e898b027d96d47cb74b0b")

    with default_args(description="The NCCL backend"):
        variant("nccl", default=False)
        variant("nccl", default=True, when="+cuda")
    variant("ht", default=False, description="The backend that sends GPU data through the host")
    variant("cuda_rma", default=False, when="+cuda", description="The MPI-CUDA backend, with RMA")
    variant("nvtx", default=False, when="+cuda", description="Mark operations for the profiler")
    variant("shared", default=True, description="Build a shared library")
    variant("hang_check", default=False, description="Report operations that seem to hang")
    variant("trace", default=False, description="Trace operations at run time")
    variant("mpi_serialize", default=False, description="Make all MPI calls from one thread")
    variant("stream_mem_ops", default=False, description="Synchronise by stream memory operations")
    variant("thread_multiple", default=False, description="Be safe to call from several threads")

    depends_on("cxx", type="build")
    depends_on("cmake@3.21:", type="build", reason="older ones hand -pthread to nvcc, or miss CUDA")
    depends_on("mpi@3:")
    depends_on("hwloc@1.11:")

    with when("+cuda"):
        depends_on("cuda@11:")
        depends_on("cuda@:12.8", when="+nvtx", reason="CUDA 12.9 dropped libnvToolsExt")
        depends_on("hwloc+cuda+nvml", reason="it binds its progress thread near the GPU")
        depends_on("nccl@2.14:", when="+nccl")
        requires("+nccl", "+ht", "+cuda_rma", policy="any_of", msg="+cuda needs a GPU backend")

    # Given one of these alone, CMake turns CUDA on by itself and then finds none of its headers.
    conflicts("~cuda", when="+nccl", msg="the NCCL backend needs +cuda")
    conflicts("~cuda", when="+ht", msg="the host-transfer backend needs +cuda")

    def cmake_args(self, ctx):
        options = {
            "ALUMINUM_ENABLE_CUDA": "cuda",
            "ALUMINUM_ENABLE_HOST_TRANSFER": "ht",
            "ALUMINUM_ENABLE_MPI_CUDA": "cuda_rma",
            "ALUMINUM_ENABLE_MPI_CUDA_RMA": "cuda_rma",
            "ALUMINUM_ENABLE_NCCL": "nccl",
            "ALUMINUM_ENABLE_NVPROF": "nvtx",
            "ALUMINUM_ENABLE_STREAM_MEM_OPS": "stream_mem_ops",
            "ALUMINUM_ENABLE_THREAD_MULTIPLE": "thread_multiple",
            "ALUMINUM_ENABLE_TRACE": "trace",
            "ALUMINUM_MPI_SERIALIZE": "mpi_serialize",
            "AL_DEBUG_HANG_CHECK": "hang_check",
            "BUILD_SHARED_LIBS": "shared",
        }
        args = [
            *(self.define_from_variant(ctx, option, name) for option, name in options.items()),
            self.define("CMAKE_CXX_STANDARD", 17),
            *([self.define("CMAKE_CUDA_STANDARD", 17)] if ctx.spec.satisfies("+cuda") else []),
            self.define("MPI_ASSUME_NO_BUILTIN_MPI", True),
            self.define("MPI_CXX_COMPILER", ctx.dependency("mpi").command("mpicxx")),
            self.define("HWLOC_DIR", ctx.dependency("hwloc").prefix),
        ]
        if ctx.spec.satisfies("+nccl"):
            args.append(self.define("NCCL_LIBRARY", ctx.dependency("nccl").libraries))
        return args

    def test(self, ctx):
        if ctx.spec.satisfies("+cuda"):  # the library does not load without a driver
            ctx.expect("#define AL_HAS_CUDA", (ctx.prefix / "include/Al_config.hpp").read_text())
        else:
            ctx.expect("sum 3", run_program(self, ctx, "check.cpp", "-std=c++17", ranks=2))
