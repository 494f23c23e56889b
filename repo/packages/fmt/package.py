from hpcpkg.package import (
    CMakePackage,
    conflicts,
    debian,
    depends_on,
    license,
    run_program,
    variant,
    version,
)


class Fmt(CMakePackage):
    """Formats text in C++, safely and fast."""

    homepage = "https://fmt.dev"
    git = "https://github.com/fmtlib/fmt.git"
    url = "https://github.com/fmtlib/fmt/releases/download/{version}/fmt-{version}.zip"

    license("MIT")

    version("11.1.4", sha256="49b039601196e1a765e81c5c9a05a61ed3d33f23b3961323d7322e4fe213d3e6")
    version(
        "11.1.1",
        sha256="a25124e41c15c290b214c4dec588385153c91b47198dbacda6babce27edc4b45",
        sources=[
            debian(
                "fmtlib",
                "fmtlib_11.1.1+ds1.orig.tar.xz",
                sha256="7d8550c9c5fdc4d03d50b55e0697176a19d3f34a3070580fb54e282da1aca555",
                suite="sid",
            )
        ],
    )
    version("10.2.1", sha256="312151a2d13c8327f5c9c586ac6cf7cddc1658e8f53edae0ec56509c8fa516c9")
    version(
        "10.1.1",
        sha256="b84e58a310c9b50196cda48d5678d5fa0849bca19e5fdba6b684f0ee93ed9d1b",
        sources=[
            debian(
                "fmtlib",
                "fmtlib_10.1.1+ds1.orig.tar.gz",
                sha256="7000f214d2628f04174822f8048c573f1608194408d7931121595a03f1c18a17",
                suite="trixie",
            )
        ],
    )
    version(
        "9.1.0",
        sha256="cceb4cb9366e18a5742128cb3524ce5f50e88b476f1e54737a47ffdf4df4c996",
        sources=[
            debian(
                "fmtlib",
                "fmtlib_9.1.0+ds1.orig.tar.gz",
                sha256="84ce1c2d0be3a9863935137969dcec6970125caac032f82474640bfc81463583",
            )
        ],
    )

    variant("shared", default=False, description="Build a shared library")
    variant("pic", default=True, description="Make the static library position-independent")

    depends_on("cxx", type="build")

    conflicts("%[virtuals=cxx] llvm@21:", when="@:11.0", msg="Clang 21 needs fmt 11.1")

    def cmake_args(self, ctx):
        return [
            self.define_from_variant(ctx, "BUILD_SHARED_LIBS", "shared"),
            self.define_from_variant(ctx, "CMAKE_POSITION_INDEPENDENT_CODE", "pic"),
            self.define("FMT_DOC", False),
            self.define("FMT_TEST", False),
        ]

    def test(self, ctx):
        ctx.expect("answer 0x2a", run_program(self, ctx, "check.cpp"))
