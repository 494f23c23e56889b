from hpcpkg.package import MakefilePackage, conflicts, debian, depends_on, license, version


class Zstd(MakefilePackage):
    """The Zstandard compression library and the zstd command."""

    homepage = "https://facebook.github.io/zstd/"
    git = "https://github.com/facebook/zstd.git"
    url = "https://github.com/facebook/zstd/archive/v{version}.tar.gz"
    link_libraries = ("libzstd",)

    license("BSD-3-Clause OR GPL-2.0-only")

    version(
        "1.5.7",
        sha256="37d7284556b20954e56e1ca85b80226768902e2edabd3b649e9e72c0c9012ee3",
        sources=[
            debian(
                "libzstd",
                "libzstd_1.5.7+dfsg.orig.tar.xz",
                sha256="0c092ef267edce57ba7f3f2645c861f72eaf5e76273c6c3632869423464b90a5",
                suite="trixie",
            )
        ],
    )

    depends_on("c", type="build")

    conflicts("%nvhpc", msg="NVIDIA's compiler cannot build the command")

    def make_args(self, ctx):
        # Left to itself, the command links the host's libraries for other formats.
        formats = ["HAVE_ZLIB=0", "HAVE_LZMA=0", "HAVE_LZ4=0"]
        return [f"PREFIX={ctx.prefix}", f"CC={ctx.env['CC']}", *formats]

    def build(self, ctx):
        ctx.run("make", "-C", "lib", *self.make_args(ctx), "libzstd", "libzstd.pc")
        ctx.run("make", "-C", "programs", *self.make_args(ctx), "zstd-dll")

    def install(self, ctx):
        parts = ("install-shared", "install-includes", "install-pc")
        ctx.run("make", "-C", "lib", *self.make_args(ctx), *parts)
        ctx.run("make", "-C", "programs", *self.make_args(ctx), "install")

    def test(self, ctx):
        ctx.run(ctx.prefix / "bin/zstd", ctx.write("text", "round trip"))
        ctx.expect("round trip", ctx.output(ctx.prefix / "bin/zstd", "-dc", "text.zst"))
