"""What users of pip, conda and uv type ends in a command that works."""

import subprocess
from itertools import product

import pytest
from packaging.specifiers import SpecifierSet

from hpcpkg.cli.hints.requirements import read_requirement
from hpcpkg.model.version import Version
from support.environments import Folder
from support.site import HPCPKG
from support.store import put

pytestmark = pytest.mark.slow


def suggested(printed):
    return printed.err.splitlines()[-1].removeprefix("try: ").replace("hpcpkg ", "")


def follow(hpcpkg, printed):
    for line in suggested(printed).split(" && "):
        hpcpkg(line)


@pytest.mark.parametrize("form", ["<{}", ">{}", ">={}", "!={}", "!={}.*", "=={}.*", "~={}.0"])
def test_a_bound_allows_what_pip_allows(form):
    releases = [".".join(numbers) for numbers in product("012", repeat=3)]
    for clause in map(form.format, ["0", "1", "0.1", "1.0", "1.1", "1.0.0", "1.0.1", "1.1.0"]):
        allowed = read_requirement(f"a{clause}").versions or ()
        ours = [text for text in releases if Version(text) in allowed]
        assert ours == list(SpecifierSet(clause).filter(releases)), clause


def test_requirements_become_specs(hpcpkg):
    for typed, spec in {
        "torch==2.10": "py-torch@2.10",
        "py-torch==2.10.*": "py-torch@2.10",
        "torch==2.10.0+cpu": "py-torch@2.10.0~cuda",
        "'numpy>=2'": "py-numpy@2:",
        "'numpy >= 2.2, <2.4; python_version>\"3\"'": "py-numpy@2.2:2.3",
        "numpy == 2.3": "py-numpy@2.3",
        "'torch~=2.1'": "py-torch@2.1:2",
        "python=3.11 numpy=2.3=py311_0": "python@3.11 py-numpy@2.3",
        "lbann python=3.11": "lbann python@3.11",
        "'torch[extra]'": "py-torch",
        "conda-forge::numpy": "py-numpy",
        "pytorch": "py-torch",
        "-l torch@2.11 ~cuda PyYAML": "-l py-torch@2.11 ~cuda py-pyyaml",
        "horovod ^torch==2.10": "horovod ^py-torch@2.10",
        "cudatoolkit=11.8": "cuda@11.8",
        "tensorflow-gpu cuda_arch=90": "py-tensorflow+cuda cuda_arch=90",
    }.items():
        assert suggested(hpcpkg(f"spec {typed}", 1)) == f"spec {spec}"
    follow(hpcpkg, hpcpkg("spec tensorflow-gpu", 1))
    old = hpcpkg("spec 'numpy>=1.26,<2'", 1)
    assert "py-numpy@1.26:1, but no recipe has" in old.err
    assert suggested(old) == "env create myenv && -e myenv add --pip 'numpy>=1.26,<2'"
    follow(hpcpkg, old)
    absent = hpcpkg("spec sklearn", 1)
    assert suggested(absent) == "-e myenv add --pip scikit-learn"
    assert absent.err.count("add --pip") == 1
    assert suggested(hpcpkg("spec python=2.7", 1)) == "info python"
    typo = hpcpkg("spec nmupy", 1).err
    assert "did you mean py-numpy" in typo and "-e ENV add --pip nmupy" in typo
    assert "try:" not in typo


def test_every_kind_of_command_keeps_its_arguments(site, hpcpkg):
    assert suggested(hpcpkg("load --sh torch", 1)) == "install py-torch"
    put(site.workspace().store, "py-torch")
    put(site.workspace().store, "pip-tqdm")
    for typed, meant in {
        "location -i tqdm": "location -i pip-tqdm",
        "load --sh torch==1.0": "load --sh py-torch@1.0",
        "run torch -- python -c 'print(1)'": "run py-torch -- python -c 'print(1)'",
        "find -l pytorch": "find -l py-torch",
        "info --all torch": "info --all py-torch",
        "why horovod torch": "why horovod py-torch",
        "-c config:build_jobs:1 mirror create -d m numpy": (
            "-c config:build_jobs:1 mirror create -d m py-numpy"
        ),
    }.items():
        assert suggested(hpcpkg(typed, 1)) == meant
    assert hpcpkg("find --json torch").out == "[]\n"
    assert suggested(hpcpkg("uninstall -y --all lightning==2.4", 1)) == "find"
    assert site.workspace().store.named("py-torch")


def test_valid_specs_keep_their_meaning(site, hpcpkg):
    site.recipe("base", 'variant("python", default="3.9", values=("3.9", "3.11"))')
    site.recipe("app", 'depends_on("base")\nvariant("build_type", default="A", values=("A", "B"))')
    site.recipe("numpy")
    folder = Folder(site)
    specs = ["base python=3.11", "app python==3.11", "app build_type==B", "numpy"]
    for spec in specs:
        folder.write("specs: []")
        hpcpkg(f"-e env add {spec}")
        assert folder.roots() == [spec]
    hpcpkg("install base python=3.11")
    assert hpcpkg("find python==3.11").out.startswith("base@1.0")
    assert "base has no variant pyhton" in hpcpkg("spec base pyhton=3.11", 1).err
    assert "app has no variant other" in hpcpkg("spec app python==3.11 +other", 1).err
    assert "pip" not in hpcpkg("spec cuda_arch=80 app", 1).err


