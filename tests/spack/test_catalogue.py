"""Spack's own recipes, from the checkout that HPCPKG_SPACK_PACKAGES names."""

import os
from pathlib import Path

import pytest

from hpcpkg.recipe.catalog import BrokenRecipe
from hpcpkg.recipe.repository import Repository

pytestmark = pytest.mark.long


@pytest.fixture
def checkout():
    if "HPCPKG_SPACK_PACKAGES" not in os.environ:
        pytest.skip("HPCPKG_SPACK_PACKAGES names no checkout")
    return Path(os.environ["HPCPKG_SPACK_PACKAGES"])


def test_nearly_all_recipes_load(checkout, tmp_path):
    repository, broken = Repository(checkout, tmp_path), []
    assert "openmpi" in repository.providers()["mpi"]
    for name in repository.names():
        try:
            repository.info(name)
        except BrokenRecipe:
            broken.append(name)
    assert len(broken) <= 0.005 * len(repository.names()), broken


def test_a_python_package_with_a_c_extension_builds(checkout, site):
    site.run("repo", "add", "--first", checkout)
    site.run("external", "find", "python")
    site.run("install", "py-markupsafe")
    site.run("run", "py-markupsafe", "--", "python3", "-c", "import markupsafe._speedups")
