from hpcpkg.package import (
    CudaPackage,
    Found,
    binaries,
    conflicts,
    depends_on,
    header_version,
    install_library,
    license,
    pypi,
    resource,
    run_program,
    variant,
    version,
    when,
)


def release(number, sha256, preferred=False):
    """Declare a version. Its code is a resource, since +binary has no use for it."""
    version(number, preferred=preferred)
    url = f"https://github.com/NVIDIA/nccl/archive/v{number}.tar.gz"
    resource(name="code", placement="code", url=url, sha256=sha256, when=f"@={number}~binary")


def nvidia_wheels(number, cuda, tag, **checksums):
    """Declare NVIDIA's own build of a version, for one major release of CUDA."""
    name = f"nvidia_nccl_cu{cuda}-{number}-py3-none-{tag}.whl"
    sources = {
        family: pypi(f"nvidia-nccl-cu{cuda}", number, name.replace("*", family), sha256=sha256)
        for family, sha256 in checksums.items()
    }
    binaries(f"@{number}+binary ^cuda@{cuda}", **sources)


class Nccl(CudaPackage):
    """NVIDIA's collective communication between GPUs."""

    homepage = "https://developer.nvidia.com/nccl"
    has_code = False
    link_libraries = ("libnccl",)
    libraries = (r"^libnccl\.so",)
    home_variables = ("NCCL_DIR", "NCCL_HOME", "NCCL_ROOT")

    license("BSD-3-Clause")

    release("2.29.7-1", "e67239212c395bfdb398a7519491840d06fdf6b599c299f97c7ed0109777bba1")
    release("2.28.9-1", "f349860336c6b7fb97b22bed9c729142f3531a0e82826c1204d01e44af8b9cb9")
    release(
        "2.27.5-1",
        "e8a8972fc7f7517703510ef23608d41f6484db5331fca37827b4af3f66995344",
        preferred=True,
    )
    release("2.21.5-1", "1923596984d85e310b5b6c52b2c72a1b93da57218f2bc5a5c7ac3d59297a3303")

    nvidia_wheels(
        "2.28.9",
        "13",
        "manylinux_2_18_*",
        x86_64="e4553a30f34195f3fa1da02a6da3d6337d28f2003943aa0a3d247bbc25fefc42",
        aarch64="01c873ba1626b54caa12272ed228dc5b2781545e0ae8ba3f432a8ef1c6d78643",
    )
    nvidia_wheels(
        "2.28.9",
        "12",
        "manylinux_2_18_*",
        x86_64="485776daa8447da5da39681af455aa3b2c2586ddcf4af8772495e7c532c7e5ab",
        aarch64="50a36e01c4a090b9f9c47d92cec54964de6b9fcb3362d0e19b8ffc6323c21b60",
    )
    nvidia_wheels(
        "2.27.5",
        "12",
        "manylinux2014_*.manylinux_2_17_*",
        x86_64="ad730cf15cb5d25fe849c6e6ca9eb5b76db16a80f13f425ac68d8e2e55624457",
        aarch64="31432ad4d1fb1004eb0c56203dc9bc2178a1ba69d1d9e02d64a6938ab5e40e7a",
    )

    variant("cuda", default=True, description="Use NVIDIA GPUs")
    variant("binary", default=True, description="Install NVIDIA's build instead of compiling")

    depends_on("cuda@12:13", when="@2.28:", reason="NCCL 2.28 is for CUDA 12 and 13")
    depends_on("cuda@12", when="@2.22:2.27.5", reason="this NCCL is for CUDA 12")
    depends_on("cuda@11:12", when="@:2.21", reason="this NCCL is for CUDA 11 and 12")
    with when("~binary"):
        depends_on("c", type="build")
        depends_on("gmake", type="build")
        depends_on("python", type="build", reason="a script generates the kernels")
        conflicts("%[virtuals=cxx] gcc@14:", when="@:2.27.5", msg="NCCL 2.27.6 fixed that")

    conflicts("~cuda", msg="NCCL is a CUDA library")
    conflicts("+binary", when="@=2.21.5-1,=2.29.7-1", msg="the recipe has no wheel of this version")
    for _arch in ("35", "37"):
        conflicts(f"cuda_arch={_arch}", when="+binary", msg="NVIDIA's build leaves out Kepler")

    def cuda_use(self, ctx):
        return "prebuilt" if ctx.spec.satisfies("+binary") else "kernels"

    def build(self, ctx):
        if ctx.spec.satisfies("~binary"):
            self._make(ctx, "src.build")

    def install(self, ctx):
        if ctx.spec.satisfies("+binary"):
            install_library(ctx, "nccl.h")
        else:
            self._make(ctx, "src.install")

    def _make(self, ctx, target):
        ctx.run(
            "make",
            target,
            f"PREFIX={ctx.prefix}",
            f"CUDA_HOME={ctx.dependency('cuda').prefix}",
            f"NVCC_GENCODE={' '.join(self.cuda_flags(ctx))}",
            cwd=ctx.resources["code"],
        )

    def dependent_environment(self, ctx, env):
        for name in ("NCCL_DIR", "NCCL_HOME", "NCCL_ROOT"):
            env.set(name, ctx.prefix)

    def run_environment(self, ctx, env):
        self.dependent_environment(ctx, env)

    def detect(self, probe):
        number = header_version(probe.prefix, "nccl.h", "NCCL_MAJOR", "NCCL_MINOR", "NCCL_PATCH")
        return Found(number) if number else None

    def test(self, ctx):
        ctx.expect(f"NCCL {ctx.spec.version.up_to(3)}", run_program(self, ctx, "version.c"))
