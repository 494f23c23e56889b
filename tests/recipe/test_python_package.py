"""PythonPackage, on made-up distributions and the host's Python."""

import json
import os
import subprocess

import pytest

from support import require
from support.wheels import make_wheel, wheel_recipe

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("python_with_headers")]

BACKEND = """
import os, subprocess, sysconfig, zipfile

def build_wheel(folder, config_settings=None, metadata_directory=None):
    import helper
    assert "jobserver" not in os.environ["MAKEFLAGS"]
    include = sysconfig.get_path("include")
    answer = "-DANSWER=%d" % (int(config_settings["factor"]) * helper.SEVEN)
    subprocess.check_call(
        [os.environ["CC"], "-shared", "-fPIC", answer, "-I", include, "fast.c", "-o", "fast.so"]
    )
    name = "fast-1.0-py3-none-any.whl"
    with zipfile.ZipFile(os.path.join(folder, name), "w") as wheel:
        wheel.write("fast.so")
        wheel.writestr("fast-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: false\\n")
        wheel.writestr("fast-1.0.dist-info/RECORD", "")
    return name
"""
EXTENSION = """
#include <Python.h>
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "fast"};
PyMODINIT_FUNC PyInit_fast(void) {
    PyObject *module = PyModule_Create(&definition);
    PyModule_AddIntConstant(module, "answer", ANSWER);
    return module;
}
"""


def project(backend):
    return f'[build-system]\nrequires = []\nbuild-backend = "{backend}"\nbackend-path = ["."]\n'


def python_in(site, spec, code, **options):
    return site.run("run", spec, "--", "python", "-c", code, **options)


def test_a_wheel_imports_its_dependency_and_has_its_command(site):
    wheel_recipe(site, "py-helper", {"helper.py": "SEVEN = 7"})
    code = "import helper\ndef main(): print(6 * helper.SEVEN)"
    needs = 'depends_on("py-helper", type="run")'
    wheel_recipe(site, "py-tool", {"tool.py": code}, needs, commands="answer = tool:main")
    site.run("install", "py-tool")
    assert site.run("run", "py-tool", "--", "answer").stdout == "42\n"
    assert list(site.prefix("py-tool").glob("lib/python3*/site-packages/__pycache__/tool.*.pyc"))
    site.run("test", "py-tool")


def test_python_is_the_graphs_and_sees_nothing_of_the_hosts(site):
    wheel_recipe(site, "py-helper", {"helper.py": ""})
    site.run("install", "py-helper")
    paths = python_in(site, "py-helper", "import sys; print(*sys.path, sep='\\n')").stdout.split()
    packages = [path for path in paths if path.endswith("-packages")]
    assert packages
    assert all(path.startswith(str(site.root)) for path in packages)


def test_a_source_builds_through_its_backend_with_its_build_dependencies(site):
    wheel_recipe(site, "py-helper", {"helper.py": "SEVEN = 7"})
    files = {"pyproject.toml": project("backend"), "backend.py": BACKEND, "fast.c": EXTENSION}
    body = """
        depends_on("c", type="build")
        depends_on("py-helper", type="build")
        def config_settings(self, ctx):
            return {"factor": "6"}
    """
    site.recipe("py-fast", body, base="PythonPackage", files=files)
    site.run("install", "py-fast")
    assert python_in(site, "py-fast", "import fast; print(fast.answer)").stdout == "42\n"
    assert "No module named" in python_in(site, "py-fast", "import helper", status=1).stderr


def test_a_missing_backend_is_named_and_not_downloaded(site):
    files = {"pyproject.toml": '[build-system]\nrequires = ["x"]\nbuild-backend = "flit_core"\n'}
    site.recipe("py-bare", base="PythonPackage", files=files)
    message = site.run("install", "py-bare", status=1).stderr
    assert "flit_core" in message
    assert "depends_on" in message


def test_a_wheel_cannot_write_outside_its_prefix(site):
    wheel_recipe(site, "py-stray", {"../../../../escaped.py": ""})
    assert "outside the prefix" in site.run("install", "py-stray", status=1).stderr
    assert not list(site.folder.rglob("escaped.py"))


