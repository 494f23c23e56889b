import re

from hpcpkg.package import Found, VendorMpi, license, provides


class Mvapich(VendorMpi):
    """The site's MVAPICH, from release 3 on."""

    homepage = "https://mvapich.cse.ohio-state.edu"
    executables = (r"^mpichversion$",)
    version_arguments = ()
    version_pattern = r"^MVAPICH(?:-Plus)? Version:\s+(\d[\w.-]*)"

    license("BSD-3-Clause")

    provides("mpi@:3.1", when="@:3")
    provides("mpi@:4.1", when="@4:")

    def detect(self, probe):
        # The commands of release 4 call it MPICH; only its pkg-config file has its own name.
        for file in probe.prefix.glob("lib*/pkgconfig/mvapich.pc"):
            if found := re.search(r"^Version: *(\S+)", file.read_text(), re.MULTILINE):
                return Found(found[1])
        return super().detect(probe)
