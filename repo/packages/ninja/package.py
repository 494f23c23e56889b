from hpcpkg.package import CMakePackage, conflicts, debian, depends_on, license, version


class Ninja(CMakePackage):
    """A small build tool, made to run generated build files fast."""

    homepage = "https://ninja-build.org"
    git = "https://github.com/ninja-build/ninja.git"
    url = "https://github.com/ninja-build/ninja/archive/v{version}.tar.gz"
    tags = ("build-tools",)
    executables = (r"^ninja$",)

    license("Apache-2.0")

    version("1.13.2", sha256="974d6b2f4eeefa25625d34da3cb36bdcebe7fbce40f4c16ac0835fd1c0cbae17")
    version(
        "1.12.1",
        sha256="821bdff48a3f683bc4bb3b6f0b5fe7b2d647cf65d52aeb63328c91a6c6df285a",
        preferred=True,
        sources=[
            debian(
                "ninja-build",
                "ninja-build_1.12.1.orig.tar.gz",
                sha256="821bdff48a3f683bc4bb3b6f0b5fe7b2d647cf65d52aeb63328c91a6c6df285a",
                suite="trixie",
            )
        ],
    )
    version(
        "1.11.1",
        sha256="31747ae633213f1eda3842686f83c2aa1412e0f5691d1c14dbbcc67fe7400cea",
        sources=[
            debian(
                "ninja-build",
                "ninja-build_1.11.1.orig.tar.gz",
                sha256="31747ae633213f1eda3842686f83c2aa1412e0f5691d1c14dbbcc67fe7400cea",
            )
        ],
    )

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("cmake@3.15:", type="build")

    conflicts("generator=ninja", msg="Ninja cannot be built by itself")

    def cmake_args(self, ctx):
        return [self.define("BUILD_TESTING", False)]

    def test(self, ctx):
        ctx.write("build.ninja", "rule say\n  command = echo made > $out\nbuild result: say\n")
        ctx.run(ctx.prefix / "bin/ninja")
        ctx.expect("made", (ctx.source / "result").read_text())
