"""Spack's own recipes, from the checkout that HPCPKG_SPACK_PACKAGES names."""

import pytest

from hpcpkg.recipe.formats import BrokenRecipe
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


@pytest.mark.parametrize("name", ["m4", "swig", "libx11", "bzip2"])
def test_the_mirrors_of_gnu_sourceforge_xorg_and_sourceware_are_addresses(checkout, tmp_path, name):
    versions = Repository(checkout, tmp_path).info(name).versions
    source = next(decl.sources[0] for decl in versions if decl.sources[0].kind == "url")
    assert source.alternates
    assert all(url.endswith(f"/{source.filename}") for url in source.alternates)
