from hpcpkg.package import license, provides
from hpcpkg.recipe.vendor import VendorMpi


class Mvapich(VendorMpi):
    """The site's MVAPICH, from release 3 on."""

    homepage = "https://mvapich.cse.ohio-state.edu"
    executables = (r"^mpichversion$",)
    version_arguments = ()
    version_pattern = r"^MVAPICH(?:-Plus)? Version:\s+(\d[\w.-]*)"

    license("BSD-3-Clause")

    provides("mpi@:3.1", when="@:3")
    provides("mpi@:4.1", when="@4:")
