from pathlib import Path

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

REDIST = "https://developer.download.nvidia.com/compute/cutensor/redist/libcutensor"


def downloads(number, cuda, *, suffix="", wheel="", **checksums):
    """Declare the archives for one CUDA. ``wheel`` is the checksum of the same files for x86_64."""
    sources = {}
    for family, sha256 in checksums.items():
        system = f"linux-{family.replace('aarch64', 'sbsa')}"
        url = f"{REDIST}/{system}/libcutensor-{system}-{number}{suffix}-archive.tar.xz"
        sources[family] = [archive(url, sha256=sha256)]
    if wheel:
        short = number.rpartition(".")[0]
        filename = f"cutensor_cu12-{short}-py3-none-manylinux2014_x86_64.whl"
        sources["x86_64"].append(pypi("cutensor-cu12", short, filename, sha256=wheel))
    binaries(f"@={number} ^cuda@{cuda}", **sources)


class Cutensor(CudaPrebuiltPackage):
    """NVIDIA's kernels for tensor contractions, reductions and permutations."""

    homepage = "https://developer.nvidia.com/cutensor"
    has_code = False
    link_libraries = ("libcutensor",)
    libraries = (r"^libcutensor\.so",)
    home_variables = ("CUTENSOR_ROOT", "CUTENSOR_DIR")

    license("LicenseRef-NVIDIA-cuTENSOR-SLA")
    redistribute(source=False, binary=False)

    version("2.3.1.0")
    downloads(
        "2.3.1.0",
        "13",
        suffix="_cuda13",
        x86_64="9cb1125f7de01ca319b5c72edeb7169b679b72beacc90354fb18a14056e24372",
        aarch64="2e4c24bd1621dac7497ca9edf90bfc5dbdcc38490dafd35821066f96f2934aef",
    )
    downloads(
        "2.3.1.0",
        "12",
        suffix="_cuda12",
        x86_64="b1d7ad37b24cd66a446ae76ac33bd5125aa58007a604cb64fc9c014a8d685940",
        aarch64="f3763cdc7b03ca08e348efb6faa35d461537390ce7d059e279e415b33dad8291",
    )

    # Before 2.3 one archive serves CUDA 11 and 12. The wheel holds only the latter's libraries.
    version("2.2.0.0", preferred=True)
    for _cuda, _wheel in (
        ("11", ""),
        ("12", "ecec61eac87a903e74b069dc86e53a273c60f496fd6b7c2203fbc110c8b4819d"),
    ):
        downloads(
            "2.2.0.0",
            _cuda,
            x86_64="db76dcbe997615ef8bc1e04c385e9a1e2016430afee7d6a242663baf17108dbf",
            aarch64="484791c8967a4137c544304e7d475b1cd753d9aad5d835ae6794f68087b1175a",
            wheel=_wheel,
        )

    version("1.7.0.1")
    for _cuda, _wheel in (
        ("11", ""),
        ("12", "29bdde551788fd3a611992026a5bb422831069e38fd44ab920af5aa00cffa12c"),
    ):
        downloads(
            "1.7.0.1",
            _cuda,
            x86_64="dd3557891371a19e73e7c955efe5383b0bee954aba6a30e4892b0e7acb9deb26",
            aarch64="c31f8e4386539434a5d1643ebfed74572011783b4e21b62be52003e3a9de3720",
            ppc64le="af4ad5e29dcb636f1bf941ed1fd7fc8053eeec4813fbc0b41581e114438e84c8",
            wheel=_wheel,
        )

    variant("cuda", default=True, description="Use NVIDIA GPUs")

    depends_on("cuda+math", reason="cuTENSOR calls cuBLASLt")
    depends_on("cuda@12:13", when="@2.3:", reason="cuTENSOR 2.3 is built for CUDA 12 and 13")
    depends_on("cuda@11:12", when="@:2.2", reason="cuTENSOR before 2.3 is for CUDA 11 and 12")

    conflicts("~cuda", msg="cuTENSOR is a CUDA library")

    def install(self, ctx):
        cuda = ctx.dependency("cuda").spec.version
        folder = "11.0" if ctx.spec.satisfies("^cuda@11.0") else cuda.up_to(1)
        install_library(ctx, "cutensor.h", lib=f"lib/{folder}")
        add_run_paths(ctx)

    def dependent_environment(self, ctx, env):
        env.set("CUTENSOR_ROOT", ctx.prefix)
        env.set("CUTENSOR_DIR", ctx.prefix)

    def run_environment(self, ctx, env):
        self.dependent_environment(ctx, env)

    def detect(self, probe):
        macros = ("CUTENSOR_MAJOR", "CUTENSOR_MINOR", "CUTENSOR_PATCH")
        number = header_version(probe.prefix, "cutensor.h", *macros)
        return Found(number) if number else None

    def test(self, ctx):
        # The library needs the driver's in order to load. For this test alone, the stub will do.
        for folder in ctx.dependency("cuda").offer.library_dirs:
            if Path(folder, "libcuda.so").exists() and not (ctx.source / "libcuda.so.1").exists():
                (ctx.source / "libcuda.so.1").symlink_to(Path(folder, "libcuda.so"))
        flag = f"-Wl,--disable-new-dtags,-rpath,{ctx.source}"
        printed = run_program(self, ctx, "version.cpp", flag)
        ctx.expect(f"cuTENSOR {ctx.spec.version.up_to(3)}", printed)
