import re

from hpcpkg.package import (
    CMakePackage,
    Found,
    Version,
    conflicts,
    debian,
    default_args,
    depends_on,
    license,
    run_program,
    variant,
    version,
    when,
)


class Hdf5(CMakePackage):
    """A file format and library for large, structured scientific data."""

    homepage = "https://www.hdfgroup.org/solutions/hdf5/"
    git = "https://github.com/HDFGroup/hdf5.git"
    executables = (r"^h5p?cc$",)
    link_libraries = ("libhdf5_hl", "libhdf5")

    license("BSD-3-Clause")

    version("1.14.6", sha256="e4defbac30f50d64e1556374aa49e574417c9e72c6b1de7a4ff88c4b1bea6e9b")
    version(
        "1.14.5",
        sha256="ec2e13c52e60f9a01491bb3158cb3778c985697131fc6a342262d32a26e58e44",
        sources=[
            debian(
                "hdf5",
                "hdf5_1.14.5+repack.orig.tar.gz",
                sha256="71cdb04c151ef4e8a7f88907adfc4f3b75afd44e96fbd55775e1c9d7c4e7c112",
                suite="trixie",
            )
        ],
    )
    version("1.12.3", sha256="c15adf34647918dd48150ea1bd9dffd3b32a3aec5298991d56048cc3d39b4f6f")
    version("1.10.11", sha256="341684c5c0976b8c7e6951735a400275a90693604464cac73e9f323c696fc79c")
    version(
        "1.10.8",
        sha256="d341b80d380dd763753a0ebe22915e11e87aac4e44a084a850646ff934d19c80",
        sources=[
            debian(
                "hdf5",
                "hdf5_1.10.8+repack1.orig.tar.gz",
                sha256="7b38e58ff83b13fd8959a90b13bf896bc318ba096c940ab0847abf3ad41a0b31",
            )
        ],
    )

    variant("mpi", default=True, description="Let many ranks write one file")
    variant("shared", default=True, description="Build shared libraries")
    variant("hl", default=False, description="Build the high-level library")
    variant("cxx", default=False, description="Build the C++ bindings")
    variant("fortran", default=False, description="Build the Fortran bindings")
    variant("threadsafe", default=False, description="Be safe to call from several threads")
    variant("tools", default=True, description="Build h5dump and the other commands")

    with default_args(type="build"):
        depends_on("c")
        depends_on("cxx", when="+cxx")
        depends_on("fortran", when="+fortran")
        depends_on("cmake@3.18:")
        depends_on("cmake@3.23:", when="@1.14: +fortran")

    depends_on("mpi", when="+mpi")
    depends_on("zlib-api")

    with when("+mpi +fortran"), default_args(msg="the MPI needs its Fortran bindings too"):
        conflicts("^openmpi~fortran")
        conflicts("^mpich~fortran")
    conflicts(
        "^mpich@4.0", when="+mpi", msg="parallel HDF5 fails its tests with MPICH 4.0; 4.1 passes"
    )
    conflicts("+threadsafe", when="~shared", msg="only the shared library can be thread-safe")

    def url_for_version(self, version):
        site, name = "https://support.hdfgroup.org", f"hdf5-{version}"
        if version >= Version("1.14.4"):
            series, release = (str(each).replace(".", "_") for each in (version.up_to(2), version))
            return f"{site}/releases/hdf5/v{series}/v{release}/downloads/{name}.tar.gz"
        folder = f"archive/support/ftp/HDF5/releases/hdf5-{version.up_to(2)}/{name}"
        return f"{site}/{folder}/src/{name}.tar.gz"

    def cmake_args(self, ctx):
        options = {
            "BUILD_SHARED_LIBS": "shared",
            "HDF5_BUILD_CPP_LIB": "cxx",
            "HDF5_BUILD_FORTRAN": "fortran",
            "HDF5_BUILD_HL_LIB": "hl",
            "HDF5_BUILD_TOOLS": "tools",
            "HDF5_ENABLE_PARALLEL": "mpi",
            "HDF5_ENABLE_THREADSAFE": "threadsafe",
        }
        unused = ("BUILD_TESTING", "HDF5_BUILD_EXAMPLES", "HDF5_ENABLE_SZIP_SUPPORT")
        args = [
            *(self.define_from_variant(ctx, option, name) for option, name in options.items()),
            *(self.define(option, False) for option in unused),
            self.define("BUILD_STATIC_LIBS", ctx.spec.satisfies("~shared")),
            self.define("HDF5_ENABLE_Z_LIB_SUPPORT", True),
            self.define("ALLOW_UNSUPPORTED", True),  # such as C++ together with MPI
        ]
        if ctx.spec.satisfies("+mpi"):
            mpi = ctx.dependency("mpi")
            args.append(self.define("MPI_C_COMPILER", mpi.command("mpicc")))
            if ctx.spec.satisfies("+fortran"):
                args.append(self.define("MPI_Fortran_COMPILER", mpi.command("mpifc")))
        return args

    def test(self, ctx):
        ranks = 2 if ctx.spec.satisfies("+mpi") else 0
        printed = run_program(self, ctx, "check.c", ranks=ranks)
        ctx.expect("read 10 11" if ranks else "read 10 0", printed)

    def detect(self, probe):
        settings = probe.output("-showconfig")
        found = re.search(r"HDF5 Version: (\d+\.\d+\.\d+)", settings)
        if not found or not (probe.prefix / "include/hdf5.h").exists():
            return None
        labels = {"mpi": "Parallel HDF5", "fortran": "Fortran", "cxx": r"C\+\+"}
        labels["hl"] = "High-level library"
        variants = (
            ("+" if re.search(rf"^\s*{label}: (yes|ON)", settings, re.MULTILINE) else "~") + name
            for name, label in labels.items()
        )
        return Found(found[1], "".join(variants))
