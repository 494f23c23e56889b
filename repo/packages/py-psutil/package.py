from hpcpkg.package import PythonPackage, license, wheels

from .files import WHEELS


class PyPsutil(PythonPackage):
    """Reports on processes, memory and network interfaces."""

    homepage = "https://github.com/giampaolo/psutil"

    license("BSD-3-Clause")

    wheels(WHEELS)
