from pathlib import Path

from hpcpkg.package import (
    ON_THIS_HOST,
    CudaPackage,
    PythonPackage,
    conflicts,
    default_args,
    default_variants,
    depends_on,
    license,
    patch,
    pypi,
    variant,
    version,
    when,
)

FRAMEWORKS = {"pytorch": "py-torch", "tensorflow": "py-tensorflow"}


class Horovod(PythonPackage, CudaPackage):
    """Distributed training of deep learning models in PyTorch or TensorFlow."""

    homepage = "https://horovod.ai"
    git = "https://github.com/horovod/horovod.git"

    license("Apache-2.0")

    version(
        "0.28.1",
        sources=[
            pypi(
                "horovod",
                "0.28.1",
                "horovod-0.28.1.tar.gz",
                sha256="92a43f5a94c43907a56805bad15f19700c62ffc83b7ca483f9e104e229f67ef0",
            )
        ],
    )

    variant("nccl", default=True, when="+cuda", description="Exchange GPU tensors through NCCL")
    variant(
        "controllers",
        default="mpi",
        values=("mpi", "gloo"),
        multi=True,
        description="What coordinates the ranks and exchanges CPU tensors",
    )
    variant(
        "frameworks",
        default="pytorch",
        values=tuple(FRAMEWORKS),
        multi=True,
        description="The frameworks to build for",
    )

    default_variants("+cuda", when="host_gpu=nvidia")

    patch("current-tools.patch")
    patch("cuda-as-asked.patch")
    patch(
        "one-rank-average.patch",
        when="+nccl",
        fixes="an average over one rank loses its last elements",
    )
    patch("tensorflow.patch", when="frameworks=tensorflow")
    patch(
        "keras-2.patch",
        when="frameworks=tensorflow",
        fixes="the gradients of a Keras 3 optimizer are never averaged",
    )

    with default_args(type="build"):
        depends_on("c")
        depends_on("cxx")
        depends_on("cmake@3.20:", reason="it reads CUDAARCHS")
        depends_on("gmake")
        depends_on("py-setuptools@:81", reason="PyTorch asks for that, and no newer one was tried")

    with default_args(type=("build", "run")):
        depends_on("py-cffi@1.4:", when="frameworks=pytorch")
        depends_on("py-cloudpickle")
        depends_on("py-numpy")
        depends_on("py-packaging")
        depends_on("py-psutil")
        depends_on("py-pyyaml")
        depends_on("py-tf-keras", when="frameworks=tensorflow", reason="Horovod needs Keras 2")

    with default_args(type=("build", "link", "run")):
        depends_on("mpi", when="controllers=mpi")
        depends_on("py-torch@2.1:2.13", when="frameworks=pytorch")
        depends_on("py-tensorflow@2.18:2.22", when="frameworks=tensorflow")
    depends_on("nccl@2.7:", when="+nccl")

    # A framework that the site installed has no dependencies to say what it was built for.
    for _framework, _name in FRAMEWORKS.items():
        with when(f"frameworks={_framework}"):
            depends_on(f"{_name}+cuda", when="+cuda", type=("build", "link", "run"))
            for _minor in range(8, 16):
                depends_on(
                    f"python@3.{_minor}",
                    when=f"^{_name} for_python=3.{_minor}",
                    type=("build", "run"),
                    reason=f"the site's {_name} is installed for it",
                )
            for _major in (11, 12, 13):
                depends_on(
                    f"cuda@{_major}",
                    when=f"+cuda ^{_name} for_cuda={_major}",
                    reason=f"the site's {_name} is built for it",
                )

    conflicts(
        "~nccl",
        when="+cuda frameworks=tensorflow",
        msg="without NCCL, Horovod builds no GPU support for TensorFlow",
    )

    def patch(self, ctx):
        # Debugging information makes the build a third slower and the library ten times larger.
        ctx.replace("setup.py", "else 'RelWithDebInfo'", "else 'Release'")
        # An NCCL from NVIDIA's wheel has no libnccl.so.
        ctx.replace("cmake/Modules/FindNCCL.cmake", 'LIBNAME "nccl"', 'LIBNAME "libnccl.so.2"')

    def build_environment(self, ctx, env):
        super().build_environment(ctx, env)
        chosen = (*ctx.spec.variants["controllers"], *ctx.spec.variants["frameworks"])
        for part in ("mpi", "gloo", "pytorch", "tensorflow", "mxnet", "nvtx"):
            env.set(f"HOROVOD_{'WITH' if part in chosen else 'WITHOUT'}_{part.upper()}", 1)
        env.set("HOROVOD_CMAKE", ctx.dependency("cmake").command("cmake"))
        # Unset or empty, it means this machine's CPU; the compiler wrappers name the target's.
        env.set("HOROVOD_BUILD_ARCH_FLAGS", " ")
        env.set("CMAKE_POLICY_VERSION_MINIMUM", "3.5")  # for the bundled Gloo, under CMake 4
        if "mpi" in chosen:
            env.set("MPI_HOME", ctx.dependency("mpi").command("mpicxx").parent.parent)
        if ctx.spec.satisfies("+cuda"):
            env.set("HOROVOD_CUDA_HOME", ctx.dependency("cuda").prefix)
        if ctx.spec.satisfies("+nccl"):
            env.set("HOROVOD_GPU_OPERATIONS", "NCCL")
            env.set("HOROVOD_NCCL_HOME", ctx.dependency("nccl").prefix)
            env.set("HOROVOD_NCCL_LINK", "SHARED")

    def test(self, ctx):
        script = Path(__file__).with_name("check.py")
        launcher = [ctx.prefix / "bin/horovodrun", "--gloo", "-np", "2"]
        if ctx.spec.satisfies("controllers=mpi"):
            launcher = [ctx.dependency("mpi").command("mpirun"), "-n", "2"]
        for framework in ctx.spec.variants["frameworks"]:
            printed = ctx.output(*launcher, self.python(ctx), script, framework, env=ON_THIS_HOST)
            ctx.expect("2 ranks: [3.0, 6.0]", printed)
