from hpcpkg.package import CMakePackage, depends_on, license, run_program, version


class Cnpy(CMakePackage):
    """Reads and writes NumPy's .npy and .npz files from C++."""

    homepage = "https://github.com/rogersce/cnpy"
    git = "https://github.com/rogersce/cnpy.git"
    link_libraries = ("libcnpy",)

    license("MIT")

    # It has no releases. This is the date of its last commit.
    version("2018.06.01", commit="4e8810b1a8637695171ed346ce68f6984e585ef4")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("zlib-api")

    def test(self, ctx):
        ctx.expect("last 3", run_program(self, ctx, "check.cpp"))
