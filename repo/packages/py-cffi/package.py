from hpcpkg.package import PythonPackage, depends_on, license, wheels

from .files import WHEELS


class PyCffi(PythonPackage):
    """Calls C code from Python."""

    homepage = "https://github.com/python-cffi/cffi"
    import_modules = ("cffi", "_cffi_backend")

    license("MIT-0")

    wheels(WHEELS)

    depends_on("py-pycparser", type=("build", "run"))
