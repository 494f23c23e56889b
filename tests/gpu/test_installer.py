"""The recipe's handling of NVIDIA's .run files, with a stand-in that unpacks to their layout."""

import os

import pytest

from hpcpkg.model.concrete import Concrete
from hpcpkg.recipe.context import Context
from support import PLATFORM, make_graph, make_node

INSTALLER = """\
[ "$1 $2 $3" = "--noexec --nox11 --target" ] || exit 1
mkdir -p "$4/builds" && cd "$4/builds"
target=targets/sbsa-linux
for file in cuda_nvcc/bin/nvcc cuda_nvcc/nvvm/bin/cicc cuda_gdb/bin/cuda-gdb \\
    cuda_cudart/$target/include/cuda.h cuda_cudart/$target/lib/stubs/libcuda.so \\
    libcublas/$target/lib/libcublas.so bin/cuda-uninstaller NVIDIA-Linux.run
do mkdir -p "$(dirname $file)" && touch $file; done
ln -sfn $target/include cuda_cudart/include
"""


@pytest.mark.parametrize("math", [True, False])
def test_the_components_become_one_toolkit(site, math):
    platform = PLATFORM._replace(target="neoverse_v2")
    node = make_node("cuda", "12.6.3", platform=platform, variants={"math": math})
    prefix, source = site.folder / "prefix", site.folder / "source"
    ctx = Context(Concrete(make_graph(node), node), prefix, site.folder, source, {}, {**os.environ})
    ctx.resources = {"installer": ctx.write("cuda_12.6.3_linux_sbsa.run", INSTALLER)}
    recipe = site.workspace().catalog.load("cuda")
    for _ in range(2):  # the second is a resumed install
        recipe.install(ctx)

    for file in ("bin/nvcc", "nvvm/bin/cicc", "include/cuda.h", "lib64/stubs/libcuda.so"):
        assert (prefix / file).is_file()
    assert os.listdir(prefix / "bin") == ["nvcc"]
    assert (prefix / "lib64/libcublas.so").exists() == math
