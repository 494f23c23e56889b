from hpcpkg.package import VendorMpi, license, provides


class Mvapich2(VendorMpi):
    """The site's MVAPICH2."""

    homepage = "https://mvapich.cse.ohio-state.edu"
    executables = (r"^mpichversion$",)
    version_arguments = ()
    version_pattern = r"^MVAPICH2(?:-\w+)? Version:\s+(\d[\w.-]*)"

    license("BSD-3-Clause")

    provides("mpi@:3.0", when="@:2.2")
    provides("mpi@:3.1", when="@2.3:")
