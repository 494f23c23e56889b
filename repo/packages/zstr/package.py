from hpcpkg.package import Package, depends_on, license, run_program, version


class Zstr(Package):
    """C++ headers for streams that zlib compresses."""

    homepage = "https://github.com/mateidavid/zstr"
    git = "https://github.com/mateidavid/zstr.git"
    url = "https://github.com/mateidavid/zstr/archive/v{version}.tar.gz"

    license("MIT")

    version("1.0.7", sha256="8d2ddae68ff7bd0a6fce6150a8f52ad9ce1bed2c4056c8846f4dec4f2dc60819")
    version("1.0.4", sha256="a594a3a9c192a6d9e93f9585910d41f7ee6791eb7c454d40c922656324b3058e")

    depends_on("zlib-api")

    def install(self, ctx):
        ctx.copy("src", "include")

    def test(self, ctx):
        zlib = ctx.dependency("zlib-api").link_flags
        ctx.expect("round-trip", run_program(self, ctx, "check.cpp", *zlib))
