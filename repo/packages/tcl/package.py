import re
from pathlib import Path

from hpcpkg.package import AutotoolsPackage, Found, debian, depends_on, license, version


class Tcl(AutotoolsPackage):
    """The Tcl interpreter."""

    homepage = "https://www.tcl-lang.org"
    url = "https://downloads.sourceforge.net/tcl/tcl{version}-src.tar.gz"
    tags = ("build-tools",)
    executables = (r"^tclsh$",)
    configure_directory = "unix"
    build_targets = ("binaries", "libraries")
    install_targets = ("install-binaries", "install-libraries", "install-headers")

    license("TCL")

    version(
        "8.6.13",
        sources=[
            debian(
                "tcl8.6",
                "tcl8.6_8.6.13+dfsg.orig.tar.gz",
                sha256="83bce7277e3825df0179567e0d8a431ebb1a126df53ea4a94af89dd4dd0f26d5",
            )
        ],
    )
    version("8.6.12", sha256="26c995dd0f167e48b11961d891ee555f680c175f7173ff8cb829f4ebcde4c1a6")

    depends_on("c", type="build")
    depends_on("zlib-api")

    def install(self, ctx):
        super().install(ctx)
        ctx.run("ln", "-sf", f"tclsh{ctx.spec.version.up_to(2)}", ctx.prefix / "bin/tclsh")

    def test(self, ctx):
        script = ctx.write("check.tcl", "puts [expr {6 * 7}]\n")
        ctx.expect("42", ctx.output(ctx.prefix / "bin/tclsh", script))

    def detect(self, probe):
        # tclsh has no option that prints its version.
        number = probe.output(str(Path(__file__).with_name("version.tcl"))).strip()
        return Found(number) if re.fullmatch(r"\d+(\.\d+)+", number) else None
