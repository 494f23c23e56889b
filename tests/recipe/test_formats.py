"""``hpcpkg.formats``: its page in the manual, and the example there as a plugin."""

import json
import re
import sys
from pathlib import Path

import pytest

from hpcpkg import api, formats
from hpcpkg.recipe.indexing.index import checksum, module_files, stamps
from support import CHECKOUT

PAGE = (CHECKOUT / "docs/reference/recipe-formats.md").read_text()
EXAMPLE = re.search(r"(?s)```python\n(.*?)```", PAGE)[1]


@pytest.fixture
def plugin(site, tmp_path, monkeypatch):
    """The file of the example, which is installed, and has a repository of two recipes."""
    folder = tmp_path / "plugins"
    (folder / "script_format-1.dist-info").mkdir(parents=True)
    entry_points = "[hpcpkg.formats]\nscript = script_format:ScriptFormat\n"
    (folder / "script_format-1.dist-info/entry_points.txt").write_text(entry_points)
    (folder / "script_format.py").write_text(EXAMPLE)
    monkeypatch.syspath_prepend(folder)
    site.environ["PYTHONPATH"] = str(folder)

    scripts = tmp_path / "mine/scripts"
    scripts.mkdir(parents=True)
    for name, needs in {"greeting": [], "motd": ["greeting@1:"]}.items():
        recipe = {"version": "1.0", "needs": needs, "script": f"echo {name} > $PREFIX/text"}
        (scripts / f"{name}.json").write_text(json.dumps(recipe))
    site.run("repo", "add", scripts.parent)
    yield folder / "script_format.py"
    sys.modules.pop("script_format", None)


def test_the_page_lists_exactly_the_public_names():
    tables = PAGE.partition("## The names in `hpcpkg.formats`")[2]
    cells = re.findall(r"(?m)^\| (`.*?) \|", tables)
    listed = [name for cell in cells for name in re.findall(r"(?:^|, )`(\w+)", cell)]
    assert sorted(listed) == sorted(formats.__all__)


@pytest.mark.slow
def test_the_example_installs_a_package_and_its_dependency(site, plugin):
    site.run("install", "motd")
    for name in ("motd", "greeting"):
        (receipt,) = site.workspace().store.all_matching([api.parse_spec(name)])
        assert Path(receipt.prefix, "text").read_text() == f"{name}\n"
        assert not receipt.node.has_old_digest


@pytest.mark.slow
def test_a_warm_index_does_not_import_the_plugin(site, plugin):
    site.run("spec", "motd")
    assert site.workspace().catalog.info("motd").versions
    assert "script_format" not in sys.modules


@pytest.mark.slow
def test_editing_the_plugin_invalidates_the_index(site, plugin):
    assert "motd@1.0" in site.run("spec", "motd").stdout
    plugin.write_text(EXAMPLE.replace('recipe["version"]', 'recipe["version"] + ".5"'))
    assert "motd@1.0.5" in site.run("spec", "motd").stdout


def test_the_checksum_of_the_readers_follows_moved_files(tmp_path):
    def current():
        return checksum(stamps(module_files(str(tmp_path))))

    (tmp_path / "inner").mkdir()
    (tmp_path / "inner/__init__.py").touch()
    (tmp_path / "reader.py").touch()
    seen = {current()}
    moved = (tmp_path / "reader.py").rename(tmp_path / "inner/renamed.py")
    seen.add(current())
    moved.write_text("edited = True")
    assert len({*seen, current()}) == 3
