import re
from pathlib import Path

from hpcpkg.package import (
    CMakePackage,
    CudaPackage,
    RecipeError,
    conflicts,
    default_args,
    depends_on,
    extends,
    license,
    variant,
    version,
    when,
)


# Differences from Spack's recipe, beside those of the whole stack, which aluminum's lists:
# - +nccl ^nccl ^aluminum ^dihydrogen: NCCL can be turned off, and comes by way of the other three.
# - ^cuda ^cudnn ^cutensor: see the reasons below.
# - ^cereal: any will do, since ours answers to the name that LBANN's CMake files ask for.
# - ^cmake: Hydrogen needs 3.22 anyway.
# - ^conduit: CMake stops if it has no MPI.
# - ^opencv: ours has the modules that Spack asks for, and no variants for them.
# - ^py-protobuf ^protobuf: code from protoc 3.20 and later runs on newer runtimes, up to 6.
# - ^py-numpy: the front end imports it.
# - ^python: CMake links libpython.
# - +generator ^gmake ^ninja CMAKE_GENERATOR CMAKE_MAKE_PROGRAM: nothing needs Ninja, which stays
#   a choice.
# - +boost +caliper +nvshmem +onednn +onnx +slingshot +vtune: there are no recipes for what they
#   link.
# - +unit_tests: the tests are not installed.
# - +gold +lld CMAKE_*_LINKER_FLAGS: every link already makes an RPATH. For another linker, or for
#   frame pointers, say ldflags=-fuse-ld=gold or cxxflags=..., as for any package.
# - LBANN_WITH_ALUMINUM LBANN_WITH_DIHYDROGEN: CMake reads neither.
# - BLAS_LIBRARIES LAPACK_LIBRARIES MPI_ASSUME_NO_BUILTIN_MPI: Hydrogen's CMake file looks for these
#   libraries again, and must find the same.
# - Python_EXECUTABLE LBANN_PFE_PYTHON_EXECUTABLE: python and python3 are one command.
# - PYTHON_EXECUTABLE Python3_EXECUTABLE: they serve CMake modules that LBANN does not use.
# - LBANN_PFE_PYTHONPATH: in both it is the build's PYTHONPATH, which each tool makes its own way.
class Lbann(CMakePackage, CudaPackage):
    """The Livermore Big Artificial Neural Network toolkit, which trains on thousands of GPUs."""

    homepage = "https://lbann.readthedocs.io"
    git = "https://github.com/LLNL/lbann.git"
    url = "https://github.com/LLNL/lbann/archive/v{version}.tar.gz"
    link_libraries = ("liblbann",)

    license("Apache-2.0")

    version("0.104", sha256="a847c7789082ab623ed5922ab1248dd95f5f89d93eed44ac3d6a474703bbc0bf")
    version("0.103", sha256="9da1bf308f38323e30cb07f8ecf8efa05c7f50560e8683b9cd961102b1b3e25a")

    with default_args(description="Communicate between GPUs with NCCL"):
        variant("nccl", default=False)
        variant("nccl", default=True, when="+cuda")
    variant("dtype", default="float", values=("float", "double"), description="The type of data")
    variant("distconv", default=False, sticky=True, description="Spread convolutions over GPUs")
    variant("deterministic", default=False, description="Give the same result on every run")
    variant("fft", default=False, description="Build the Fourier transform layer")
    variant("half", default=False, description="Support 16-bit floating point")
    variant("numpy", default=False, description="Read NumPy's files")
    variant("vision", default=False, description="Read and transform images")
    variant("python", default=True, sticky=True, description="Run data readers written in Python")
    variant("pfe", default=True, sticky=True, description="Install the Python front end")
    variant("nvprof", default=False, description="Mark operations for NVIDIA's profiler")
    variant("asan", default=False, description="Check memory accesses with AddressSanitizer")
    variant("shared", default=True, description="Build a shared library")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("cmake@3.22:", type="build", reason="older ones hand -pthread to nvcc, or miss CUDA")

    depends_on("aluminum@1.4.1:")
    depends_on("hydrogen@1.5.3: +shared+openmp+int64")
    depends_on("hydrogen build_type=Debug", when="build_type=Debug")
    depends_on("dihydrogen@0.2:")
    depends_on("mpi@3:")
    depends_on("hwloc@1.11:")
    depends_on("cereal")
    depends_on("clara")
    depends_on("conduit@0.7: +hdf5+mpi")
    depends_on("protobuf@3.10:21.12")
    depends_on("spdlog@1.11:1.12.0")
    depends_on("zlib-api")
    depends_on("zstr")

    # LBANN has no option for these: it uses whatever Hydrogen was built with.
    for _name in ("cuda", "half"):
        depends_on(f"hydrogen+{_name}", when=f"+{_name}")
        depends_on(f"hydrogen~{_name}", when=f"~{_name}")
    for _name in ("cuda", "nccl"):
        depends_on(f"dihydrogen+{_name}", when=f"+{_name}")
        depends_on(f"dihydrogen~{_name}", when=f"~{_name}")

    with when("+cuda"):
        depends_on("cuda+math", reason="it links cuFFT")
        depends_on("hwloc+cuda+nvml")
        depends_on("cudnn@8.0.2:8", reason="it is older than cuDNN 9, which dropped many calls")
        depends_on("cutensor@1", reason="it calls cutensorInitTensorDescriptor, gone in cuTENSOR 2")

    depends_on("dihydrogen+distconv", when="+distconv")
    depends_on("hdf5+mpi", when="+distconv")
    depends_on("fftw@3.3: +openmp", when="+fft")
    depends_on("half", when="+half")
    depends_on("cnpy", when="+numpy")
    depends_on("opencv@4.1: +jpeg+png+tiff", when="+vision")

    # CMake links libpython for either of these.
    for _name in ("python", "pfe"):
        extends("python@3: +shared", when=f"+{_name}", type=("build", "link", "run"))
        depends_on("python-venv", when=f"+{_name}", type=("build", "run"))
    with when("+pfe"):
        depends_on("py-setuptools", type="build")
        depends_on("py-numpy", type="run")
        depends_on("protobuf@3.20:", reason="py-protobuf refuses the code of an older protoc")
        depends_on(
            "py-protobuf@3.20:6",
            type=("build", "run"),
            reason="the front end reads FieldDescriptor.label, gone in py-protobuf 7",
        )

    conflicts("~cuda", when="+nccl", msg="NCCL needs +cuda")
    conflicts("~cuda", when="+nvprof", msg="the profiler needs +cuda")

    def patch(self, ctx):
        # CMake's own module takes over. LBANN's needs distutils, which Python 3.12 dropped, and
        # links every libpython in the folder, of whatever version.
        (ctx.source / "cmake/modules/FindPython.cmake").unlink(missing_ok=True)
        if ctx.spec.satisfies("@0.104"):
            # Some standard libraries compare through a const object, and keep isfinite in std.
            compare = "bool operator<(const MemUsage& other)"
            profiler = "src/callbacks/memory_profiler.cpp"
            ctx.replace(profiler, re.escape(f"{compare} {{"), f"{compare} const {{")
            using = "namespace lbann { using std::isfinite;"
            ctx.replace("src/optimizers/adam.cpp", r"^namespace lbann \{$", using)

    def cmake_args(self, ctx):
        options = {
            "BUILD_SHARED_LIBS": "shared",
            "LBANN_DATATYPE": "dtype",
            "LBANN_DETERMINISTIC": "deterministic",
            "LBANN_WITH_ADDRESS_SANITIZER": "asan",
            "LBANN_WITH_CNPY": "numpy",
            "LBANN_WITH_DISTCONV": "distconv",
            "LBANN_WITH_EMBEDDED_PYTHON": "python",
            "LBANN_WITH_FFT": "fft",
            "LBANN_WITH_PYTHON_FRONTEND": "pfe",
            "LBANN_WITH_VISION": "vision",
        }
        if ctx.spec.satisfies("+cuda"):
            options["LBANN_WITH_NVPROF"] = "nvprof"
        unused = ["BOOST", "CALIPER", "ONEDNN", "ONNX", "TBINF", "UNIT_TESTING", "VTUNE"]
        if ctx.spec.satisfies("+distconv"):
            unused.append("NVSHMEM")
        args = [
            *(self.define_from_variant(ctx, option, name) for option, name in options.items()),
            *(self.define(f"LBANN_WITH_{name}", False) for name in unused),
            self.define("LBANN_WITH_CONDUIT", True),
            self.define("LBANN_WITH_HWLOC", True),
            self.define("protobuf_MODULE_COMPATIBLE", True),
            self.define("MPI_C_COMPILER", ctx.dependency("mpi").command("mpicc")),
            self.define("CMAKE_CXX_STANDARD", 17),
            *([self.define("CMAKE_CUDA_STANDARD", 17)] if ctx.spec.satisfies("+cuda") else []),
            self.define("MPI_ASSUME_NO_BUILTIN_MPI", True),
            self.define("MPI_CXX_COMPILER", ctx.dependency("mpi").command("mpicxx")),
            self.define("HWLOC_DIR", ctx.dependency("hwloc").prefix),
            self.define("BLAS_LIBRARIES", ctx.dependency("blas").libraries),
            self.define("LAPACK_LIBRARIES", ctx.dependency("lapack").libraries),
        ]
        for name in ("CUDNN", "cuTENSOR", "NCCL"):
            if name.lower() in ctx.spec:
                args.append(self.define(f"{name}_LIBRARY", ctx.dependency(name.lower()).libraries))
        if ctx.spec.satisfies("%python"):
            python = ctx.dependency("python-venv").command("python")
            args.append(self.define("Python_EXECUTABLE", python))
        if ctx.spec.satisfies("+pfe"):
            args.append(self.define("LBANN_PFE_PYTHON_EXECUTABLE", python))
            args.append(self.define("LBANN_PFE_PYTHONPATH", ctx.env.get("PYTHONPATH", "")))
        return args

    def install(self, ctx):
        super().install(ctx)
        # CMake runs setup.py, and takes no notice if it fails.
        front_end = any(ctx.prefix.glob("lib/python3*/site-packages/lbann/__init__.py"))
        if ctx.spec.satisfies("+pfe") and not front_end:
            raise RecipeError("setup.py did not install the Python front end; the log says why")

    def run_environment(self, ctx, env):
        for folder in ctx.prefix.glob("lib/python3*/site-packages"):
            env.prepend_path("PYTHONPATH", folder)

    def test(self, ctx):
        if ctx.spec.satisfies("+pfe"):
            ctx.run(ctx.dependency("python-venv").command("python"), "-c", "import lbann")
        # With +cuda, the program starts only where there is a GPU.
        if ctx.spec.satisfies("~cuda") or Path("/dev/nvidiactl").exists():
            ctx.expect("--prototext", ctx.output(ctx.prefix / "bin/lbann", "--help"))
