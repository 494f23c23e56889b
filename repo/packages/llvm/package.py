from hpcpkg.package import VendorCompiler, license, provides, variant


class Llvm(VendorCompiler):
    """The site's Clang and Flang."""

    homepage = "https://llvm.org"
    executables = (r"^(clang|clang\+\+|flang|flang-new)(-\d+(\.\d+)*)?$",)
    drivers = ("clang", "clang++", "flang")
    # Vendors' forks answer to the same names, with version numbers of their own.
    version_pattern = r"^(?!AMD|Apple|Arm|Cray|IBM|Intel).*[cf]lang(?:-new)? version (\d+(\.\d+)+)"

    license("Apache-2.0 WITH LLVM-exception")

    variant("clang", default=True, description="Has the C and C++ compilers")
    variant("flang", default=False, description="Has the Fortran compiler")

    provides("c", when="+clang")
    provides("cxx", when="+clang")
    provides("fortran", when="+flang")

    def commands(self, ctx):
        return {
            role: path
            for role, path in super().commands(ctx).items()
            if ctx.spec.satisfies("+flang" if role == "fortran" else "+clang")
        }

    def detect(self, probe):
        found = super().detect(probe)
        variants = "~clang+flang" if probe.path.name.startswith("flang") else "+clang~flang"
        return found and found._replace(variants=variants)
