"""Views as virtual environments, with made-up distributions and the host's Python."""

import itertools
import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from uv import find_uv_bin

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.listings import read_listing
from hpcpkg.environment_files.lockfile import Lockfile, Root, write_lockfile
from hpcpkg.environments import views
from hpcpkg.environments.activation import activate, deactivate
from hpcpkg.environments.running import run_environ
from hpcpkg.environments.trees.publishing import remove_view
from hpcpkg.environments.venv import seeding
from hpcpkg.environments.venv.scripts import read_script
from hpcpkg.model.envops import EnvOp
from hpcpkg.model.graph import Graph
from hpcpkg.model.node import External
from hpcpkg.model.parser import parse_spec
from hpcpkg.model.receipt import Offer, Receipt
from hpcpkg.shell.loading import load
from support import make_graph, make_node
from support.environments import Folder
from support.reporting import WarningCollector
from support.site import CHECKOUT
from support.wheels import make_wheel, wheel_recipe

pytestmark = pytest.mark.slow

PYTHON = Path(sys.executable).resolve()
SERIES = "{}.{}".format(*sys.version_info)
SITE = f"lib/python{SERIES}/site-packages"
PKGUTIL = "__path__ = __import__('pkgutil').extend_path(__path__, __name__)"
VERSIONS = """
import importlib.metadata as m
found = (d.metadata for d in m.distributions())
print(*sorted(each["Name"] + "==" + each["Version"] for each in found if each["Name"] != "pip"))
"""


def output(*words, env=None):
    """What a command prints, by default in an empty environment."""
    done = subprocess.run(list(map(str, words)), env=env or {}, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


def files_of(name, version):
    code = f"def main(): print('{name} {version}')"
    return {f"{name}/__init__.py": code, f"{name}/only_in_{version[0]}.py": ""}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


class Stack:
    """An environment whose packages are stand-ins, put straight into the store."""

    def __init__(self, site, keys="specs: []", name="env"):
        self.site, self.folder = site, Folder(site, keys, name)
        self.store = site.workspace().store
        self.python = self.interpreter(f"{SERIES}.0")
        self.view = self.folder.view

    def interpreter(self, version):
        node = make_node("python", version, external=External(str(PYTHON.parents[1])))
        offer = Offer(commands={"python": str(PYTHON)})
        self.store.commit(receipt := Receipt(make_graph(node), PYTHON.parents[1], offer=offer))
        return receipt

    def package(self, name, version, files=(), python=None):
        python = python or self.python
        node = make_node(f"py-{name}", version, [python.node])
        prefix, info = self.store.home(node), f"{name}-{version}.dist-info"
        site = prefix / f"lib/python{python.node.version.up_to(2)}/site-packages"
        files = {**files_of(name, version), **dict(files)}
        files[f"../../../bin/{name}"] = f"#!{PYTHON}\nimport {name}; {name}.main()\n"
        files[f"{info}/METADATA"] = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        files[f"{info}/WHEEL"] = "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{info}/RECORD"])
        for path, text in files.items():
            (site / path).parent.mkdir(parents=True, exist_ok=True)
            (site / path).write_text(text)
        (prefix / "bin" / name).chmod(0o755)
        ops = (EnvOp("prepend_path", "PYTHONPATH", str(site)),)
        self.store.commit(receipt := Receipt(make_graph(node, python.node), prefix, ops))
        return receipt

    def show(self, *receipts, **options):
        """Lock ``receipts`` as the roots, update the views, and return the warnings."""
        roots = tuple(Root("", parse_spec(each.node.name), each.node.hash) for each in receipts)
        graph = Graph.union(each.graph for each in receipts)
        write_lockfile(self.folder.lockfile, Lockfile(roots, graph))
        warnings = WarningCollector()
        views.update_views(self.folder.workspace(reporter=warnings), **options)
        return "\n".join(warnings.messages)

    def wheel(self, name, version, files=()):
        path = self.site.folder / "wheels" / f"{name}-{version}-py3-none-any.whl"
        files = {**files_of(name, version), **dict(files)}
        make_wheel(path.parent, path.name, files, f"{name} = {name}:main")
        return path

    def uv(self, *words):
        environ = {"VIRTUAL_ENV": str(self.view), "HOME": str(self.site.folder)}
        return output(find_uv_bin(), "--offline", "pip", *words, env=environ)

    def versions(self):
        return output(self.view / "bin/python", "-c", VERSIONS).split()


