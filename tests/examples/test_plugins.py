"""Plugins, with the example installed by pip as a user would."""

import subprocess
import sys

import pytest

from hpcpkg.base.plugins import BrokenPlugin, load_plugin, plugin_names
from support import CHECKOUT


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    target = tmp_path_factory.mktemp("example")
    options = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir"]
    pip = [sys.executable, "-m", "pip", "install", *options, "--target", target]
    subprocess.run([*pip, CHECKOUT / "examples/plugin"], check=True)
    return {"PYTHONPATH": str(target)}


def distribution(folder, name, entry_points):
    info = folder / f"{name}-1.0.dist-info"
    info.mkdir(parents=True)
    (info / "entry_points.txt").write_text(entry_points)


@pytest.mark.slow
def test_a_plugin_adds_a_command(site, example):
    assert site.run("count", "motd", env=example).stdout == "1\n"
    assert "Print how many recipes" in site.run("--help", env=example).stdout


@pytest.mark.slow
def test_a_plugin_adds_recipes_a_source_kind_an_executor_and_a_hook(site, example):
    site.run("install", "--executor", "serial", "motd", env=example)
    label, prefix = (site.root / "ledger.txt").read_text().split()
    assert label.startswith("motd@1.0/")
    assert (site.folder / prefix / "share/motd").read_text() == "Welcome\n"

    # What a plugin installed outlives it, and loading looks for no plugin.
    imports = site.run("load", "--sh", "motd", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "hpcpkg.cli" in imports
    assert "plugins" not in imports


def test_the_first_distribution_on_the_path_wins_a_name(tmp_path, monkeypatch):
    distribution(tmp_path / "late", "late", "[toys]\nsep = os:pathsep\nb = os.path\n")
    text = "[other]\nx = os\n\n[toys]\n# a comment\nsep = os.path : sep [extra]\n"
    distribution(tmp_path / "early", "early", text)
    for folder in ("late", "early"):
        monkeypatch.syspath_prepend(tmp_path / folder)
    assert plugin_names("toys") == ["b", "sep"]
    assert load_plugin("toys", "sep") == "/"
    assert load_plugin("toys", "x") is None


@pytest.mark.parametrize("target", ["no_such_module", "os:no_such_name"])
def test_a_broken_plugin_names_its_distribution(tmp_path, monkeypatch, target):
    distribution(tmp_path, "faulty", f"[toys]\nbad = {target}\n")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(BrokenPlugin, match="bad") as caught:
        load_plugin("toys", "bad")
    assert target in caught.value.details[0]
    assert "faulty" in caught.value.hint


def test_a_broken_command_leaves_the_others_working(site, tmp_path):
    distribution(tmp_path / "lib", "faulty", "[hpcpkg.commands]\nbad = no_such_module\n")
    env = {"PYTHONPATH": str(tmp_path / "lib")}
    failed = site.run("bad", env=env, status=1).stderr
    assert "uninstall faulty" in failed
    assert "Traceback" not in failed
    site.run("find", env=env)
