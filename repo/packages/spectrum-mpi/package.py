from hpcpkg.package import VendorMpi, provides


class SpectrumMpi(VendorMpi):
    """The site's IBM Spectrum MPI."""

    homepage = "https://www.ibm.com/products/spectrum-mpi"
    executables = (r"^ompi_info$",)
    home_variables = ("MPI_ROOT",)
    version_arguments = ()
    version_pattern = r"Spectrum MPI: (\d+(\.\d+)+)"
    link_libraries = ("libmpi_ibm",)

    provides("mpi@:3.1")

    def run_environment(self, ctx, env):
        super().run_environment(ctx, env)
        env.set("MPI_ROOT", ctx.prefix)
