from hpcpkg.package import CMakePackage, debian, depends_on, license, provides, version


class LibjpegTurbo(CMakePackage):
    """Reads and writes JPEG images."""

    homepage = "https://libjpeg-turbo.org"
    git = "https://github.com/libjpeg-turbo/libjpeg-turbo.git"
    url = "https://github.com/libjpeg-turbo/libjpeg-turbo/archive/{version}.tar.gz"
    link_libraries = ("libjpeg",)

    license("BSD-3-Clause AND IJG AND Zlib")

    version(
        "3.1.3",
        sha256="3a13a5ba767dc8264bc40b185e41368a80d5d5f945944d1dbaa4b2fb0099f4e5",
        sources=[
            debian(
                "libjpeg-turbo",
                "libjpeg-turbo_3.1.3.orig.tar.gz",
                sha256="3a13a5ba767dc8264bc40b185e41368a80d5d5f945944d1dbaa4b2fb0099f4e5",
                suite="sid",
            )
        ],
    )
    version("3.0.4", sha256="0270f9496ad6d69e743f1e7b9e3e9398f5b4d606b6a47744df4b73df50f62e38")
    version("2.1.5.1", sha256="61846251941e5791005fb7face196eec24541fce04f12570c308557529e92c75")
    version(
        "2.1.5",
        sha256="254f3642b04e309fee775123133c6464181addc150499561020312ec61c1bf7c",
        sources=[
            debian(
                "libjpeg-turbo",
                "libjpeg-turbo_2.1.5.orig.tar.gz",
                sha256="254f3642b04e309fee775123133c6464181addc150499561020312ec61c1bf7c",
                suite="trixie",
            )
        ],
    )

    provides("jpeg")

    depends_on("c", type="build")

    def cmake_args(self, ctx):
        return [
            self.define("ENABLE_STATIC", False),
            # On x86 the vector code needs NASM, for which there is no recipe.
            self.define("WITH_SIMD", not ctx.spec.satisfies("target=x86_64:")),
        ]

    def test(self, ctx):
        ctx.write("grey.pgm", "P2 1 1 255 65\n")
        ctx.run(ctx.prefix / "bin/cjpeg", "-outfile", "grey.jpg", "grey.pgm")
        ctx.expect("1 1\n255\nA", ctx.output(ctx.prefix / "bin/djpeg", "-pnm", "grey.jpg"))
