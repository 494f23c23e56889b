from hpcpkg.package import AutotoolsPackage, debian, depends_on, license, run_program, version


class Libffi(AutotoolsPackage):
    """Calls functions whose signatures are known only at run time."""

    homepage = "https://sourceware.org/libffi/"
    url = "https://github.com/libffi/libffi/releases/download/v{version}/libffi-{version}.tar.gz"

    license("MIT")

    version("3.5.2", sha256="f3a3082a23b37c293a4fcd1053147b371f2ff91fa7ea1b2a52e335676bac82dc")
    version(
        "3.4.4",
        sha256="d66c56ad259a82cf2a9dfc408b32bf5da52371500b84745f7fb8b645712df676",
        preferred=True,
        sources=[
            debian(
                "libffi",
                "libffi_3.4.4.orig.tar.gz",
                sha256="d66c56ad259a82cf2a9dfc408b32bf5da52371500b84745f7fb8b645712df676",
            )
        ],
    )

    depends_on("c", type="build")

    def configure_args(self, ctx):
        # 3.4.4 calls a function that it does not declare, which GCC 14 refuses by default.
        lenient = "CFLAGS=-O2 -Wno-error=implicit-function-declaration"
        return ["--disable-docs", "--disable-multi-os-directory", "--without-gcc-arch", lenient]

    def test(self, ctx):
        ctx.expect("abs 42", run_program(self, ctx, "check.c"))