@pytest.fixture
def few_files(monkeypatch):
    """Leaves pip out of views, for tests that make many."""
    monkeypatch.setattr(seeding, "add_pip", lambda venv, tree: True)


@pytest.mark.usefixtures("python_with_headers")
def test_an_environment_is_a_venv_whose_commands_run_without_activation(site):
    parts = {"old/__init__.py": PKGUTIL, "old/a.py": "", "new/a.py": ""}
    hidden = {"deep.pth": "deep", "deep/helper.py": "SEVEN = 7"}
    wheel_recipe(site, "py-helper", {**parts, **hidden})
    code = "import helper, old.a, old.b, new.a, new.b\ndef main(): print(6 * helper.SEVEN)"
    parts = {"old/__init__.py": PKGUTIL, "old/b.py": "", "new/b.py": "", "tool.py": code}
    needs = 'depends_on("py-helper", type="run")'
    wheel_recipe(site, "py-tool", parts, needs, commands="answer = tool:main")
    folder = Folder(site, "specs: [py-tool]")
    assert "warning" not in folder.run("install").stderr
    view, python = folder.view, folder.view / "bin/python"
    assert output(view / "bin/answer") == "42"
    assert output(python, "-c", "import sys; print(sys.prefix)") == str(view)

    before = {"PATH": "/usr/bin:/bin", "PYTHONHOME": "/nowhere"}
    active = activate(folder.workspace(), before)
    assert active["VIRTUAL_ENV"] == str(view) and "PYTHONPATH" not in active
    assert deactivate(active) == before
    script = '. "$1/bin/activate"; command -v pip; deactivate; echo "$PATH"'
    printed = output("sh", "-c", script, "sh", view, env={"PATH": "/usr/bin:/bin"})
    assert printed.split() == [f"{view}/bin/pip", "/usr/bin:/bin"]

    # With no index, this succeeds only if pip sees the graph's package.
    wheel = site.folder / "mine-1.0-py3-none-any.whl"
    make_wheel(site.folder, wheel.name, files_of("mine", "1.0"), "mine = mine:main")
    output("pip", "install", "--no-index", wheel, "py-helper", env=active)
    said = folder.run("env", "view", "regenerate").stderr
    assert f"updating the view {view}" in said and "warning" not in said
    assert output(view / "bin/mine") == "mine 1.0"
    listed = json.loads(output(python, "-m", "pip", "list", "--no-index", "--format=json"))
    names = {each["name"].replace("_", "-") for each in listed}
    assert names == {"mine", "pip", "py-helper", "py-tool"}

    # A load puts the store's Python first on PATH, which must not be taken for another venv.
    loaded = load(site.workspace().store, [parse_spec("py-helper")], active)
    code = "import mine, sysconfig; print(sysconfig.get_path('purelib'))"
    assert output("python", "-c", code, env=loaded).startswith(f"{view}/lib/")
    site.run("verify")


@pytest.mark.first_run
def test_python_alone_gets_hpcpkgs_pip_if_it_has_none_of_its_own(site, monkeypatch):
    monkeypatch.setattr(seeding, "_WHEEL_FOLDERS", ())
    stack = Stack(site)
    assert not stack.show(stack.python)
    assert f"from {stack.view}/{SITE}/pip" in output(stack.view / "bin/pip3", "--version")
    assert "no pip is at hand for Python 3.2.0" in stack.show(stack.interpreter("3.2.0"))


