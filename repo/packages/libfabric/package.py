import re

from hpcpkg.package import (
    AutotoolsPackage,
    Found,
    debian,
    default_args,
    depends_on,
    license,
    variant,
    version,
    when,
)

FABRICS = ("cxi", "efa", "mrail", "psm3", "rxd", "rxm", "shm", "sockets", "tcp", "udp", "verbs")
UNUSED_FABRICS = ("opx", "psm2", "ucx", "usnic")


class Libfabric(AutotoolsPackage):
    """One interface to many high-speed networks, also known as OFI."""

    homepage = "https://libfabric.org"
    url = "https://github.com/ofiwg/libfabric/releases/download/v{version}/libfabric-{version}.tar.bz2"
    executables = (r"^fi_info$",)
    link_libraries = ("libfabric",)

    license("BSD-2-Clause OR GPL-2.0-only")

    version(
        "2.1.0",
        sha256="97df312779e2d937246d2f46385b700e0958ed796d6fed7aae77e2d18923e19f",
        sources=[
            debian(
                "libfabric",
                "libfabric_2.1.0.orig.tar.xz",
                sha256="1a66369772d5bb151737214af1c478993e969cf298e8f9ed369e7a2ab8d8c6df",
                suite="trixie",
            )
        ],
    )
    version("1.22.0", sha256="485e6cafa66c9e4f6aa688d2c9526e274c47fda3a783cf1dd8f7c69a07e2d5fe")

    variant(
        "fabrics",
        default="sockets,tcp,udp",
        values=FABRICS,
        multi=True,
        description="The providers to build",
    )

    depends_on("c", type="build")
    depends_on("rdma-core", when="fabrics=verbs")
    depends_on("rdma-core", when="fabrics=efa")

    # Debian's archive has none of the generated files.
    with when("@2.1.0"), default_args(type="build"):
        depends_on("autoconf")
        depends_on("automake")
        depends_on("libtool")

    def configure_args(self, ctx):
        extras = ("cuda", "gdrcopy", "lttng", "neuron", "rocr", "synapseai", "uring", "ze")
        return [
            "--disable-static",
            "--disable-xpmem",
            *(self.enable(name, name in ctx.spec.variants["fabrics"]) for name in FABRICS),
            *(f"--disable-{name}" for name in UNUSED_FABRICS),
            *(f"--without-{name}" for name in extras),
        ]

    def test(self, ctx):
        providers = ctx.output(ctx.prefix / "bin/fi_info", "--list")
        for name in ctx.spec.variants.get("fabrics", ()):
            ctx.expect(f"{name}:", providers)

    def detect(self, probe):
        found = re.search(r"libfabric: (\d[\d.]*\d)", probe.output("--version"))
        if not found or not (probe.prefix / "include/rdma/fabric.h").exists():
            return None
        providers = probe.output("--list")
        fabrics = ",".join(name for name in FABRICS if f"{name}:" in providers)
        return Found(found[1], f"fabrics={fabrics}" if fabrics else "")
