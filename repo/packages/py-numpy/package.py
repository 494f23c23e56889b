from hpcpkg.package import PythonPackage, depends_on, license, wheels

from .files import WHEELS


class PyNumpy(PythonPackage):
    """Arrays and linear algebra. The wheel holds an OpenBLAS of its own, under private names."""

    homepage = "https://numpy.org"

    license("BSD-3-Clause")

    wheels(WHEELS)

    depends_on("zlib-api")

    def test(self, ctx):
        solve = "import numpy; print(numpy.linalg.solve([[2, 0], [0, 4]], [6, 8]))"
        ctx.expect("[3. 2.]", ctx.output(self.python(ctx), "-c", solve))
