from hpcpkg.package import PythonPackage, depends_on, license, wheels

from .files import WHEELS


class PyTriton(PythonPackage):
    """A language and compiler for GPU kernels, which torch.compile uses."""

    homepage = "https://github.com/triton-lang/triton"

    license("MIT")

    wheels(WHEELS)

    depends_on("zlib-api")
