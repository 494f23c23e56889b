from hpcpkg.package import Package, license, run_program, version


class Half(Package):
    """A 16-bit floating-point type in one C++ header."""

    homepage = "https://half.sourceforge.net"
    url = "https://downloads.sourceforge.net/project/half/half/{version}/half-{version}.zip"

    license("MIT")

    version("2.1.0", sha256="ad1788afe0300fa2b02b0d1df128d857f021f92ccf7c8bddd07812685fa07a25")
    version("1.12.0", sha256="cdd70d3bf3fe091b688e7ab3f48471c881a197d2c186c95cca8bf156961fb41c")

    def install(self, ctx):
        ctx.copy("include/half.hpp", "include/half.hpp")

    def test(self, ctx):
        ctx.expect("2.25 in 2 bytes", run_program(self, ctx, "check.cpp"))
