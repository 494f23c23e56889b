from hpcpkg.package import AutotoolsPackage, debian, depends_on, license, version


class Sqlite(AutotoolsPackage):
    """An SQL database in one file, as a library."""

    homepage = "https://www.sqlite.org"

    license("blessing")

    version(
        "3.40.1",
        sha256="2c5dea207fa508d765af1ef620b637dcb06572afa6f01f0815bd5bbf864b33d9",
        url="https://www.sqlite.org/2022/sqlite-autoconf-3400100.tar.gz",
        sources=[
            debian(
                "sqlite3",
                "sqlite3_3.40.1.orig.tar.xz",
                sha256="aaa776260ab4dc976db34aa7891819484c8676b5b2783123ebc6301e2ca5d655",
            )
        ],
    )

    depends_on("c", type="build")
    depends_on("tcl", type="build", reason="Debian's archive lacks the generated sources")
    depends_on("zlib-api")

    def configure_args(self, ctx):
        args = ["--disable-static", "--disable-readline", "--disable-editline", "CFLAGS=-O2"]
        if (ctx.source / "src").is_dir():
            args.append("--disable-tcl")  # the bindings, which only the full source has
        return [*args, "--enable-fts5", "--enable-rtree"]

    def test(self, ctx):
        ctx.expect("42", ctx.output(ctx.prefix / "bin/sqlite3", ":memory:", "select 6 * 7"))
