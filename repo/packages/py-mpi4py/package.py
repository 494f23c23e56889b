from pathlib import Path

from hpcpkg.package import (
    ON_THIS_HOST,
    PythonPackage,
    default_args,
    depends_on,
    license,
    pypi,
    version,
)


class PyMpi4py(PythonPackage):
    """Python bindings for MPI, compiled against the MPI of the graph."""

    homepage = "https://mpi4py.github.io"
    git = "https://github.com/mpi4py/mpi4py.git"

    license("BSD-3-Clause")

    version(
        "4.1.2",
        sources=[
            pypi(
                "mpi4py",
                "4.1.2",
                "mpi4py-4.1.2.tar.gz",
                sha256="56860286dc45f20e8821e93cb06669e30462348bf866f685553fa4b712d58d02",
            )
        ],
    )

    with default_args(type="build"):
        depends_on("c")
        depends_on("py-cython@3.0.1:")
        depends_on("py-setuptools@42:")

    depends_on("python", type=("build", "link", "run"))
    depends_on("mpi")

    def build_environment(self, ctx, env):
        super().build_environment(ctx, env)
        env.set("MPI4PY_BUILD_MPICC", ctx.dependency("mpi").command("mpicc"))

    def test(self, ctx):
        launcher = (ctx.dependency("mpi").command("mpirun"), "-n", 2)
        script = Path(__file__).with_name("check.py")
        printed = ctx.output(*launcher, self.python(ctx), script, env=ON_THIS_HOST)
        ctx.expect("sum 3 of ranks [0, 1]", printed)
