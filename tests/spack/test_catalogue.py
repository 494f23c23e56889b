"""Spack's own recipes, from the checkout that HPCPKG_SPACK_PACKAGES names."""

import pytest

from hpcpkg.recipe.catalog import BrokenRecipe
from hpcpkg.recipe.repository import Repository

pytestmark = pytest.mark.long


def test_nearly_all_recipes_load(checkout, tmp_path):
    repository, broken = Repository(checkout, tmp_path), []
    assert "openmpi" in repository.providers()["mpi"]
    for name in repository.names():
        try:
            repository.info(name)
        except BrokenRecipe:
            broken.append(name)
    assert len(broken) <= 0.005 * len(repository.names()), broken
