from hpcpkg.package import PythonPackage, license, wheels

from .files import WHEELS


class PyMarkupsafe(PythonPackage):
    """Escapes text for HTML and XML."""

    homepage = "https://github.com/pallets/markupsafe"

    license("BSD-3-Clause")

    wheels(WHEELS)
