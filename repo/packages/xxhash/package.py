from hpcpkg.package import MakefilePackage, debian, depends_on, license, version


class Xxhash(MakefilePackage):
    """Fast hash functions that are not for cryptography, and the xxhsum command."""

    homepage = "https://xxhash.com"
    git = "https://github.com/Cyan4973/xxHash.git"
    url = "https://github.com/Cyan4973/xxHash/archive/v{version}.tar.gz"

    license("BSD-2-Clause AND GPL-2.0-or-later")

    version(
        "0.8.3",
        sha256="aae608dfe8213dfd05d909a57718ef82f30722c392344583d3f39050c7f29a80",
        sources=[
            debian(
                "xxhash",
                "xxhash_0.8.3.orig.tar.gz",
                sha256="aae608dfe8213dfd05d909a57718ef82f30722c392344583d3f39050c7f29a80",
                suite="trixie",
            )
        ],
    )

    depends_on("c", type="build")

    def make_args(self, ctx):
        # The target decides the vector instructions, so there is no choice to make at run time.
        return [f"PREFIX={ctx.prefix}", f"CC={ctx.env['CC']}", "DISPATCH=0"]

    def test(self, ctx):
        digest = ctx.output(ctx.prefix / "bin/xxhsum", "-H1", ctx.write("empty", ""))
        ctx.expect("ef46db3751d8e999", digest)
