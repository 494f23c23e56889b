from hpcpkg.package import PythonPackage, depends_on, license, wheels

from .files import WHEELS


class PyGrpcio(PythonPackage):
    """Remote procedure calls over HTTP/2."""

    homepage = "https://grpc.io"
    import_modules = ("grpc",)

    license("Apache-2.0")

    wheels(WHEELS)

    depends_on("py-typing-extensions@4.12:4", type=("build", "run"))
