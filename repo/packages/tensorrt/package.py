from hpcpkg.package import (
    CudaPrebuiltPackage,
    Found,
    add_run_paths,
    binaries,
    conflicts,
    depends_on,
    header_version,
    install_library,
    license,
    manual,
    redistribute,
    run_program,
    variant,
    version,
)

PAGE = "https://developer.nvidia.com/tensorrt/download"


def tarballs(number, cuda, **checksums):
    """Declare the files that NVIDIA built with ``cuda``, which serve its whole major release."""
    name = "TensorRT-{}.Linux.{}-gnu.cuda-{}.tar.gz"
    sources = {
        family: manual(PAGE, name.format(number, family, cuda), sha256=sha256)
        for family, sha256 in checksums.items()
    }
    binaries(f"@={number} ^cuda@{cuda.partition('.')[0]}", **sources)


class Tensorrt(CudaPrebuiltPackage):
    """NVIDIA's optimiser and runtime for inference. Its download asks you to accept a licence."""

    homepage = "https://developer.nvidia.com/tensorrt"
    has_code = False
    strict_inspection = False  # its plugins and samples name libraries that are optional
    link_libraries = ("libnvinfer",)
    libraries = (r"^libnvinfer\.so",)
    home_variables = ("TENSORRT_HOME", "TENSORRT_ROOT")

    license("LicenseRef-NVIDIA-TensorRT-SLA")
    redistribute(source=False, binary=False)

    version("10.14.1.48")
    tarballs(
        "10.14.1.48",
        "13.0",
        x86_64="c74af67db57f1a0d7e66bb01ab93f1ecda5facac491ca76e680d832f1e035ce6",
        aarch64="3d3e438b49196a9b9ed5c5bc37ec24be9aa74d67d41db0f8fa54b4894aad748a",
    )
    tarballs(
        "10.14.1.48",
        "12.9",
        x86_64="0daa7d5929c78edfbe86b474064d0f82d2064c475cc6be747c5101f1ccc37105",
    )
    version("10.9.0.34")
    tarballs(
        "10.9.0.34",
        "12.8",
        x86_64="33be0e61e3bf177bbbcabb4892bf013f0c8ac71d2be73f2803848a382cb14272",
        aarch64="b81ec2a067f67f082c13caec2dcef54385b42a9de6a4ecae6f318aa2d41964f2",
    )
    version("10.3.0.26")
    tarballs(
        "10.3.0.26",
        "12.5",
        x86_64="adff1cd5abe5d87013806172351e58fd024e5bf0fc61d49ef4b84cd38ed99081",
    )
    tarballs(
        "10.3.0.26",
        "11.8",
        x86_64="d4ef53c2550fd1e2ea4e8cccb39dc479f9a3ae289a1e3c5be00e0622e37d8ef7",
    )

    variant("cuda", default=True, description="Use NVIDIA GPUs")

    depends_on("cuda+math", reason="TensorRT calls NVRTC")
    depends_on("cuda@12:13", when="@10.14", reason="NVIDIA built it for CUDA 12 and 13")
    depends_on("cuda@12", when="@10.9", reason="the recipe has its files for CUDA 12")
    depends_on("cuda@11:12", when="@10.3", reason="NVIDIA built it for CUDA 11 and 12")

    conflicts("~cuda", msg="TensorRT is a CUDA library")
    conflicts("cuda_arch=70", when="@10.5:", msg="TensorRT 10.5 dropped Volta")
    for _arch in ("50", "52", "60", "61"):
        conflicts(f"cuda_arch={_arch}", when="@10:", msg="TensorRT 10 needs Volta or newer")
    for _arch in ("100", "120"):
        conflicts(f"cuda_arch={_arch}", when="@:10.7", msg="Blackwell arrived in TensorRT 10.8")

    def install(self, ctx):
        install_library(ctx, "NvInfer.h")
        add_run_paths(ctx)

    def dependent_environment(self, ctx, env):
        env.set("TENSORRT_HOME", ctx.prefix)
        env.set("TENSORRT_ROOT", ctx.prefix)

    def run_environment(self, ctx, env):
        self.dependent_environment(ctx, env)

    def detect(self, probe):
        macros = (f"NV_TENSORRT_{part}" for part in ("MAJOR", "MINOR", "PATCH", "BUILD"))
        number = header_version(probe.prefix, "NvInferVersion.h", *macros)
        return Found(number) if number else None

    def test(self, ctx):
        ctx.expect(f"TensorRT {ctx.spec.version.up_to(3)}", run_program(self, ctx, "version.cpp"))
