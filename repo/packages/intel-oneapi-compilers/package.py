from hpcpkg.package import VendorCompiler, provides


class IntelOneapiCompilers(VendorCompiler):
    """The site's Intel oneAPI compilers: icx, icpx and ifx."""

    homepage = "https://www.intel.com/oneapi"
    executables = (r"^(icx|icpx|ifx)$",)
    home_variables = ("CMPLR_ROOT",)
    drivers = ("icx", "icpx", "ifx")
    version_pattern = r"(?:oneAPI DPC\+\+(?:/C\+\+)? Compiler|\(IFX\)|\(IFORT\)) (\d+(\.\d+)+)"

    provides("c")
    provides("cxx")
    provides("fortran")
