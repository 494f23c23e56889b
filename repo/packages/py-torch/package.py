import re
from pathlib import Path

from hpcpkg.package import (
    CudaPrebuiltPackage,
    PythonPackage,
    RecipeError,
    conflicts,
    default_args,
    depends_on,
    license,
    redistribute,
    requires,
    variant,
    wheels,
    when,
)

from . import files


class PyTorch(PythonPackage, CudaPrebuiltPackage):
    """Tensors and neural networks for deep learning, as the wheels of the PyTorch project.

    Most of these are CUDA builds, which load NVIDIA's libraries even on a CPU. With +cuda, the
    CUDA runtime and NCCL are those of the graph; with ~cuda, they are private copies.
    """

    homepage = "https://pytorch.org"
    distribution = "torch"
    executables = (r"^python3$",)
    # Plug-ins of NVSHMEM and cuFile, for fabrics and launchers that a site may not have.
    optional_libraries = (
        "libmpi.so.*",
        "liboshmem.so.*",
        "libpmix.so.*",
        "libfabric.so.*",
        "libuc[ps].so.*",
    )

    license("BSD-3-Clause")
    redistribute(source=False, binary=False)  # NVIDIA's libraries

    wheels(files.WHEELS, preferred="2.10.0")

    variant("for_python", default="any", sticky=True, description="Of an external: 3.12, say")
    variant("for_cuda", default="any", sticky=True, description="Of an external: 12, say")
    requires("for_python=any for_cuda=any", msg="only an external has these")

    wheels(files.CUDA_12_LIBRARIES, when="@=2.10.0")
    wheels(files.CUDA_12_RUNTIME, when="@=2.10.0 ~cuda")
    with when("@=2.10.0"):
        depends_on("cuda@12.8:12", when="+cuda", reason="this wheel is built for CUDA 12.8")
        depends_on("nccl@2.27.5:", when="+cuda", reason="this wheel is built for NCCL 2.27.5")
        conflicts("+cuda", when="target=aarch64:", msg="its aarch64 wheel is for the CPU alone")

    wheels(files.CUDA_13_LIBRARIES, when="@=2.11.0")
    wheels(files.CUDA_13_RUNTIME, when="@=2.11.0 ~cuda")
    with when("@=2.11.0"):
        depends_on("cuda@13", when="+cuda", reason="this wheel is built for CUDA 13.0")
        depends_on("nccl@2.28.9:", when="+cuda", reason="this wheel is built for NCCL 2.28.9")

    for _arch in ("50", "52", "53", "60", "61", "62"):
        conflicts(f"cuda_arch={_arch}", msg="PyTorch's wheels hold no code for GPUs before Volta")

    depends_on("zlib-api")
    with default_args(type=("build", "run")):
        depends_on("python+ctypes")
        depends_on("py-filelock")
        depends_on("py-fsspec")
        depends_on("py-jinja2")
        depends_on("py-networkx@2.5.1:")
        depends_on("py-numpy")
        depends_on("py-setuptools@:81")
        depends_on("py-sympy@1.13.3:")
        depends_on("py-triton@3.6.0", when="+cuda")
        depends_on("py-typing-extensions@4.10:")

    def adapt(self, ctx):
        """Put links to the graph's libraries where PyTorch looks for those of NVIDIA's wheels."""
        if not ctx.spec.satisfies("+cuda"):
            return
        major = ctx.dependency("cuda").spec.version.up_to(1)
        runtime = "cuda_runtime" if ctx.spec.satisfies("^cuda@12") else f"cu{major}"
        self._link(ctx, "cuda", f"libcudart.so.{major}", runtime)
        self._link(ctx, "nccl", "libnccl.so.2", "nccl")

    def _link(self, ctx, name, soname, folder):
        dependency = ctx.dependency(name)
        found = [Path(each, soname) for each in dependency.offer.library_dirs]
        target = next((library for library in found if library.exists()), None)
        if target is None:
            raise RecipeError(f"PyTorch needs {soname}, which is not in {dependency.prefix}")
        link = self.site_packages(ctx) / "nvidia" / folder / "lib" / soname
        link.parent.mkdir(parents=True, exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(target)

    def offer(self, ctx):
        # Its headers are left out: their copies of pybind11 and fmt would hide the graph's.
        folder = self.site_packages(ctx) / "torch/lib"
        libraries = tuple(str(folder / f"lib{name}.so") for name in ("torch", "torch_cpu", "c10"))
        return super().offer(ctx)._replace(libraries=libraries, library_dirs=(str(folder),))

    def dependent_environment(self, ctx, env):
        env.set("Torch_DIR", self.site_packages(ctx) / "torch/share/cmake/Torch")

    def test(self, ctx):
        product = "import torch; x = torch.arange(4.0); print('dot', (x @ x).item())"
        ctx.expect("dot 14.0", ctx.output(self.python(ctx), "-c", product))

    def detect(self, probe):
        found = super().detect(probe)
        if found is None or not (found.prefix / "torch/version.py").exists():
            return None
        facts = (found.prefix / "torch/version.py").read_text()
        cuda = re.search(r"^cuda\b.*= ['\"](\d+)", facts, re.MULTILINE)
        gpu = f"+cuda for_cuda={cuda[1]}" if cuda else "~cuda"
        return found._replace(variants=f"{gpu} for_python={found.attributes['python']}")
