from hpcpkg.package import Package, depends_on, version


class PythonVenv(Package):
    """An empty virtual environment, through which Python packages build and run.

    It hides the packages that a host's Python has, and makes `python` the right interpreter after
    a load, even where that is the one in /usr/bin.
    """

    homepage = "https://docs.python.org/3/library/venv.html"
    has_code = False
    phases = ("install",)

    version("1.0")

    depends_on("python", type=("build", "run"))

    def install(self, ctx):
        python = ctx.dependency("python").command("python")
        ctx.run(python, "-I", "-m", "venv", "--without-pip", ctx.prefix)
        for script in ctx.prefix.glob("bin/[aA]ctivate*"):
            script.unlink()

    def test(self, ctx):
        ctx.expect(str(ctx.prefix), ctx.output("python", "-c", "import sys; print(sys.prefix)"))
