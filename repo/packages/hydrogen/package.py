import re

from hpcpkg.package import (
    CMakePackage,
    CudaPackage,
    conflicts,
    default_args,
    depends_on,
    license,
    run_program,
    variant,
    version,
    when,
)


# Differences from Spack's recipe, beside those of the whole stack, which aluminum's lists:
# - +blas BLAS_LIBRARIES LAPACK_LIBRARIES: name the library instead, as in ^openblas. Its files are
#   handed to CMake, which then cannot find the host's.
# - +nccl ^aluminum: the variant chooses Aluminum's backend.
# - ^cuda: cuBLAS and cuSOLVER are a variant of our toolkit.
# - +test: the tests are not installed.
# - Hydrogen_ENABLE_CUB Hydrogen_ENABLE_GPU_FP16: left out with ~cuda, where they do not exist.
# OpenBLAS has no cap on POWER: nothing in upstream's files asks for one.
class Hydrogen(CMakePackage, CudaPackage):
    """Dense linear algebra over many nodes and GPUs; LLNL's fork of Elemental."""

    homepage = "https://github.com/LLNL/Elemental"
    git = "https://github.com/LLNL/Elemental.git"
    url = "https://github.com/LLNL/Elemental/archive/v{version}.tar.gz"

    license("BSD-2-Clause")

    version("1.5.3", sha256="faefbe738bd364d0e26ce9ad079a11c93a18c6f075719a365fd4fa5f1f7a989a")
    version("1.5.2", sha256="a902cad3962471216cfa278ba0561c18751d415cd4d6b2417c02a43b0ab2ea33")

    with default_args(description="Communicate between GPUs with NCCL"):
        variant("nccl", default=False)
        variant("nccl", default=True, when="+cuda")
    variant("al", default=True, description="Communicate through Aluminum")
    variant("cub", default=True, when="+cuda", description="Pool GPU memory with CUB")
    variant("half", default=False, description="Support 16-bit floating point")
    variant("int64", default=False, description="Index matrices with 64-bit integers")
    variant("int64_blas", default=False, description="Call a BLAS that has 64-bit integers")
    variant("openmp", default=True, description="Use OpenMP threads")
    variant("omp_taskloops", default=False, when="+openmp", description="Use OpenMP's task loops")
    variant("shared", default=True, description="Build shared libraries")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("cmake@3.22:", type="build", reason="older ones hand -pthread to nvcc, or miss CUDA")
    depends_on("aluminum@0.7:", when="+al")
    depends_on("mpi@3:")
    depends_on("blas")
    depends_on("lapack")
    depends_on("half", when="+half")
    depends_on("cuda@11: +math", when="+cuda", reason="it links cuBLAS and cuSOLVER")

    with when("+cuda+al"):
        depends_on("aluminum+cuda+ht")
        depends_on("aluminum+nccl", when="+nccl")
        depends_on("aluminum~nccl", when="~nccl")

    conflicts("~al", when="+nccl", msg="Hydrogen reaches NCCL through Aluminum")
    conflicts("~cuda", when="+nccl", msg="NCCL needs +cuda")
    conflicts("~int64", when="+int64_blas", msg="a 64-bit BLAS turns 64-bit indices on")
    with default_args(msg="the BLAS's integers must have the size that int64_blas says"):
        conflicts("^openblas+ilp64", when="~int64_blas")
        conflicts("^openblas~ilp64", when="+int64_blas")

    def patch(self, ctx):
        # Intel MPI's flags hold quotes, and this header repeats them inside a string.
        header = '"${PROJECT_BINARY_DIR}/include/El/config.h"'
        ctx.replace("CMakeLists.txt", re.escape(f"  {header})") + "$", f"  {header} ESCAPE_QUOTES)")

    def cmake_args(self, ctx):
        options = {
            "BUILD_SHARED_LIBS": "shared",
            "Hydrogen_ENABLE_ALUMINUM": "al",
            "Hydrogen_ENABLE_CUDA": "cuda",
            "Hydrogen_ENABLE_HALF": "half",
            "Hydrogen_ENABLE_OPENMP": "openmp",
            "Hydrogen_USE_64BIT_BLAS_INTS": "int64_blas",
            "Hydrogen_USE_64BIT_INTS": "int64",
        }
        if ctx.spec.satisfies("+cuda"):
            options |= {"Hydrogen_ENABLE_CUB": "cub", "Hydrogen_ENABLE_GPU_FP16": "half"}
        if ctx.spec.satisfies("+openmp"):
            options |= {"Hydrogen_ENABLE_OMP_TASKLOOP": "omp_taskloops"}
        args = [
            *(self.define_from_variant(ctx, option, name) for option, name in options.items()),
            self.define("Hydrogen_ENABLE_TESTING", False),
            self.define("Hydrogen_GENERAL_LAPACK_FALLBACK", True),
            self.define("CMAKE_CXX_STANDARD", 17),
            *([self.define("CMAKE_CUDA_STANDARD", 17)] if ctx.spec.satisfies("+cuda") else []),
            self.define("MPI_ASSUME_NO_BUILTIN_MPI", True),
            self.define("MPI_CXX_COMPILER", ctx.dependency("mpi").command("mpicxx")),
            self.define("BLAS_LIBRARIES", ctx.dependency("blas").libraries),
            self.define("LAPACK_LIBRARIES", ctx.dependency("lapack").libraries),
        ]
        if ctx.spec.satisfies("+al"):
            args.append(self.define("HWLOC_DIR", ctx.dependency("hwloc").prefix))
        if ctx.spec.satisfies("+nccl"):
            args.append(self.define("NCCL_LIBRARY", ctx.dependency("nccl").libraries))
        return args

    def test(self, ctx):
        if ctx.spec.satisfies("+cuda"):  # the library does not load without a driver
            settings = (ctx.prefix / "include/El/hydrogen_config.h").read_text()
            ctx.expect("#define HYDROGEN_HAVE_CUDA", settings)
        else:
            flags = ["-std=c++17", "-fopenmp"]
            if ctx.spec.satisfies("+al"):
                flags += ctx.dependency("aluminum").link_flags
            ctx.expect("norm 4", run_program(self, ctx, "check.cpp", *flags, ranks=2))
