from hpcpkg.package import CMakePackage, debian, depends_on, license, run_program, variant, version


class Spdlog(CMakePackage):
    """A fast logging library for C++."""

    homepage = "https://github.com/gabime/spdlog"
    url = "https://github.com/gabime/spdlog/archive/v{version}.tar.gz"

    license("MIT")

    version("1.12.0", sha256="4dccf2d10f410c1e2feaff89966bfc49a1abb29ef6f08246335b110e001e09a9")
    version("1.11.0", sha256="ca5cae8d6cac15dae0ec63b21d6ad3530070650f68076f3a4a862ca293a858bb")
    version(
        "1.10.0",
        sha256="697f91700237dbae2326b90469be32b876b2b44888302afbc7aceb68bcfe8224",
        preferred=True,
        sources=[
            debian(
                "spdlog",
                "spdlog_1.10.0+ds.orig.tar.xz",
                sha256="620ca6842b5c21014470bd42eb4716024674214fb973b5ffa3aaea33310ad327",
            )
        ],
    )

    variant("shared", default=True, description="Build a shared library")

    depends_on("cxx", type="build")
    depends_on("cmake@3.10:", type="build")
    depends_on("fmt@9.1:10 +pic")
    depends_on("fmt@9", when="@:1.11", reason="support for fmt 10 arrived in 1.12")

    def cmake_args(self, ctx):
        return [
            self.define_from_variant(ctx, "SPDLOG_BUILD_SHARED", "shared"),
            self.define("CMAKE_POSITION_INDEPENDENT_CODE", True),
            self.define("SPDLOG_BUILD_EXAMPLE", False),
            self.define("SPDLOG_FMT_EXTERNAL", True),
        ]

    def test(self, ctx):
        flags = ["-DSPDLOG_COMPILED_LIB", "-DSPDLOG_FMT_EXTERNAL", "-pthread"]
        printed = run_program(self, ctx, "check.cpp", *flags, *ctx.dependency("fmt").link_flags)
        ctx.expect("[info] answer 42", printed)
