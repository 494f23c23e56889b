from hpcpkg.package import CMakePackage, conflicts, debian, depends_on, license, version

BUNDLED = ("BLAKE3", "CPPHTTPLIB", "FMT", "NONSTDSPAN", "TLEXPECTED")


class Ccache(CMakePackage):
    """Keeps a compiler's output, and hands it back when the same file is compiled again."""

    homepage = "https://ccache.dev"
    git = "https://github.com/ccache/ccache.git"
    url = "https://github.com/ccache/ccache/releases/download/v{version}/ccache-{version}.tar.gz"
    executables = (r"^ccache$",)

    license("GPL-3.0-or-later")

    version("4.11.3", sha256="28a407314f03a7bd7a008038dbaffa83448bc670e2fc119609b1d99fb33bb600")
    version(
        "4.11.2",
        sha256="d51b82bb8c3932649323fd4cb8e5a0a9f7fe7f672c71a6d6839bee13b4ded4c5",
        sources=[
            debian(
                "ccache",
                "ccache_4.11.2.orig.tar.xz",
                sha256="319390f276123968cfa565acc3da0b1e18414374b40ff25274230e6860352125",
                suite="trixie",
            )
        ],
    )

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("cmake@3.15:", type="build")
    depends_on("xxhash@0.8:")
    depends_on("zstd@1.3.4:")

    conflicts("%gcc@:7", msg="ccache is written in C++17, with its file system library")

    def cmake_args(self, ctx):
        off = ("ENABLE_DOCUMENTATION", "ENABLE_TESTING", "REDIS_STORAGE_BACKEND")
        return [
            self.define("DEPS", "LOCAL"),  # never download
            self.define("DISABLE_FASTEST_LINKER", True),  # it would try the host's mold and lld
            *(self.define(f"DEP_{name}", "BUNDLED") for name in BUNDLED),
            *(self.define(option, False) for option in off),
        ]

    def test(self, ctx):
        ccache, cache = ctx.prefix / "bin/ccache", {"CCACHE_DIR": str(ctx.source / "cache")}
        source = ctx.write("answer.c", "int answer = 42;\n")
        for _ in range(2):
            ctx.run(ccache, ctx.dependency("c").command("c"), "-c", source, env=cache)
        ctx.expect("cache_miss\t1\n", ctx.output(ccache, "--print-stats", env=cache))
        ctx.expect("local_storage_hit\t1\n", ctx.output(ccache, "--print-stats", env=cache))
