"""``export spack``, for a stand-in for Spack."""

import pytest
import yaml

from support.spack_install import StandInSpack
from support.spack_recipes import SpackRepo

pytestmark = pytest.mark.slow


@pytest.fixture
def spack(site):
    site.recipe(
        "lower", 'provides("basics")\nvariant("loud", default=True)\nvariant("ours", default=False)'
    )
    site.recipe("maker")
    site.recipe("private")
    site.recipe(
        "upper", 'depends_on("basics")\ndepends_on("private")\ndepends_on("maker", type="build")'
    )
    site.run("install", "upper")
    stand_in, repo = StandInSpack(site), SpackRepo(site.folder)
    repo.recipe("lower", 'version("1.0")\nprovides("basics")\nvariant("loud", default=False)')
    repo.recipe("upper", 'version("1.0")')
    stand_in.configure("repos", f"repos: {{toy: {repo.root}}}")
    return stand_in


def test_installs_become_externals_in_the_terms_of_spacks_recipes(site, spack):
    result = site.run("export", "spack", "upper")
    packages = yaml.safe_load(result.stdout)["packages"]
    assert packages.keys() == {"lower", "upper"}
    (lower,), (upper,) = (packages[name]["externals"] for name in ("lower", "upper"))
    assert lower["spec"].startswith("lower@=1.0+loud os=")
    assert upper["prefix"] == str(site.prefix("upper"))
    assert upper["dependencies"] == [
        {"id": lower["id"], "deptypes": ["link"], "virtuals": "basics"}
    ]
    assert "Spack has no recipe: private" in result.stderr
    assert "Spack's recipe has no ~ours" in result.stderr
    assert " id:" not in site.run("export", "spack", "--no-dependencies").stdout
    site.run("export", "spack", "upper@2", status=1)


def test_only_a_file_that_an_export_left_is_replaced(site, spack):
    file = spack.folders["site"] / "packages.yaml"
    site.run("export", "spack", "lower", "-o", file)
    site.run("export", "spack", "upper", "-o", file)
    assert "is an install of hpcpkg's own" in site.run("import", "spack").stderr
    assert not site.workspace().config.packages.packages
    file.write_text(edited := file.read_text() + "  zlib: {buildable: false}\n")
    assert "is not replaced" in site.run("export", "spack", "-o", file, status=1).stderr
    assert file.read_text() == edited
