from hpcpkg.package import PythonPackage, depends_on, license, wheels

from .files import WHEELS


class PyScipy(PythonPackage):
    """Sparse matrices, optimisation, statistics and other scientific algorithms."""

    homepage = "https://scipy.org"
    import_modules = ("scipy.linalg", "scipy.sparse")

    license("BSD-3-Clause")

    wheels(WHEELS)

    depends_on("py-numpy@1.25.2:2.4", type=("build", "run"))
    depends_on("zlib-api")
