from hpcpkg.package import PythonPackage, depends_on, license, wheels

from .files import WHEELS


class PyOptree(PythonPackage):
    """Flattens and maps nested Python containers."""

    homepage = "https://github.com/metaopt/optree"

    license("Apache-2.0")

    wheels(WHEELS)

    depends_on("py-typing-extensions@4.12:", type=("build", "run"))
