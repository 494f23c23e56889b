from hpcpkg.package import PythonPackage, depends_on, license, wheels

from .files import WHEELS


class PyH5Py(PythonPackage):
    """Reads and writes HDF5 files, through a serial HDF5 of its own."""

    homepage = "https://www.h5py.org"

    license("BSD-3-Clause")

    wheels(WHEELS)

    depends_on("py-numpy@1.21.2:", type=("build", "run"))
    depends_on("zlib-api")
