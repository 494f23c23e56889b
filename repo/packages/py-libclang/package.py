from hpcpkg.package import PythonPackage, license, wheels

from .files import WHEELS


class PyLibclang(PythonPackage):
    """Clang's Python bindings, with the library that they call."""

    homepage = "https://github.com/sighingnow/libclang"
    import_modules = ("clang.cindex",)

    license("Apache-2.0 WITH LLVM-exception")

    wheels(WHEELS)
