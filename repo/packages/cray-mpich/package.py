import re

from hpcpkg.package import Found, VendorMpi, provides


class CrayMpich(VendorMpi):
    """The site's MPI from the Cray Programming Environment."""

    homepage = "https://cpe.ext.hpe.com/docs"
    executables = (r"^mpicc$",)
    home_variables = ("CRAY_MPICH_DIR", "CRAY_MPICH_PREFIX")
    link_libraries = ("libmpich",)

    provides("mpi@:3.1", when="@:8")
    provides("mpi@:4.0", when="@9:")

    def commands(self, ctx):
        own = super().commands(ctx)
        if "mpicc" in own:
            return own
        # Where there are no wrappers, the Cray drivers link MPI themselves.
        return {"mpicc": "cc", "mpicxx": "CC", "mpifc": "ftn"}

    def detect(self, probe):
        # Its commands report the version of MPICH that it derives from; the path has its own.
        found = re.search(r"/cray/(?:pe/)?mpich/(\d+(\.\d+)+)/", f"{probe.prefix}/")
        return found and Found(found[1])
