"""The recipe's handling of NVIDIA's .run files, with a stand-in that unpacks to their layout."""

import os

import pytest

from hpcpkg.model.concrete import Concrete
from hpcpkg.recipe.context import Context, RecipeError
from support import PLATFORM, make_graph, make_node

INSTALLER = """\
[ "$1 $2 $3" = "--noexec --nox11 --target" ] || exit 1
mkdir -p "$4/builds" && cd "$4/builds"
target=targets/sbsa-linux
for file in cuda_nvcc/bin/nvcc {nvvm}/nvvm/bin/cicc cuda_gdb/bin/cuda-gdb \\
    cuda_cudart/$target/include/cuda_runtime.h cuda_cudart/$target/lib/stubs/libcuda.so \\
    {cccl}/$target/{headers}/thrust/version.h {cccl}/$target/{headers}/cub/cub.cuh \\
    libcublas/$target/lib/libcublas.so bin/cuda-uninstaller NVIDIA-Linux.run
do mkdir -p "$(dirname $file)" && touch $file; done
ln -sfn $target/include cuda_cudart/include
"""
# The components that hold NVVM, and Thrust and CUB, and where the headers of those two are.
LAYOUTS = {
    "12.6.3": {"nvvm": "cuda_nvcc", "cccl": "cuda_cccl", "headers": "include"},
    "13.2.1": {"nvvm": "libnvvm", "cccl": "cuda_cccl", "headers": "include/cccl"},
    "13.3.0": {"nvvm": "libnvvm", "cccl": "cccl", "headers": "include/cccl"},
}


def install(site, version, layout, math=True):
    platform = PLATFORM._replace(target="neoverse_v2")
    node = make_node("cuda", version, platform=platform, variants={"math": math})
    prefix, source = site.folder / "prefix", site.folder / "source"
    ctx = Context(Concrete(make_graph(node), node), prefix, site.folder, source, {}, {**os.environ})
    installer = ctx.write(f"cuda_{version}_linux_sbsa.run", INSTALLER.format(**layout))
    ctx.resources = {"installer": installer}
    recipe = site.workspace().catalog.load("cuda")
    for _ in range(2):  # the second is a resumed install
        recipe.install(ctx)
    return prefix


@pytest.mark.parametrize("math", [True, False])
@pytest.mark.parametrize("version", LAYOUTS)
def test_the_components_become_one_toolkit(site, version, math):
    prefix = install(site, version, LAYOUTS[version], math)

    for file in ("bin/nvcc", "nvvm/bin/cicc", "include/cuda_runtime.h", "lib64/stubs/libcuda.so"):
        assert (prefix / file).is_file()
    for header in ("thrust/version.h", "cub/cub.cuh"):
        assert (prefix / LAYOUTS[version]["headers"] / header).is_file()
    assert os.listdir(prefix / "bin") == ["nvcc"]
    assert (prefix / "lib64/libcublas.so").exists() == math


def test_a_toolkit_that_would_lack_thrust_is_refused(site):
    with pytest.raises(RecipeError, match=r"holds cccl/thrust/version\.h"):
        install(site, "13.3.0", {**LAYOUTS["13.3.0"], "cccl": "renamed_again"})
