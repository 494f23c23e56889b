from hpcpkg.package import (
    CMakePackage,
    CudaPackage,
    conflicts,
    depends_on,
    extends,
    license,
    pypi,
    run_program,
    variant,
    version,
    when,
)

TRAIN = """
import numpy, xgboost
x = numpy.arange(1.0, 5.0)
data = xgboost.DMatrix(x.reshape(4, 1), label=10 * x)
print("predicted", round(xgboost.train({}, data, 100).predict(data)[2]))
"""


class Xgboost(CMakePackage, CudaPackage):
    """Gradient-boosted decision trees, on CPUs and GPUs."""

    homepage = "https://xgboost.ai"
    root_cmakelists_dir = "cpp_src"

    license("Apache-2.0")

    # The Python source distribution holds the whole C++ tree, with its submodules.
    version(
        "3.1.3",
        sources=[
            pypi(
                "xgboost",
                "3.1.3",
                "xgboost-3.1.3.tar.gz",
                sha256="0aeaa59d7ba09221a6fa75f70406751cfafdf3f149d0a91b197a1360404a28f3",
            )
        ],
    )

    variant("openmp", default=True, description="Train on several cores")
    variant("nccl", default=False, description="Train on several GPUs")
    variant(
        "dlopen_nccl",
        default=False,
        description="Load NCCL only when several GPUs are used, instead of linking it",
    )
    variant("python", default=False, description="Install the Python package too")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("cmake@3.18:", type="build")
    depends_on("cuda@12:", when="+cuda", reason="XGBoost 3 dropped CUDA 11")
    depends_on("nccl", when="+nccl")
    with when("+python"):
        extends("python@3.10:")
        depends_on("python-venv", type=("build", "run"))
        depends_on("py-numpy", type="run")
        depends_on("py-scipy", type="run")

    conflicts("+nccl", when="~cuda", msg="NCCL connects GPUs, so it needs +cuda")
    conflicts("+dlopen_nccl", when="~nccl", msg="+dlopen_nccl is a way to use +nccl")
    conflicts("~openmp", when="+cuda", msg="the CUDA code needs OpenMP")
    conflicts("%[virtuals=cxx] gcc@:8.0", msg="XGBoost needs <filesystem>")
    conflicts("%[virtuals=cxx] llvm@:8", msg="XGBoost needs <filesystem>")

    def cmake_args(self, ctx):
        args = [
            self.define_from_variant(ctx, f"USE_{name.upper()}", name)
            for name in ("openmp", "cuda", "nccl", "dlopen_nccl")
        ]
        args += [
            self.define("KEEP_BUILD_ARTIFACTS_IN_BINARY_DIR", True),
            self.define("CMAKE_INSTALL_LIBDIR", "lib"),
        ]
        if ctx.spec.satisfies("+nccl"):
            args += [
                self.define("BUILD_WITH_SHARED_NCCL", True),
                self.define("NCCL_ROOT", ctx.dependency("nccl").prefix),
            ]
        return args

    def install(self, ctx):
        super().install(ctx)
        if not ctx.spec.satisfies("+python"):
            return
        # The package is pure Python, and its build backend would compile the library again.
        site = self._site_packages(ctx)
        ctx.copy("xgboost", site / "xgboost")
        ctx.copy("PKG-INFO", site / f"xgboost-{ctx.spec.version}.dist-info/METADATA")
        link = site / "xgboost/lib/libxgboost.so"
        link.parent.mkdir(exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to("../../../../libxgboost.so")
        ctx.run(ctx.dependency("python-venv").command("python"), "-Im", "compileall", "-q", site)

    def _site_packages(self, ctx):
        series = ctx.dependency("python").spec.version.up_to(2)
        return ctx.prefix / "lib" / f"python{series}" / "site-packages"

    def run_environment(self, ctx, env):
        if ctx.spec.satisfies("+python") and not ctx.spec.node.external:
            env.prepend_path("PYTHONPATH", self._site_packages(ctx))

    def test(self, ctx):
        printed = run_program(self, ctx, "train.c")
        ctx.expect("predicted 30", printed)
        for name in ("cuda", "nccl"):
            ctx.expect(f'"USE_{name.upper()}":{str(ctx.spec.variants[name]).lower()}', printed)
        if ctx.spec.satisfies("+python"):
            python = ctx.dependency("python-venv").command("python")
            ctx.expect("predicted 30", ctx.output(python, "-c", TRAIN))