def test_install_in_an_environment_translates_a_name(site, hpcpkg):
    Folder(site)
    assert suggested(hpcpkg("-e env install pytorch", 1)) == "-e env install --add py-torch"


def test_add_sorts_requirements_into_the_two_lists(site, hpcpkg):
    folder = Folder(site)
    (site.folder / "requirements.txt").write_text("tqdm\n")
    (site.folder / "code").mkdir()
    (site.folder / "code/pyproject.toml").write_text('[project]\nname = "code"\nversion = "1"\n')
    refused = hpcpkg("-e env add zlib torch==2.10 lightning==2.4", 1)
    assert folder.manifest.read_text() == "hpcpkg:\n  specs: []\n"
    follow(hpcpkg, refused)
    assert folder.roots() == ["zlib", "py-torch@2.10"]
    assert "lightning==2.4" in folder.manifest.read_text()
    follow(hpcpkg, hpcpkg("-e env remove lightning", 1))
    follow(hpcpkg, hpcpkg("-e env remove torch", 1))
    assert folder.roots() == ["zlib"] and "lightning" not in folder.manifest.read_text()
    for line, status, added in [
        ("install -r requirements.txt", 2, "-r requirements.txt"),
        ("add --pip -e code", 1, "--editable code"),
        ("pip install -U -e code 'a>1'", 2, "--editable code 'a>1'"),
    ]:
        command = suggested(hpcpkg(f"-e env {line}", status))
        assert command == f"-e env add --pip {added} && -e env install"
        hpcpkg(command.partition(" && ")[0])


@pytest.mark.parametrize(
    ("specs", "roots"),
    [
        ("[zlib, torch==2.10, sklearn]", ["zlib", "py-torch@2.10"]),
        ("[numpy>=2.2,<2.4, python=3.11]", ["py-numpy@2.2:2.3", "python@3.11"]),
        ("[pytorch, -r wanted.txt]", ["py-torch"]),
    ],
)
def test_a_manifest_is_mended_by_the_suggested_command(site, hpcpkg, specs, roots):
    folder = Folder(site, f"specs: {specs}")
    (folder.path / "wanted.txt").write_text("tqdm\n")
    failed = hpcpkg("-e env concretize", 1)
    assert f"{folder.manifest}:2" in failed.err
    follow(hpcpkg, failed)
    assert folder.roots() == roots


def test_another_fault_of_a_manifest_is_not_hidden(site, hpcpkg):
    folder = Folder(site, "specs: [zlib@@1, pytorch]")
    assert "@ must be followed" in hpcpkg("-e env concretize", 1).err
    folder.write("specs: [{group: g, specs: [pytorch]}]")
    assert hpcpkg("-e env concretize", 1).err.endswith("it is py-torch\n")


@pytest.mark.parametrize(
    ("line", "meant"),
    [("add zlib numpy>=2", "add zlib py-numpy@2:"), ("add --pip numpy>=2", "add --pip 'numpy>=2'")],
)
def test_a_bound_that_the_shell_took_stops_the_command(site, line, meant):
    folder = Folder(site)
    script = ["sh", "-c", f'"$@" -e env {line}', "sh", *HPCPKG]
    done = subprocess.run(script, cwd=site.folder, env=site.environ, capture_output=True, text=True)
    assert done.returncode == 2 and "`rm ./=2`" in done.stderr
    assert done.stderr.endswith(f"try: hpcpkg -e env {meant}\n")
    assert folder.manifest.read_text() == "hpcpkg:\n  specs: []\n"


def test_commands_of_other_tools_name_ours(site, hpcpkg):
    Folder(site)
    for typed, meant in {
        "freeze": "find",
        "-e env pip list": "-e env find",
        "show torch": "info py-torch",
        "-e env update torch": "-e env upgrade py-torch",
        "-e env install --upgrade numpy": "-e env upgrade py-numpy",
        "-e env list --outdated": "-e env outdated",
        "-e env sync": "-e env install",
        "sync -e env": "-e env install",
        "-e env lock": "-e env concretize",
        "lock": "concretize --help",
        "activate env": "env activate env",
        "conda deactivate": "env deactivate",
        "uv init": "env create -d .",
        "conda install -y -c conda-forge numpy": "install py-numpy",
        "install -n env hwloc": "-e env install --add hwloc",
        "-e env uv add numpy": "-e env add py-numpy",
        "-e env pip uninstall -y tqdm": "-e env remove --pip tqdm && -e env install",
        "env create -n ml": "env create ml",
        "conda env list": "env list",
    }.items():
        assert suggested(hpcpkg(typed, 2)) == meant, typed
    follow(hpcpkg, hpcpkg("conda create -n ml python=3.11 tqdm", 2))
    written = (site.root / "environments/ml/hpcpkg.yaml").read_text()
    assert "python@3.11" in written and "tqdm" in written
    assert "`hpcpkg -e env find` lists" in hpcpkg("-e env list").err
    assert hpcpkg("list").err == ""
