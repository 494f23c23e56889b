from hpcpkg.package import CMakePackage, depends_on, license, run_program, variant, version, when


class Conduit(CMakePackage):
    """Describes hierarchical scientific data, and passes it between codes, ranks and files."""

    homepage = "https://software.llnl.gov/conduit"
    git = "https://github.com/LLNL/conduit.git"
    url = (
        "https://github.com/LLNL/conduit/releases/download/"
        "v{version}/conduit-v{version}-src-with-blt.tar.gz"
    )
    root_cmakelists_dir = "src"
    link_libraries = ("libconduit",)

    license("BSD-3-Clause")

    version("0.9.7", sha256="e207016e453dd360b2d9a5a1245e53a9aa26ed83fdfb02cc08fc7bfed664f923")
    version("0.9.3", sha256="2968fa8df6e6c43800c019a008ef064ee9995dc2ff448b72dc5017c188a2e6d4")
    version("0.9.2", sha256="45d5a4eccd0fc978d153d29c440c53c483b8f29dfcf78ddcc9aa15c59b257177")
    version("0.8.8", sha256="99811e9c464b6f841f52fcd47e982ae47cbb01cba334cff43eabe13eea58c0df")

    variant("hdf5", default=True, description="Read and write HDF5 files")
    variant("mpi", default=True, description="Send data between MPI ranks")
    variant("shared", default=True, description="Build shared libraries")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("cmake@3.21:", type="build")
    depends_on("mpi", when="+mpi")

    with when("+hdf5"):
        depends_on("hdf5")
        depends_on("hdf5~mpi", when="~mpi", reason="a parallel HDF5's headers need MPI's")
        depends_on("zlib-api")

    def cmake_args(self, ctx):
        unused = ("DOCS", "EXAMPLES", "FORTRAN", "PYTHON", "TESTS")
        args = [
            *(self.define(f"ENABLE_{name}", False) for name in unused),
            self.define("CONDUIT_ENABLE_TESTS", False),
            self.define_from_variant(ctx, "BUILD_SHARED_LIBS", "shared"),
            self.define_from_variant(ctx, "ENABLE_MPI", "mpi"),
        ]
        if ctx.spec.satisfies("+mpi"):
            args.append(self.define("MPI_C_COMPILER", ctx.dependency("mpi").command("mpicc")))
            args.append(self.define("MPI_CXX_COMPILER", ctx.dependency("mpi").command("mpicxx")))
        if ctx.spec.satisfies("+hdf5"):
            args.append(self.define("HDF5_DIR", ctx.dependency("hdf5").prefix))
            args.append(self.define("ZLIB_DIR", ctx.dependency("zlib-api").prefix))
        return args

    def test(self, ctx):
        headers = f"-I{ctx.prefix}/include/conduit"
        ctx.expect("nodes: 128", run_program(self, ctx, "check.cpp", headers))
