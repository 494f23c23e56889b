"""Which of several installs `load` and `run` take."""

import pytest

from hpcpkg.environments.activation import activate
from hpcpkg.environments.spec_lookup import receipts_to_load
from hpcpkg.model.parser import parse_spec
from hpcpkg.store.errors import AmbiguousSpec
from support import Site
from support.environments import Folder
from support.recipes import toy

pytestmark = pytest.mark.slow

SPECS = "[app@1.0, app@1.1, app@1.1+fast, app@2.0, rival]"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("defaults"))
    site.configure("config", "config: {find_tools: false}")
    body = 'variant("fast", default=False, description="Hurry")\nprovides("service")'
    toy(site, "app", body, versions=("2.0", "1.1", "1.0"))
    toy(site, "rival", 'provides("service")')
    folder = Folder(site, f"specs: {SPECS}\nconcretizer: {{unify: false}}")
    folder.run("install")
    return folder


def taken(workspace, spec="app", environ=None):
    (receipt,) = receipts_to_load(workspace, [parse_spec(spec)], environ or {})
    return str(receipt.node)


def test_the_sites_default_is_taken(folder):
    def with_settings(*overrides, spec="app"):
        return taken(folder.site.workspace(overrides=overrides), spec)

    version = "packages:app:version:['1.0']"
    assert with_settings(version) == "app@1.0~fast"
    assert with_settings(version, "modules:tcl:defaults:[other, app~fast]") == "app@2.0~fast"
    assert with_settings("packages:all:variants:+fast") == "app@1.1+fast"
    assert with_settings("packages:app:prefer:['@3', '@2']", version) == "app@2.0~fast"
    assert with_settings("packages:app:version:[1]", "packages:app:conflict:[+fast]") == (
        "app@1.1~fast"
    )
    assert with_settings("packages:all:providers:service:[rival]", spec="service") == "rival@1.0"
    assert with_settings("packages:service:require:[app@2]", spec="service") == "app@2.0~fast"
    assert with_settings(version, spec="app@2") == "app@2.0~fast"
    for overrides in ([], ["packages:app:version:[1]"], ["packages:app:version:[3]"]):
        with pytest.raises(AmbiguousSpec, match="app matches 4 installed packages"):
            with_settings(*overrides)

    result = folder.site.run("-c", version, "run", "app", "--", "app")
    assert result.stdout == "app@1.0~fast\n"
    assert "the default of packages.yaml" in result.stderr


def test_the_environments_default_comes_first(folder):
    workspace = folder.workspace(overrides=["packages:app:version:[2]"])
    assert taken(workspace, environ=activate(workspace, {})) == "app@1.0~fast"  # the view's
    assert taken(workspace) == "app@2.0~fast"
    with pytest.raises(AmbiguousSpec):
        taken(folder.workspace())
