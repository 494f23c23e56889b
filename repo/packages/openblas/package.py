from hpcpkg.package import (
    MakefilePackage,
    conflicts,
    debian,
    depends_on,
    faulty,
    license,
    patch,
    provides,
    resource,
    run_program,
    variant,
    version,
)

# OpenBLAS's name for the kernels that suit each target, the most specific first.
KERNELS = {
    "x86_64_v4": "SKYLAKEX",
    "zen": "ZEN",
    "x86_64_v3": "HASWELL",
    "sandybridge": "SANDYBRIDGE",
    "x86_64_v2": "NEHALEM",
    "x86_64": "PRESCOTT",
    "a64fx": "A64FX",
    "neoverse_v1": "NEOVERSEV1",
    "neoverse_v2": "NEOVERSEV1",
    "neoverse_n1": "NEOVERSEN1",
    "aarch64": "ARMV8",
    "power10le": "POWER10",
    "power9le": "POWER9",
    "ppc64le": "POWER8",
}


class Openblas(MakefilePackage):
    """BLAS and LAPACK, with kernels tuned for each kind of CPU."""

    homepage = "https://www.openblas.net"
    git = "https://github.com/OpenMathLib/OpenBLAS.git"
    url = "https://github.com/OpenMathLib/OpenBLAS/releases/download/v{version}/OpenBLAS-{version}.tar.gz"
    link_libraries = ("libopenblas",)

    license("BSD-3-Clause")

    version(
        "0.3.34",
        sha256="cd7e129868320cc2d033afa920e31202dfe0b8066a5b66661900ccc0f197dfed",
        url="https://github.com/OpenMathLib/OpenBLAS/archive/v0.3.34.tar.gz",
    )
    version("0.3.33", sha256="6761af1d9f5d353ab4f0b7497be2643313b36c8f31caec0144bfef198e71e6ab")
    version("0.3.30", sha256="27342cff518646afb4c2b976d809102e368957974c250a25ccc965e53063c95d")
    version(
        "0.3.29",
        sha256="38240eee1b29e2bde47ebb5d61160207dc68668a54cac62c076bb5032013b1eb",
        sources=[
            debian(
                "openblas",
                "openblas_0.3.29+ds.orig.tar.xz",
                sha256="eb691e2cff83799400da22aa6ab93ebaa346ad317fea578b7ae119e226ce1b01",
                suite="trixie",
            )
        ],
    )
    version("0.3.21", sha256="f36ba3d7a60e7c8bcc54cd9aaa9b1223dd42eaf02c811791c37e8ca707c241ca")

    patch(
        "wrong-results.patch",
        when="@0.3.29",
        fixes="GEMMT, NRM2, SCAL and GESV are wrong in corner cases",
    )
    faulty(
        "@:0.3.28",
        msg="NRM2 and SCAL are wrong in corner cases, and threaded level-3 calls can be inaccurate",
    )
    faulty("@0.3.30", msg="a race in threaded GEMM gives wrong products; 0.3.31 fixed that")

    # Debian's archive leaves out the copy of LAPACK; `edit` then puts this in its place.
    resource(
        name="lapack",
        url="https://github.com/Reference-LAPACK/lapack/archive/refs/tags/v3.12.1.tar.gz",
        sha256="2ca6407a001a474d4d4d35f3a61550156050c48016d949f0da0529c0aa052422",
        sources=[
            debian(
                "lapack",
                "lapack_3.12.1.orig.tar.gz",
                sha256="2ca6407a001a474d4d4d35f3a61550156050c48016d949f0da0529c0aa052422",
                suite="trixie",
            )
        ],
        placement="reference-lapack",
        when="@0.3.29",
    )

    variant(
        "threads",
        default="none",
        values=("none", "pthreads", "openmp"),
        description="How one call uses several cores",
    )
    variant("ilp64", default=False, description="Use 64-bit integers")
    variant("shared", default=True, description="Build the shared library")
    variant(
        "dynamic_dispatch",
        default=False,
        description="Hold kernels for every CPU, and choose at run time",
    )

    provides("blas", "lapack")

    depends_on("c", type="build")
    depends_on("fortran", type="build")
    depends_on("perl", type="build")

    conflicts("%gcc@7:7.3.0,8:8.2", msg="these releases of gcc cannot build it")
    conflicts("%fortran=llvm@18", msg="Flang 18 has no -mtune=generic")
    conflicts("threads=openmp", when="@0.3.34", msg="a call from a parallel region can deadlock")
    conflicts("target=aarch64:", when="@0.3.31:0.3.33", msg="SDOT and DDOT can be wrong on Arm")
    for _target in ("x86_64_v4", "aarch64", "ppc64le"):
        conflicts(
            "%gcc@15:",
            when=f"@:0.3.31 target={_target}:",
            msg="gcc 15 miscompiles its SGEMM, DOT or GEMV kernel for this CPU",
        )

    def edit(self, ctx):
        lapack = ctx.source / "lapack-netlib"
        if not lapack.exists():
            # Leave out the routines of which the library already has a tuned version.
            untuned = "$(filter-out $(foreach o,$(shell $(AR) t $@),$o %/$o),$^)"
            ctx.replace("reference-lapack/SRC/Makefile", r"(?<=\$@ )\$\^$", untuned)
            # The link test asks for two helpers that LAPACK has since dropped.
            ctx.replace("exports/gensymbol", r"^ +[sd]combssq$", "")
            (ctx.source / "reference-lapack").rename(lapack)

    def make_args(self, ctx):
        spec = ctx.spec
        kernels = [name for target, name in KERNELS.items() if spec.satisfies(f"target={target}:")]
        switches = {
            "DYNAMIC_ARCH": spec.satisfies("+dynamic_dispatch"),
            "INTERFACE64": spec.satisfies("+ilp64"),
            "NO_SHARED": spec.satisfies("~shared"),
            "NO_STATIC": spec.satisfies("+shared"),
            "USE_OPENMP": spec.satisfies("threads=openmp"),
            "USE_LOCKING": spec.satisfies("threads=none"),  # the caller may have threads
        }
        return [
            f"PREFIX={ctx.prefix}",
            f"CC={ctx.env['CC']}",
            f"FC={ctx.env['FC']}",
            f"USE_THREAD={int(not spec.satisfies('threads=none'))}",
            "NUM_THREADS=512",  # by default, as many as the build host has cores
            "MAKE_NB_JOBS=-1",  # leave -j to the jobserver
            *(f"TARGET={name}" for name in kernels[:1]),
            *(f"{name}=1" for name, on in switches.items() if on),
        ]

    def build(self, ctx):
        # One after the other, since each adds to the same archive.
        for target in ("libs", "netlib", "shared"):
            ctx.run("make", "--silent", *self.make_args(ctx), target)

    def test(self, ctx):
        ctx.expect("dot 32, solution 1 2", run_program(self, ctx, "check.c", "-lm"))
        if ctx.spec.satisfies("@0.3.29,0.3.32:"):
            printed = run_program(self, ctx, "corners.c", "-lm")
            ctx.expect("gemmt 2 -2, nrm2 6, scal nan, gesv 3", printed)
