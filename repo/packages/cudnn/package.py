from hpcpkg.package import (
    CudaPrebuiltPackage,
    Found,
    add_run_paths,
    archive,
    binaries,
    conflicts,
    depends_on,
    header_version,
    install_library,
    license,
    pypi,
    redistribute,
    run_program,
    variant,
    version,
)

REDIST = "https://developer.download.nvidia.com/compute/cudnn/redist/cudnn"


def release(number, wheel=(), preferred=False, **checksums):
    """Declare ``CUDNN-CUDA``. ``wheel`` is the tag and checksum of the same files for x86_64."""
    cudnn, cuda = number.split("-")
    sources = {}
    for family, sha256 in checksums.items():
        system = f"linux-{family.replace('aarch64', 'sbsa')}"
        url = f"{REDIST}/{system}/cudnn-{system}-{cudnn}_cuda{cuda}-archive.tar.xz"
        sources[family] = [archive(url, sha256=sha256)]
    if wheel:
        filename = f"nvidia_cudnn_cu{cuda}-{cudnn}-py3-none-{wheel[0]}_x86_64.whl"
        sources["x86_64"].append(pypi(f"nvidia-cudnn-cu{cuda}", cudnn, filename, sha256=wheel[1]))
    version(number, preferred=preferred)
    binaries(f"@={number}", **sources)
    depends_on(f"cuda@{cuda}", when=f"@={number}", reason=f"it is built for CUDA {cuda}")


class Cudnn(CudaPrebuiltPackage):
    """NVIDIA's kernels for deep neural networks. A version ends in the CUDA that it is for."""

    homepage = "https://developer.nvidia.com/cudnn"
    has_code = False
    link_libraries = ("libcudnn",)
    libraries = (r"^libcudnn\.so",)
    home_variables = ("CUDNN_HOME", "CUDNN_ROOT", "CUDNN_PATH", "CUDNN_DIR")

    license("LicenseRef-NVIDIA-cuDNN-SLA")
    redistribute(source=False, binary=False)

    release(
        "9.21.0.82-13",
        x86_64="f52b44a8cd5e9560ace9e2656771b2f03598ddee2cf41cf252b8a29867e5381c",
        aarch64="ef9f4c11a8d42056d531cb71a8b9a9c483143447f45f68a5d9ce4b763a80e7a1",
    )
    release(
        "9.21.0.82-12",
        x86_64="9f97dde6528a1733550c79ee3f5ba3e9a0638e0e1670e4b167d56e0ef6d5910b",
        aarch64="f12e2ad2c0722c8feaeefe416a697cdb117817d73d8ddab5d45ba65a51b01b46",
    )
    release(
        "9.10.2.21-12",
        x86_64="d0defcbc4c6dad711ff4cb66d254036a300c9071b07c7b64199aacab534313c1",
        aarch64="4d57dceba3be27a68b078ce8630525bf40ab7f1b546eb45d0b363c3eeb55f8fa",
        wheel=(
            "manylinux_2_27",
            "949452be657fa16687d0930933f032835951ef0892b37d2d53824d1a84dc97a8",
        ),
        preferred=True,
    )
    release(
        "9.10.2.21-11",
        x86_64="ab05bc70a120425b8b811544a6bc6458ca1f3cc54a8ccc51a1113749ecab1442",
        aarch64="6461e6037a3b8ab5a9c17f527877d493f7cde9eb855fadf686140c7e3fb41aaf",
    )
    release(
        "8.9.7.29-12",
        x86_64="475333625c7e42a7af3ca0b2f7506a106e30c93b1aa0081cd9c13efb6e21e3bb",
        aarch64="e98b7c80010785e5d5ca01ee4ce9b5b0c8c73587ea6f8648be34d3f8d1d47bd1",
        ppc64le="8574d291b299f9cc0134304473c9933bd098cc717e8d0876f4aba9f9eebe1b76",
        wheel=("manylinux1", "adf4f59ed7a1341103822ed8df6e144f4d47ea8b10d9bf0ea0047ba738fd7b02"),
    )
    release(
        "8.9.7.29-11",
        x86_64="a3e2509028cecda0117ce5a0f42106346e82e86d390f4bb9475afc976c77402e",
        aarch64="91c37cfb458f541419e98510f13aaf5975c0232c613e18b776385490074eea17",
        ppc64le="f23fd7d59f9d4f743fa926f317dab0d37f6ea21edb2726ceb607bea45b0f9f36",
    )

    variant("cuda", default=True, description="Use NVIDIA GPUs")

    depends_on("cuda+math", reason="cuDNN calls cuBLAS and NVRTC")
    depends_on("zlib-api")

    conflicts("~cuda", msg="cuDNN is a CUDA library")
    for _arch in ("50", "52", "60", "61", "70"):
        conflicts(f"cuda_arch={_arch}", when="@9.11:", msg="cuDNN 9.11 dropped Volta and older")
    for _arch in ("100", "120"):
        conflicts(f"cuda_arch={_arch}", when="@:9.6", msg="Blackwell arrived in cuDNN 9.7")

    def install(self, ctx):
        install_library(ctx, "cudnn.h")
        add_run_paths(ctx)

    def dependent_environment(self, ctx, env):
        for name in ("CUDNN_HOME", "CUDNN_ROOT", "CUDNN_PATH", "CUDNN_DIR"):
            env.set(name, ctx.prefix)

    def run_environment(self, ctx, env):
        self.dependent_environment(ctx, env)

    def detect(self, probe):
        macros = ("CUDNN_MAJOR", "CUDNN_MINOR", "CUDNN_PATCHLEVEL")
        number = header_version(probe.prefix, "cudnn_version*.h", *macros)
        return Found(number) if number else None

    def test(self, ctx):
        ctx.expect(f"cuDNN {ctx.spec.version.up_to(3)}", run_program(self, ctx, "version.c"))
