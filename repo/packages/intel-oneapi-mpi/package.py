from hpcpkg.package import VendorMpi, provides


class IntelOneapiMpi(VendorMpi):
    """The site's Intel MPI."""

    homepage = "https://www.intel.com/oneapi"
    executables = (r"^mpiexec\.hydra$",)
    home_variables = ("I_MPI_ROOT",)
    version_pattern = r"^Intel\(R\) MPI Library.*Version (\d+(\.\d+)*)"

    provides("mpi@:3.1")

    def offer(self, ctx):
        offer, release = super().offer(ctx), ctx.prefix / "lib/release"
        if offer.libraries or not (release / "libmpi.so").exists():
            return offer
        # Older releases keep the library one folder down.
        folders = (str(release), *offer.library_dirs)
        return offer._replace(libraries=(str(release / "libmpi.so"),), library_dirs=folders)

    def dependent_environment(self, ctx, env):
        env.set("I_MPI_ROOT", ctx.prefix)

    def run_environment(self, ctx, env):
        super().run_environment(ctx, env)
        env.set("I_MPI_ROOT", ctx.prefix)
