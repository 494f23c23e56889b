"""Python after ``load``, ``run`` and ``module load``, with made-up distributions."""

import shlex
import subprocess

import pytest
from uv import find_uv_bin

from hpcpkg.base.locations import shipped
from hpcpkg.model.parser import parse_spec
from hpcpkg.shell.loading import load, unload
from support.module_systems import module_program
from support.shells import evaluate, run_script
from support.site import HPCPKG, Site
from support.wheels import make_wheel, wheel_recipe

pytestmark = pytest.mark.slow

COUNTER = "import sys; sys.read = getattr(sys, 'read', 0) + 1"
SHOW = "import dual, helper, sys; print(dual.VERSION, helper.SEVEN, sys.read, sys.customized)"
# As setuptools writes it for `pip install -e`.
EDITABLE_FINDER = """
import importlib.util, os, sys

class Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        if name == "dual":
            return importlib.util.spec_from_file_location(name, os.environ["EDITED"])

sys.meta_path.append(Finder)
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory, python_with_headers):
    """A site with py-dual, which needs a package that has a .pth file, to build and to run."""
    site = Site(tmp_path_factory.mktemp("loaded"))
    wheel_recipe(site, "py-helper", {"deep.pth": f"deep\n{COUNTER}", "deep/helper.py": "SEVEN = 7"})
    body = """
depends_on("py-helper", type=("build", "run"))

def adapt(self, ctx):
    ctx.run(self.python(ctx), "-c", "import helper")
"""
    wheel_recipe(site, "py-dual", {"dual.py": "VERSION = 'loaded'"}, body)
    site.run("install", "py-dual")
    (site.folder / "own").mkdir()
    (site.folder / "own/sitecustomize.py").write_text("import sys; sys.customized = 'mine'")
    make_wheel(site.folder, "py_dual-0.5-py3-none-any.whl", {"dual.py": "VERSION = 'venv'"})
    return site


def printed(site, *lines, **variables):
    environ = {"PYTHONPATH": str(site.folder / "own"), **variables}
    result = run_script(site, "bash", ["set -e", *lines], environ)
    assert (result.returncode, result.stderr) == (0, ""), result.stdout
    return result.stdout.splitlines()


def test_a_pth_file_works_after_run_and_the_users_sitecustomize_too(site):
    run = shlex.join([*HPCPKG, "run", "py-dual", "--", "python", "-c", SHOW])
    assert printed(site, run) == ["loaded 7 1 mine"]


def test_a_venv_made_after_load_keeps_its_own_versions(site):
    assert printed(
        site,
        evaluate("bash", shlex.join([*HPCPKG, "load", "--sh", "py-dual"])),
        "python -m venv --without-pip made",
        f'made/bin/python -c "{SHOW}"',
        f"{HPCPKG[0]} -m pip --python made/bin/python install -q --no-index py_dual-0.5*",
        f'made/bin/python -c "{SHOW}"',
        f'python -c "{SHOW}"',
    ) == ["loaded 7 1 mine", "venv 7 1 mine", "loaded 7 1 mine"]


@pytest.mark.parametrize("kind", ["lmod", "tcl"])
def test_modules_do_the_same_with_a_venv_of_uvs(site, kind):
    module, uv = f"{module_program('lmod')} bash", f"{find_uv_bin()} -q --offline"
    assert printed(
        site,
        evaluate("bash", f"{module} load py-dual py-helper"),
        evaluate("bash", f"{module} unload py-helper"),
        f'python -c "{SHOW}"',
        f"{uv} venv {kind}; {uv} pip install --python {kind} py_dual-0.5*",
        f'{kind}/bin/python -c "{SHOW}"',
        'echo "${PYTHONPATH%%:*}"',
        evaluate("bash", f"{module} unload py-dual"),
        'echo "$PYTHONPATH ${HPCPKG_PYTHONPATH-unset}"',
        MODULEPATH=str(site.root / "modules" / kind),
    ) == [
        "loaded 7 1 mine",
        "venv 7 1 mine",
        f"{site.root}/store/.hpcpkg/python",
        f"{site.folder}/own unset",
    ]


def test_two_hooks_act_as_one_and_an_editable_install_wins(site):
    store, before = site.workspace().store, {"PYTHONPATH": str(site.folder / "own")}
    environ = load(store, [parse_spec("py-dual")], {**before, "PATH": "/usr/bin:/bin"})
    assert unload(store, [], environ) == {**before, "PATH": "/usr/bin:/bin"}
    venv, edited = site.folder / "editing", site.folder / "edited.py"
    subprocess.run(["python", "-m", "venv", "--without-pip", venv], env=environ, check=True)
    (packages,) = venv.glob("lib/python*/site-packages")
    (packages / "__editable___dual_finder.py").write_text(EDITABLE_FINDER)
    (packages / "__editable__.dual.pth").write_text("import __editable___dual_finder")
    edited.write_text("VERSION = 'edited'")
    environ["PYTHONPATH"] = f"{shipped('share')}/python:{environ['PYTHONPATH']}"
    command = f'{venv}/bin/python -c "{SHOW}"'
    assert printed(site, command, **environ, EDITED=str(edited)) == ["edited 7 1 mine"]
