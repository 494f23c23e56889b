from hpcpkg.package import AutotoolsPackage, debian, depends_on, license, run_program, version


class Libpng(AutotoolsPackage):
    """Reads and writes PNG images."""

    homepage = "http://www.libpng.org/pub/png/libpng.html"
    url = "https://prdownloads.sourceforge.net/libpng/libpng-{version}.tar.xz"
    link_libraries = ("libpng",)

    license("libpng-2.0")

    version("1.6.58", sha256="28eb403f51f0f7405249132cecfe82ea5c0ef97f1b32c5a65828814ae0d34775")
    version(
        "1.6.39",
        sha256="1f4696ce70b4ee5f85f1e1623dc1229b210029fa4b7aee573df3e2ba7b036937",
        preferred=True,
        sources=[
            debian(
                "libpng1.6",
                "libpng1.6_1.6.39.orig.tar.gz",
                sha256="a00e9d2f2f664186e4202db9299397f851aea71b36a35e74910b8820e380d441",
            )
        ],
    )

    depends_on("c", type="build")
    depends_on("zlib-api")

    def configure_args(self, ctx):
        return ["--disable-static"]

    def test(self, ctx):
        ctx.expect("2 by 1", run_program(self, ctx, "check.c"))
