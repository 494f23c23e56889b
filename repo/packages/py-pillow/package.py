from hpcpkg.package import PythonPackage, depends_on, license, wheels

from .files import WHEELS


class PyPillow(PythonPackage):
    """Reads, writes and edits images."""

    homepage = "https://python-pillow.github.io"
    import_modules = ("PIL.Image",)

    license("MIT-CMU")

    wheels(WHEELS)

    depends_on("zlib-api")
