from hpcpkg.package import VendorCompiler, provides


class Nvhpc(VendorCompiler):
    """The site's compilers from NVIDIA's HPC SDK: nvc, nvc++ and nvfortran."""

    homepage = "https://developer.nvidia.com/hpc-sdk"
    executables = (r"^(nvc|nvc\+\+|nvfortran)$",)
    drivers = ("nvc", "nvc++", "nvfortran")
    version_pattern = r"^nv\S+ (\d+\.\d+)-\d"

    provides("c")
    provides("cxx")
    provides("fortran")
