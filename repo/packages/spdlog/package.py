import shutil
from pathlib import Path

from hpcpkg.package import (
    CMakePackage,
    conda,
    debian,
    depends_on,
    license,
    run_program,
    variant,
    version,
)


class Spdlog(CMakePackage):
    """A fast logging library for C++."""

    homepage = "https://github.com/gabime/spdlog"
    git = "https://github.com/gabime/spdlog.git"
    url = "https://github.com/gabime/spdlog/archive/v{version}.tar.gz"

    license("MIT")

    version("1.15.3", sha256="15a04e69c222eb6c01094b5c7ff8a249b36bb22788d72519646fb85feb267e67")
    version(
        "1.15.2",
        sha256="7a80896357f3e8e920e85e92633b14ba0f229c506e6f978578bdc35ba09e9a5d",
        sources=[
            debian(
                "spdlog",
                "spdlog_1.15.2+ds.orig.tar.xz",
                sha256="47c34d1efd947b6b81fe514dc772a8fb7c3a781050f7b19c09099575c16f6d5f",
                suite="trixie",
            )
        ],
    )
    version(
        "1.12.0",
        sha256="4dccf2d10f410c1e2feaff89966bfc49a1abb29ef6f08246335b110e001e09a9",
        sources=[
            conda(
                "spdlog-1.12.0-hd2e6256_2.conda",
                sha256="34c2ac3ecafc109ea659087f2a429b8fd7c557eb75d072e723a9954472726e62",
            )
        ],
    )
    version("1.11.0", sha256="ca5cae8d6cac15dae0ec63b21d6ad3530070650f68076f3a4a862ca293a858bb")
    version(
        "1.10.0",
        sha256="697f91700237dbae2326b90469be32b876b2b44888302afbc7aceb68bcfe8224",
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
    depends_on("cmake@3.14:", type="build")
    depends_on("fmt+pic")
    depends_on("fmt@9", when="@:1.11", reason="support for fmt 10 arrived in 1.12")
    depends_on("fmt@9.1:10", when="@1.12", reason="it does not compile with fmt 11.1")
    depends_on("fmt@10.1:11", when="@1.15")

    def patch(self, ctx):
        # So that a program which does not use spdlog's CMake files finds the same fmt.
        external = "#ifndef SPDLOG_FMT_EXTERNAL\n#define SPDLOG_FMT_EXTERNAL\n#endif"
        ctx.replace("include/spdlog/tweakme.h", r"^// #define SPDLOG_FMT_EXTERNAL$", external)
        if not (ctx.source / "src").exists():
            # conda-forge's package has no build files, but all of spdlog's code is in its headers.
            project = Path(__file__).with_name("from-headers")
            shutil.copytree(project, ctx.source, dirs_exist_ok=True)

    def cmake_args(self, ctx):
        return [
            self.define_from_variant(ctx, "SPDLOG_BUILD_SHARED", "shared"),
            self.define("CMAKE_POSITION_INDEPENDENT_CODE", True),
            self.define("SPDLOG_BUILD_EXAMPLE", False),
            self.define("SPDLOG_FMT_EXTERNAL", True),
        ]

    def test(self, ctx):
        flags = ["-DSPDLOG_COMPILED_LIB", "-pthread", *ctx.dependency("fmt").link_flags]
        ctx.expect("[info] answer 42", run_program(self, ctx, "check.cpp", *flags))
