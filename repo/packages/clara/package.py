from hpcpkg.package import Package, license, run_program, version


class Clara(Package):
    """A command-line parser in one C++ header."""

    homepage = "https://github.com/catchorg/Clara"
    git = "https://github.com/catchorg/Clara.git"
    url = "https://github.com/catchorg/Clara/archive/v{version}.tar.gz"

    license("BSL-1.0")

    version("1.1.5", sha256="767dc1718e53678cbea00977adcd0a8a195802a505aec3c537664cf25a173142")
    version("1.1.4", sha256="ed3f9cc32e4ea6075c26caff63ee14a87e43dee1f3010c02bd041b9a0c86f72d")

    def install(self, ctx):
        ctx.copy("single_include/clara.hpp", "include/clara.hpp")

    def test(self, ctx):
        ctx.expect("width 42", run_program(self, ctx, "check.cpp"))
