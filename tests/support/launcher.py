"""A clone with the real bin/ and a stand-in for hpcpkg, which sets itself up with no index."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from support.site import CHECKOUT

TOOLS = ("readlink", "uname", "grep", "base64")
PYPROJECT = """\
[build-system]
requires = []
build-backend = "backend"
backend-path = ["."]

[project]
dependencies = ["clingo"]

[tool.ruff]
line-length = 100
"""
BACKEND = """\
import json, os, re, zipfile

def write_wheel(folder, name, files, requires=()):
    info = f"{name}-1.0.dist-info"
    needs = "".join(f"Requires-Dist: {each}\\n" for each in requires)
    files[f"{info}/METADATA"] = f"Metadata-Version: 2.1\\nName: {name}\\nVersion: 1.0\\n{needs}"
    files[f"{info}/WHEEL"] = "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n"
    files[f"{info}/RECORD"] = "".join(f"{path},,\\n" for path in files)
    with zipfile.ZipFile(f"{folder}/{name}-1.0-py3-none-any.whl", "w") as wheel:
        for path, text in files.items():
            wheel.writestr(path, text)
    return f"{name}-1.0-py3-none-any.whl"

def build_editable(folder, config_settings=None, metadata_directory=None):
    requires = json.loads(re.search("dependencies = (.*)", open("pyproject.toml").read())[1])
    return write_wheel(folder, "hpcpkg", {"hpcpkg.pth": os.getcwd()}, requires)
"""
MAIN = """\
import importlib.util, json, os, sys

def main_and_exit():
    import clingo
    facts = {
        "arguments": sys.argv[1:],
        "environ": dict(os.environ),
        "input": sys.stdin.read(),
        "code": __file__,
        "python": os.path.realpath(sys.executable),
        "venv": clingo.__file__.partition("/lib/")[0],
        "extras": [name for name in ("extra", "plugin") if importlib.util.find_spec(name)],
        "pid": os.getpid(),
    }
    print(json.dumps(facts))
    return 7 if "fail" in sys.argv else 0
"""


def copy_python(prefix, without=(), original=sys.executable):
    """A second installation of a Python, with no packages, and ``without`` those modules."""
    ask = [original, "-I", "-c", "import os; print(os.path.dirname(os.__file__))"]
    library = Path(subprocess.check_output(ask, text=True).strip())
    copied = prefix / library.parent.name / library.name
    copied.mkdir(parents=True)
    for entry in library.iterdir():
        if entry.name not in ("site-packages", *without):
            (copied / entry.name).symlink_to(entry)
    for shared in library.parent.glob("libpython*"):
        (copied.parent / shared.name).symlink_to(shared)
    (prefix / "bin").mkdir()
    return Path(shutil.copy(os.path.realpath(original), prefix / "bin" / library.name))


class Clone:
    """The clone, a home, and a PATH that has one Python and little else. Paths have spaces."""

    def __init__(self, folder):
        self.folder = folder / "a user's files"
        self.path = self.folder / "the clone"
        self.program = self.path / "bin/hpcpkg"
        self.launcher_dir = self.folder / "home/.hpcpkg/launcher"
        self.tools = self.folder / "tools"
        self.wheels = folder / "wheels"
        shutil.copytree(CHECKOUT / "bin", self.path / "bin")
        for each in (self.path / "hpcpkg/cli", self.tools, self.wheels, self.folder / "home"):
            each.mkdir(parents=True)
        (self.path / "pyproject.toml").write_text(PYPROJECT)
        (self.path / "backend.py").write_text(BACKEND)
        (self.path / "hpcpkg/cli/main.py").write_text(MAIN)
        backend = {}
        exec(BACKEND, backend)
        for name in ("clingo", "extra", "plugin"):
            requires = ["hpcpkg"] if name == "plugin" else []
            backend["write_wheel"](self.wheels, name, {f"{name}.py": ""}, requires)
        for name in TOOLS:
            (self.tools / name).symlink_to(shutil.which(name))
        (self.tools / "python3").symlink_to(os.path.realpath(sys.executable))
        self.environ = {
            "HOME": str(self.folder / "home"),
            "PATH": str(self.tools),
            "LC_ALL": "C.UTF-8",
            "PIP_NO_INDEX": "1",
            "PIP_FIND_LINKS": str(self.wheels),
        }

    def start(self, *arguments, command=None, env=None, **options):
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(
            [*(command or [self.program]), *arguments],
            env={**self.environ, **(env or {})},
            text=True,
            **{"cwd": self.folder, **streams, **options},
        )

    def run(self, *arguments, status=0, input="", **options):
        """What the stand-in reports, with the launcher's stderr under ``said``."""
        process = self.start(*arguments, **options)
        printed, said = process.communicate(input)
        assert process.returncode == status, printed + said
        return {**json.loads(printed or "{}"), "said": said, "started_as": process.pid}

    def venvs(self):
        return sorted(map(str, self.launcher_dir.glob("*/*/venv-*")))

    def edit_pyproject(self, old, new):
        file = self.path / "pyproject.toml"
        file.write_text(file.read_text().replace(old, new))
