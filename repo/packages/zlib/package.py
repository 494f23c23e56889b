from hpcpkg.package import (
    AutotoolsPackage,
    debian,
    depends_on,
    license,
    provides,
    run_program,
    variant,
    version,
)


class Zlib(AutotoolsPackage):
    """The deflate compression library."""

    homepage = "https://zlib.net"
    git = "https://github.com/madler/zlib.git"
    url = "https://zlib.net/fossils/zlib-{version}.tar.gz"
    link_libraries = ("libz",)

    license("Zlib")

    version("1.3.2", sha256="bb329a0a2cd0274d05519d61c667c062e06990d72e125ee2dfa8de64f0119d16")
    version(
        "1.3.1",
        sha256="9a93b2b7dfdac77ceba5a558a580e74667dd6fede4585b91eefb60f03b72df23",
        sources=[
            debian(
                "zlib",
                "zlib_1.3.dfsg+really1.3.1.orig.tar.gz",
                sha256="60dd315c07f616887caa029408308a018ace66e3d142726a97db164b3b8f69fb",
                suite="trixie",
            )
        ],
    )
    version(
        "1.2.13",
        sha256="b3a24de97a8fdbc835b9833169501030b8977031bcb54b3b3ac13740f846ab30",
        sources=[
            debian(
                "zlib",
                "zlib_1.2.13.dfsg.orig.tar.bz2",
                sha256="71feb7947e3c00ef125f83b79a4e529bde31171e5babe48b391f06758d1ab0a1",
            )
        ],
    )

    variant("shared", default=True, description="Build the shared library too")
    variant("pic", default=True, description="Make the static library position-independent")

    provides("zlib-api")

    depends_on("c", type="build")

    def patch(self, ctx):
        # CVE-2026-85091: after a failed write, the stream still points into the caller's buffer.
        forget_input = "state->strm.next_in = state->in, state->strm.avail_in = 0;"
        if ctx.spec.satisfies("@1.3.2"):
            counted = "n -= state->strm.avail_in;"
            ctx.replace("gzwrite.c", f"{counted}$", f"{counted} if (ret == -1) {forget_input}")
        elif ctx.spec.satisfies("@:1.3.1"):
            ctx.replace(
                "gzwrite.c",
                r"return 0;(?=\n +len -= n;\n +\} while)",
                f"{{ {forget_input} return 0; }}",
            )
            # CVE-2026-27171: crc32_combine never returns from a negative length.
            ctx.replace("crc32.c", r"while \(n\) \{(?=\n +if \(n & 1\))", "while (n > 0) {")

    def build_environment(self, ctx, env):
        if ctx.spec.satisfies("+pic"):
            env.set("CFLAGS", "-O3 -fPIC")

    def configure_args(self, ctx):
        return [] if ctx.spec.satisfies("+shared") else ["--static"]

    def test(self, ctx):
        ctx.expect("round trip", run_program(self, ctx, "check.c"))