def test_a_wheels_binary_finds_the_library_of_a_dependency(site, tmp_path):
    source = "int seven(void) { return 7; }"
    body = """
        depends_on("c", type="build")
        def install(self, ctx):
            (ctx.prefix / "lib").mkdir()
            ctx.run("cc", "-shared", "-fPIC", "s.c", "-o", ctx.prefix / "lib/libseven.so")
    """
    site.recipe("seven", body, files={"s.c": source})
    (tmp_path / "s.c").write_text(source)
    (tmp_path / "a.c").write_text("int seven(void); int answer(void) { return 6 * seven(); }")
    for words in (["s.c", "-o", "libseven.so"], ["a.c", "-o", "libanswer.so", "-L.", "-lseven"]):
        subprocess.run([require("cc"), "-shared", "-fPIC", *words], cwd=tmp_path, check=True)
    files = {
        "bound/libanswer.so": (tmp_path / "libanswer.so").read_bytes(),
        "bound/__init__.py": "import ctypes; lib = ctypes.CDLL(__path__[0] + '/libanswer.so')",
    }
    wheel_recipe(site, "py-bound", files, 'depends_on("seven")')
    site.run("install", "py-bound")
    assert python_in(site, "py-bound", "import bound; print(bound.lib.answer())").stdout == "42\n"


def test_the_wheel_is_the_one_for_the_python_and_the_cpu(site):
    index, listing = site.folder / "index", ""
    for family in ("x86_64", "aarch64", "ppc64le"):
        for minor in range(8, 16):
            name = f"picky-1.0-cp3{minor}-cp3{minor}-manylinux2014_{family}.whl"
            digest = make_wheel(index, name, {"picky.py": f"MADE_FOR = ({minor}, {family!r})"})
            listing += f"{name} {digest} "
    site.recipe("py-picky", f"wheels({listing!r})", base="PythonPackage", versions=())
    site.run("install", "py-picky", env={"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(index)})
    check = "import os, sys, picky; print(picky.MADE_FOR == (sys.version_info[1], os.uname()[4]))"
    assert python_in(site, "py-picky", check).stdout == "True\n"


@pytest.fixture
def host_python(site):
    """The node of the Python that hpcpkg finds here."""
    return json.loads(site.run("spec", "--json", "python").stdout)["nodes"][0]


@pytest.fixture
def site_venv(site, host_python):
    """A virtual environment of the site's, with `framework` and an old `helper` in it."""
    folder = site.folder / "venv"
    python = f"{host_python['prefix']}/bin/python{host_python['version'].rpartition('.')[0]}"
    subprocess.run([python, "-m", "venv", "--without-pip", folder], check=True)
    packages = next(folder.glob("lib/python3*/site-packages"))
    (packages / "framework.py").write_text("NAME = 'the site'")
    (packages / "helper.py").write_text("SEVEN = 0")
    (packages / "framework-2.5.dist-info").mkdir()
    (packages / "framework-2.5.dist-info/METADATA").write_text("Name: framework\nVersion: 2.5+cpu")
    body = 'distribution = "framework"\nexecutables = ("^python3$",)'
    site.recipe("py-framework", body, base="PythonPackage")
    wheel_recipe(site, "py-helper", {"helper.py": "SEVEN = 7"})
    needs = 'depends_on("py-framework", type="run")\ndepends_on("py-helper", type="run")'
    wheel_recipe(site, "py-user", {"user.py": ""}, needs)
    return folder


def test_a_virtual_environment_stands_for_the_python_behind_it(site, site_venv, host_python):
    site.run("external", "find", "--path", site_venv, "python")
    assert f"prefix: {host_python['prefix']}\n" in (site.root / "config/packages.yaml").read_text()


def test_a_distribution_of_the_site_is_found_and_hides_nothing(site, site_venv):
    path = {"PATH": f"{site_venv / 'bin'}:{os.environ['PATH']}"}
    site.run("external", "find", "py-framework", env=path)
    site.run("install", "py-user ^py-framework@2.5")
    code = "import framework, helper; print(framework.NAME, helper.SEVEN)"
    assert python_in(site, "py-user", code).stdout == "the site 7\n"


def test_a_distribution_for_another_python_is_refused(site, site_venv):
    entry = {"spec": "py-framework@2.5", "prefix": str(site_venv)}
    entry["extra_attributes"] = {"python": "3.4"}
    site.configure("packages", json.dumps({"packages": {"py-framework": {"externals": [entry]}}}))
    message = site.run("install", "py-user ^py-framework@2.5", status=1).stderr
    assert "the site's py-framework is for Python 3.4" in message