@pytest.mark.first_run
@pytest.mark.parametrize("link_type", ["symlink", "hardlink", "copy"])
def test_what_pip_changes_lasts_and_leaves_the_store_alone(site, link_type, request):
    stack = Stack(site, f"view: {{default: {{root: .hpcpkg-env/view, link_type: {link_type}}}}}")
    shared = {"space/__init__.py": PKGUTIL}
    first = [stack.package(name, "2.0", shared) for name in ("swapped", "gone", "left")]
    second = [stack.package(name, "3.0", shared) for name in ("swapped", "gone", "left")]
    store = contents(stack.store.root / "py-left") | contents(stack.store.root / "py-swapped")
    wheels = [stack.wheel("swapped", "1.0"), stack.wheel("mine", "1.0", {"space/__init__.py": "#"})]
    if link_type == "symlink":
        stack.show(*first)
        output(stack.view / "bin/pip", "uninstall", "-y", "gone")
        output(stack.view / "bin/pip", "install", "--no-index", wheels.pop(0))
    else:
        request.getfixturevalue("few_files")
        stack.show(*first)
        stack.uv("uninstall", "gone")
    stack.uv("install", "--link-mode=copy", *wheels)

    for roots, left in ((second, "left==3.0"), (first, "left==2.0")):
        said = stack.show(*roots)
        assert f"gone is removed, swapped==1.0 replaces {left[-3:]};" in said and "kept" not in said
        assert stack.versions() == [left, "mine==1.0", "swapped==1.0"]
        assert output(stack.view / "bin/swapped") == "swapped 1.0"
        modules = sorted(path.name for path in (stack.view / SITE / "swapped").glob("*.py"))
        assert modules == ["__init__.py", "only_in_1.py"]
        assert not [*stack.view.glob("bin/gone"), *(stack.view / SITE).glob("gone*")]

    assert "take the place of swapped==1.0" in stack.show(*first, restore=True)
    assert stack.versions() == ["gone==2.0", "left==2.0", "mine==1.0", "swapped==2.0"]
    assert output(stack.view / "bin/swapped") == "swapped 2.0"
    assert store == contents(stack.store.root / "py-left") | contents(
        stack.store.root / "py-swapped"
    )
    assert not stack.view.with_name("view.kept").exists()


@pytest.mark.first_run
@pytest.mark.usefixtures("few_files")
def test_what_pip_installed_gives_way_to_the_graph_or_another_python_and_returns(site):
    stack = Stack(site)
    base, locked = stack.package("base", "1.0"), stack.package("mine", "2.0")
    stack.show(base)
    stack.uv("install", stack.wheel("mine", "1.0"), stack.wheel("base", "4.0"))
    assert "take the place of mine==1.0" in stack.show(base, locked)
    assert stack.versions() == ["base==4.0", "mine==2.0"]
    assert not (stack.view / SITE / "mine/only_in_1.py").exists()

    # The same program stands in for a Python of another series.
    said = stack.show(stack.package("base", "1.0", python=stack.interpreter("3.99.0")))
    assert "run `pip install base==4.0`" in said and not (stack.view / "bin/mine").exists()
    assert read_script(stack.view / "bin/base").body == b"import base; base.main()\n"
    stack.show(base)
    assert stack.versions() == ["base==4.0", "mine==1.0"]
    assert output(stack.view / "bin/mine") == "mine 1.0"
    assert not (stack.view / ".pip-set-aside").exists()

    remove_view(stack.view, [].append)
    assert sorted(os.listdir(stack.view.with_name("view.kept") / "bin")) == ["base", "mine"]


