from hpcpkg.package import PythonPackage, depends_on, license, wheels


class Meson(PythonPackage):
    """Generates Ninja files from a short description of a project."""

    homepage = "https://mesonbuild.com"
    tags = ("build-tools",)
    executables = (r"^meson$",)

    license("Apache-2.0")

    wheels("""
        meson-1.9.2-py3-none-any.whl
            1a284dc1912929098a6462401af58dc49ae3f324e94814a38a8f1020cee07cba
    """)

    depends_on("ninja", type="run")

    def run_environment(self, ctx, env):
        if not ctx.spec.node.external:
            super().run_environment(ctx, env)

    def test(self, ctx):
        ctx.write("meson.build", "project('check')\nmessage('answer', 6 * 7)\n")
        ctx.expect("answer 42", ctx.output(ctx.prefix / "bin/meson", "setup", "build"))
