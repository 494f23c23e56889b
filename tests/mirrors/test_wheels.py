"""A mirror has hpcpkg's wheels for another Python than the one that made it."""

import pytest

from hpcpkg.mirrors.wheels import add_hpcpkg

pytestmark = pytest.mark.real


def test_an_older_python_gets_the_libraries_that_only_it_needs(site, tmp_path):
    workspace, mirror = site.workspace(), tmp_path / "mirror"
    mirror.mkdir()
    add_hpcpkg(workspace, mirror, workspace.host.platform, ["3.9"])
    names = [path.name.partition("-")[0] for path in mirror.glob("hpcpkg-wheels/python3.9-*/*.whl")]
    assert {"hpcpkg", "filelock", "tomli", "importlib_metadata", "zipp"} <= set(names)
    assert len(names) == len(set(names))