@pytest.mark.first_run
@pytest.mark.usefixtures("few_files")
def test_a_kill_at_any_step_loses_nothing_and_brings_nothing_back(site):
    stack = Stack(site)
    old, new = stack.package("base", "2.0"), stack.package("base", "3.0")
    extra = stack.package("extra", "1.0")
    stack.show(old)
    stack.uv("install", stack.wheel("base", "1.0"), stack.wheel("mine", "1.0"))
    mine = stack.view / SITE / "mine"
    for step in itertools.count(1, 3):
        (mine / "short_lived.py").touch()
        if not (child := os.fork()):
            calls = itertools.count(1)

            def die(event, arguments, calls=calls, step=step):
                is_change = event in ("os.link", "os.rename", "os.remove", "os.rmdir")
                if is_change and next(calls) == step:
                    os.kill(os.getpid(), 9)

            try:
                sys.addaudithook(die)
                stack.show(new, extra)
                os._exit(0)
            finally:
                os._exit(1)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (0, -9)
        for _ in ("as the kill left it", "after the next update"):
            found = sorted(path.name for path in (stack.view / SITE).glob("[bm]*/*.py"))
            assert [name for name in found if "only" in name] == ["only_in_1.py"] * 2
            assert (stack.view / "bin/mine").exists()
            (mine / "short_lived.py").unlink(missing_ok=True)
            assert "kept" not in stack.show(old)
            assert not (mine / "short_lived.py").exists()
        assert len(list(stack.view.with_name("._view").glob("[!.]*"))) == 1
        if status == 0:
            break
    assert step > 30 and stack.versions() == ["base==1.0", "mine==1.0"]


@pytest.mark.first_run
@pytest.mark.usefixtures("few_files")
def test_an_earlier_view_becomes_a_venv_and_a_moved_one_is_mended(site, monkeypatch):
    stack = Stack(site)
    base = stack.package("base", "1.0")
    with monkeypatch.context() as patch:
        patch.setattr(views, "venv_of", lambda *arguments: None)
        stack.show(base)
    assert str(stack.view / SITE) in activate(stack.folder.workspace(), {})["PYTHONPATH"]
    project = site.folder / "project"
    project.mkdir()
    (project / "edited.py").touch()
    (stack.view / SITE / "easy-install.pth").write_text(f"{project}\n")
    assert not stack.show(base)
    stack.uv("install", stack.wheel("mine", "1.0"))

    # Neither the space nor the length fits on a "#!" line.
    name = "it's moved " + "x" * 120
    stack.folder.path.rename(site.folder / name)
    moved = Stack(site, name=name)
    moved.show(base)
    assert [output(moved.view / "bin" / each) for each in ("base", "mine")] == [
        "base 1.0",
        "mine 1.0",
    ]
    moved.view.unlink()
    moved.show(base)
    output(moved.view / "bin/python", "-c", "import edited, mine")


@pytest.mark.first_run
@pytest.mark.usefixtures("few_files")
def test_projected_and_external_packages_are_importable(site):
    stack = Stack(site, "view: {default: {root: .hpcpkg-env/view, projections: {all: '{name}'}}}")
    theirs = site.folder / "theirs"
    theirs.mkdir()
    (theirs / "sites.py").touch()
    (theirs / "base.py").write_text("raise SystemExit('hides the graph')")
    node = make_node("py-sites", "1.0", external=External(str(theirs)))
    ops = (EnvOp("append_path", "PYTHONPATH", str(theirs)),)
    stack.store.commit(external := Receipt(make_graph(node), theirs, ops))
    base = stack.package("base", "1.0", {"deep.pth": "deep", "deep/helper.py": ""})
    stack.show(external, base)
    assert output(stack.view / "py-base/bin/base") == "base 1.0"
    output(stack.view / "bin/python", "-c", "import sites, helper")

    stack.folder.write("view: {default: {root: .hpcpkg-env/view, exclude: [python]}}")
    stack.show(base)
    assert os.listdir(stack.view / "bin") == ["base"]


@pytest.mark.first_run
@pytest.mark.usefixtures("few_files")
def test_links_and_scripts_of_other_kinds(site):
    stack = Stack(site)
    base, elsewhere = stack.package("base", "1.0"), site.folder / "elsewhere"
    files = {
        base.prefix / "libexec/main.py": "#!/usr/bin/env python3\nimport base, beside",
        base.prefix / "libexec/beside.py": "print('beside')",
        base.prefix / "bin/with-options": "#!/usr/bin/env -S python3 -O\nprint(__debug__)",
        base.prefix / f"lib64/python{SERIES}/site-packages/compiled.py": "",
        elsewhere / "file": "theirs",
    }
    for path, text in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(0o755)
    (base.prefix / "bin/linked").symlink_to("../libexec/main.py")
    (base.prefix / SITE / "data").symlink_to(elsewhere)
    stack.show(base)
    assert output(stack.view / "bin/linked") == "beside"
    assert output(stack.view / "bin/with-options") == "False"
    output(stack.view / "bin/python", "-c", "import compiled")
    stack.uv("install", stack.wheel("mine", "1.0", {"data/file": "mine", "data/more": ""}))
    assert contents(elsewhere) == {elsewhere / "file": b"theirs"}
    shutil.rmtree(stack.view / "lib")
    stack.show(base, force=True)
    assert stack.versions() == ["base==1.0"]


