from hpcpkg.package import PythonPackage, license, wheels

from .files import WHEELS


class PyPyyaml(PythonPackage):
    """Reads and writes YAML."""

    homepage = "https://pyyaml.org"
    import_modules = ("yaml",)

    license("MIT")

    wheels(WHEELS)
