import re
from pathlib import Path

from hpcpkg.package import (
    AutotoolsPackage,
    CudaPackage,
    Found,
    conditional,
    conflicts,
    debian,
    default_args,
    default_variants,
    depends_on,
    faulty,
    license,
    patch,
    prefer_fabric_provider,
    provides,
    run_program,
    variant,
    version,
)


class Mpich(AutotoolsPackage, CudaPackage):
    """The reference implementation of the Message Passing Interface."""

    homepage = "https://www.mpich.org"
    url = "https://www.mpich.org/static/downloads/{version}/mpich-{version}.tar.gz"
    executables = (r"^mpichversion$",)
    link_libraries = ("libmpi",)

    license("mpich2")

    version("4.3.2", sha256="47d774587a7156a53752218c811c852e70ac44db9c502dc3f399b4cb817e3818")
    version(
        "4.2.3",
        sha256="7a019180c51d1738ad9c5d8d452314de65e828ee240bcb2d1f80de9a65be88a8",
        preferred=True,
    )
    version(
        "4.2.1",
        sha256="23331b2299f287c3419727edc2df8922d7e7abbb9fd0ac74e03b9966f9ad42d7",
        sources=[
            debian(
                "mpich",
                "mpich_4.3.0+really4.2.1.orig.tar.xz",
                sha256="336c6609d6f9f5b6a668d9d8654f26eb381552de08ff853f41e6af27f5a99b9f",
                suite="trixie",
            )
        ],
    )
    version(
        "4.0.2",
        sha256="5a42f1a889d4a2d996c26e48cbf9c595cbf4316c6814f7c181e3320d21dedd42",
        sources=[
            debian(
                "mpich",
                "mpich_4.0.2.orig.tar.xz",
                sha256="b27039f964afeb6b8a3e009c56b441cbe368c26d6d6476ad3bb7190996875860",
            )
        ],
    )

    faulty("@4.0:4.0.2", msg="MPI_MIN and MPI_MAX take unsigned integers for signed")
    patch("persistent-gather.patch", when="@4.2.1", fixes="a persistent gather delivers old data")

    variant("device", default="ch4", values=("ch3", "ch4"), description="The message layer")
    variant(
        "netmod",
        default="ofi",
        values=(
            conditional("ofi", "ucx", when="device=ch4"),
            conditional("tcp", when="device=ch3"),
        ),
        description="The network module",
    )
    variant(
        "pmi",
        default="default",
        values=("default", "pmi2", "pmix"),
        description="How ranks talk to their launcher",
    )
    variant("hydra", default=True, description="Build the launcher mpiexec")
    variant("romio", default=True, description="Support MPI-IO")
    variant("slurm", default=False, description="Read a job's nodes with Slurm's library")
    variant("fortran", default=True, description="Build the Fortran bindings, given a compiler")

    default_variants("+cuda", when="host_gpu=nvidia")
    default_variants("+cuda", under="+cuda")
    default_variants("netmod=ofi", when="host_fabric=ofi")
    default_variants("netmod=ucx", when="host_fabric=verbs")

    provides("mpi@:4.0")

    with default_args(type="build"):
        depends_on("c")
        depends_on("cxx")
        depends_on("fortran", when="+fortran")
        depends_on("python@3", when="+fortran", reason="it generates the Fortran 2008 bindings")
        depends_on("pkgconfig")

    depends_on("hwloc@2:")
    depends_on("libfabric@1.5:", when="netmod=ofi")
    prefer_fabric_provider(when="netmod=ofi")
    depends_on("ucx", when="netmod=ucx")
    depends_on("ucx+cuda", when="netmod=ucx +cuda")
    depends_on("pmix", when="pmi=pmix")
    depends_on("slurm", when="+slurm")
    depends_on("cuda@:12", when="@:4.2 +cuda", reason="it reads a field that CUDA 13 has dropped")

    conflicts("+cuda", when="device=ch3", msg="only ch4 handles GPU memory")
    conflicts("+hydra", when="@:4.1 pmi=pmix", msg="Hydra speaks PMIx from 4.2 on")

    def build_environment(self, ctx, env):
        super().build_environment(ctx, env)
        for obsolete in ("F90", "F90FLAGS"):  # configure stops if it sees them
            env.unset(obsolete)
        if ctx.spec.satisfies("@:4.0 %[virtuals=fortran] gcc@10:"):
            env.set("FFLAGS", "-fallow-argument-mismatch")
            env.set("FCFLAGS", "-fallow-argument-mismatch")

    def configure_args(self, ctx):
        spec = ctx.spec
        layer = "ch4" if spec.satisfies("device=ch4") else "ch3:nemesis"
        args = [
            "--disable-static",
            "--disable-dependency-tracking",
            f"--with-device={layer}:{spec.variants['netmod']}",
            "--with-pm=hydra" if spec.satisfies("+hydra") else "--with-pm=none",
            self.enable_or_disable(ctx, "fortran"),
            self.enable_or_disable(ctx, "romio"),
            *(self.with_dependency(ctx, name) for name in ("cuda", "hwloc", "slurm")),
            *(self.with_dependency(ctx, n) for n in ("libfabric", "ucx", "pmix") if n in spec),
            *(f"--without-{name}" for name in ("hcoll", "hip", "xpmem", "ze")),
        ]
        if spec.satisfies("@4.2.1:"):
            args.append("--disable-doc")
        if not spec.satisfies("pmi=default"):
            args.append(f"--with-pmi={spec.variants['pmi']}")
        # Each device keeps its own datatype engine. Under ch4, the quicker-built dataloop does
        # not link in 4.2.1, and describes contiguous data wrongly to the network.
        if spec.satisfies("+cuda"):
            args.append(f"--with-cuda-sm={','.join(self.cuda_archs(ctx))}")
        return args

    def commands(self, ctx):
        names = {"mpicc": "mpicc", "mpicxx": "mpicxx", "mpifc": "mpifort", "mpirun": "mpirun"}
        plain = {role: ctx.prefix / "bin" / name for role, name in names.items()}
        # On Debian the plain names may lead to another MPI.
        debian = {role: path.with_suffix(".mpich") for role, path in plain.items()}
        return debian if debian["mpicc"].exists() else plain

    def run_environment(self, ctx, env):
        for role, variable in (("mpicc", "MPICC"), ("mpicxx", "MPICXX"), ("mpifc", "MPIFC")):
            env.set(variable, self.commands(ctx)[role])

    def test(self, ctx):
        printed = run_program(self, ctx, "../openmpi/check.c", ranks=2)
        ctx.expect("every reduction is right", printed)
        if ctx.spec.satisfies("@4:"):
            ctx.expect("every gather is right", run_program(self, ctx, "check.c", ranks=2))
        if ctx.spec.satisfies("+fortran"):
            ctx.expect("sum 3", run_program(self, ctx, "../openmpi/check.f90", ranks=2))

    def detect(self, probe):
        report = probe.output()
        found = re.match(r"MPICH Version:\s+(\d[\d.]*\d)", report)
        if not found or not _has_headers(probe):
            return None
        # MVAPICH and Cray's MPI answer in MPICH's name, and have recipes of their own.
        if "/cray/" in str(probe.prefix) or any(probe.prefix.glob("lib*/pkgconfig/mvapich.pc")):
            return None
        fortran = _library_files(probe, "libmpi*fort.*")
        # configure takes a CUDA that it finds, whether or not an option names it.
        linked = "".join(file.read_text() for file in _library_files(probe, "pkgconfig/mpich.pc"))
        cuda = "-lcudart" in linked or re.search(r"--with-cuda(?!=no|-)", report)
        variants = ["+fortran" if fortran else "~fortran", "+cuda" if cuda else "~cuda"]
        if device := re.search(r"Device:\s+ch4:(ofi|ucx)", report):
            variants.append(f"device=ch4 netmod={device[1]}")
        elif re.search(r"Device:\s+ch3", report):
            variants.append("device=ch3 netmod=tcp")
        return Found(found[1], " ".join(variants))


def _has_headers(probe):
    """Whether the install has an mpicc that finds mpi.h. Distributions package that apart."""
    wrappers = (probe.prefix / "bin" / name for name in ("mpicc.mpich", "mpicc"))
    mpicc = next(filter(Path.exists, wrappers), None)
    if mpicc is None:
        return False
    named = re.findall(r"(?<!\S)-I(\S+)", probe.output("-show", command=mpicc))
    return any(Path(folder, "mpi.h").exists() for folder in (probe.prefix / "include", *named))


def _library_files(probe, pattern):
    return [
        file
        for part in ("lib*", "lib/*-linux-gnu")
        for file in probe.prefix.glob(f"{part}/{pattern}")
    ]