@pytest.mark.first_run
def test_an_old_pip_is_passed_over_or_named_and_its_mix_is_mended(site, monkeypatch):
    stack = Stack(site)
    info = "pip-23.0.1.dist-info"
    stand_in = {"pip/__init__.py": b"", f"{info}/METADATA": b"Name: pip"}
    newer = {name.replace("23.0.1", "24.0"): text for name, text in stand_in.items()}
    monkeypatch.setattr(seeding, "_copies", lambda venv: iter([stand_in, newer]))
    base = stack.package("base", "2.0")
    assert not stack.show(base)
    assert (stack.view / SITE / "pip-24.0.dist-info").is_dir()

    # Unpacked over the locked one, as by a pip that cannot uninstall links.
    with zipfile.ZipFile(stack.wheel("base", "1.0")) as wheel:
        (stack.view / SITE / "base/__init__.py").unlink()
        wheel.extractall(stack.view / SITE)
        record = "".join(f"{name},,\n" for name in wheel.namelist())
    (stack.view / SITE / "base-1.0.dist-info/RECORD").write_text(record)
    assert "base==1.0 replaces 2.0" in stack.show(base)
    assert stack.versions() == ["base==1.0"]
    assert not (stack.view / SITE / "base/only_in_2.py").exists()
    assert not stack.show(base)
    assert "pip 23.0.1 may fail to remove" in stack.show(base, stack.package("pip", "23.0.1"))


@pytest.mark.first_run
@pytest.mark.usefixtures("few_files")
def test_a_copied_or_moved_view_is_refused_until_it_is_mended(site):
    stack = Stack(site, name="it's here")
    base = stack.package("base", "1.0")
    stack.show(base)
    shutil.copytree(stack.folder.path, site.folder / "copy", symlinks=True)
    for name in ("copy", "moved"):
        if name == "moved":
            stack.folder.path.rename(site.folder / name)
        other = Stack(site, name=name)
        for use in (activate, run_environ):
            with pytest.raises(HpcpkgError, match="was copied or moved"):
                use(other.folder.workspace(), {})
        other.show(base)
        assert run_environ(other.folder.workspace(), {})["VIRTUAL_ENV"] == str(other.view)
        assert read_script(other.view / "bin/base").interpreter == f"{other.view}/bin/python"

    # A view outside the folder is not copied with it.
    keys = f"view: {site.folder}/outside"
    Stack(site, keys, "first").show(base)
    with pytest.raises(HpcpkgError, match=r"is the view of the environment .*first"):
        activate(Folder(site, keys, "second").workspace(), {})


@pytest.mark.first_run
@pytest.mark.usefixtures("few_files")
def test_git_sees_nothing_of_the_state_folder(site):
    stack = Stack(site)
    stack.show(stack.package("base", "1.0"))
    git = (shutil.which("git"), "-C", stack.folder.path)
    output(*git, "init", "-q")
    assert output(*git, "ls-files", "-o", "--exclude-standard").split() == [
        "hpcpkg.lock",
        "hpcpkg.yaml",
    ]


def test_a_listing_of_a_venv_still_opens():
    listing = read_listing(CHECKOUT / "tests/formats/listing-1-venv.json")
    assert (listing.root, listing.displaced) == ("/env/view", (("3.13", "six"),))
    assert listing.source == "0123456789abcdef-012345" and "bin/mine" in listing.carried
