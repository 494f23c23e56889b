from hpcpkg.package import VendorCompiler, provides


class Cce(VendorCompiler):
    """The site's Cray Compiling Environment."""

    homepage = "https://cpe.ext.hpe.com/docs"
    executables = (r"^cray(cc|CC|ftn)$",)
    drivers = ("craycc", "crayCC", "crayftn")
    version_pattern = r"^Cray (?:clang version|\S+ : Version) (\d+(\.\d+)+)"

    provides("c")
    provides("cxx")
    provides("fortran")
