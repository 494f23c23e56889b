"""Finds the recipe of a package that PyPI or conda calls by another name."""

from __future__ import annotations

import re

from hpcpkg.model.parser import parse_spec
from hpcpkg.model.pip import normalized
from hpcpkg.model.spec import Spec
from hpcpkg.recipe.catalog import Catalog

# PyPI's names for what is imported, or packaged by conda, under another.
_ON_PYPI = {
    "bs4": "beautifulsoup4",
    "cv2": "opencv-python",
    "matplotlib-base": "matplotlib",
    "pil": "pillow",
    "pytorch": "torch",
    "pytorch-cpu": "torch",
    "pytorch-gpu": "torch",
    "skimage": "scikit-image",
    "sklearn": "scikit-learn",
    "tensorflow-gpu": "tensorflow",
    "yaml": "pyyaml",
}
# Where the recipe is not NAME or py-NAME. A name's suffix, such as -cu12, is dropped first.
_RECIPES = {
    "c-compiler": "gcc",
    "cuda-nvcc": "cuda",
    "cuda-toolkit": "cuda",
    "cuda-version": "cuda",
    "cudatoolkit": "cuda",
    "cudatoolkit-dev": "cuda",
    "cxx-compiler": "gcc",
    "fortran-compiler": "gcc",
    "gcc-linux-64": "gcc",
    "gfortran": "gcc",
    "gxx": "gcc",
    "gxx-linux-64": "gcc",
    "libopenblas": "openblas",
    "make": "gmake",
    "mkl": "intel-oneapi-mkl",
    "nvidia-cuda-runtime": "cuda",
    "nvidia-cudnn": "cudnn",
    "nvidia-nccl": "nccl",
    "pkg-config": "pkgconf",
    "python3": "python",
    "pytorch-cpu": "py-torch~cuda",
    "pytorch-cuda": "cuda",
    "pytorch-gpu": "py-torch+cuda",
    "tensorflow-cpu": "py-tensorflow~cuda",
    "tensorflow-gpu": "py-tensorflow+cuda",
}


def pypi_name(name: str) -> str:
    """What PyPI calls the package that was typed as ``name``."""
    plain = normalized(name).removeprefix("py-")
    return _ON_PYPI.get(plain, plain)


def is_known(catalog: Catalog, name: str) -> bool:
    """Whether ``name`` is a package or a virtual."""
    catalog.begin_quick_checks()
    return name in catalog or name in catalog.providers or name in catalog.hidden_providers


def recipe_for(catalog: Catalog, name: str) -> Spec | None:
    """The package that ``name`` stands for, with any variant that the name implies."""
    plain, on_pypi = normalized(name), pypi_name(name)
    renamed = parse_spec(_RECIPES.get(re.sub(r"-cu\d+$", "", plain), ""))
    names = [plain, f"py-{plain}", f"py-{on_pypi}", on_pypi]
    candidates = [Spec(name.lower()), renamed, *map(Spec, names)]
    return next((each for each in candidates if each.name and is_known(catalog, each.name)), None)
