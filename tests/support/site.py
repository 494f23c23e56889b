"""Scratch sites in which tests run hpcpkg."""

import json
import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

from hpcpkg.base.private_cache import private_cache
from hpcpkg.package import ON_THIS_HOST
from hpcpkg.workspace import Workspace
from support.archives import make_tarball

CHECKOUT = Path(__file__).parents[2]
HPCPKG = [sys.executable, "-m", "hpcpkg"]


class Site:
    """A root of its own, with a recipe repository ahead of the shipped one."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.root = self.folder / "root"
        self.repo = self.folder / "repo"
        (self.repo / "packages").mkdir(parents=True)
        (self.repo / "repo.yaml").write_text("repo: {namespace: test}\n")
        self.environ = {
            **{name: value for name, value in os.environ.items() if "HPCPKG" not in name},
            "HPCPKG_ROOT": str(self.root),
            "HPCPKG_SOURCES": "cache,mirror,index",
        }
        self.configure("repos", f"repos: [{json.dumps(str(self.repo))}]")
        # Toy packages write into the test's folder. `confine` removes this setting.
        writable = json.dumps({"config": {"build_writable": [str(self.folder).replace("$", "$$")]}})
        self._writable_setting = self.configure("imported/tests/config", writable)
        # A source that is missing must not make a test fetch the lists of this machine's apt.
        self.configure("imported/no-debian/config", "config: {debian_suites: []}")

    def copy_caches(self, used_root):
        """Take the host's tools and the recipe index from another root, which saves a second."""
        shutil.copytree(used_root / "host-tools", self.root / "host-tools")
        indexes = private_cache(self.root) / "index"
        indexes.mkdir()
        for index in (private_cache(used_root) / "index").iterdir():
            (indexes / index.name).symlink_to(index)
        return self

    def confine(self):
        """Confine builds as they are by default."""
        self._writable_setting.unlink()

    def configure(self, section, text):
        """Write one file of the user's configuration."""
        path = self.root / "config" / f"{section}.yaml"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text))
        return path

    def recipe(self, name, body="", *, base="Package", files=None, versions=("1.0",)):
        """Write a recipe. With ``files`` its versions have that source; without, they have none."""
        lines = [] if files else ["has_code = False"]
        for version in versions:
            archive = self.folder / "sources" / f"{name}-{version}.tar.gz"
            source = ""
            if files:
                source = f", url={archive.as_uri()!r}, sha256={make_tarball(archive, files)!r}"
            lines.append(f"version({version!r}{source})")
        text = textwrap.indent("\n".join([*lines, textwrap.dedent(body)]), "    ")
        path = self.repo / "packages" / name / "package.py"
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"from hpcpkg.package import *\n\n\nclass Recipe({base}):\n{text}\n")
        return path

    def workspace(self, **options):
        return Workspace(environ=self.environ, **options)

    def run(self, *args, status=0, env=None, **options):
        """Run the real command line, and check its exit status unless that is None."""
        result = subprocess.run(
            [*HPCPKG, *map(str, args)],
            env={**self.environ, **(env or {})},
            capture_output=True,
            text=True,
            **{"stdin": subprocess.DEVNULL, **options},
        )
        assert status in (None, result.returncode), result.stdout + result.stderr
        return result

    def start(self, *args, env=None, **options):
        """Start the command line in the background."""
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        environ = {**self.environ, **(env or {})}
        return subprocess.Popen([*HPCPKG, *map(str, args)], env=environ, **{**streams, **options})

    def prefix(self, spec):
        return Path(self.run("location", "-i", spec).stdout.strip())

    def installed(self):
        """The names of the packages that hpcpkg built here."""
        nodes = json.loads(self.run("find", "--json").stdout)
        return sorted(node["name"] for node in nodes if not node["external"])


class Stack(Site):
    """A site with the shipped recipes and configuration alone. Tests only add to its store."""

    def __init__(self, root):
        self.folder = self.root = Path(root).absolute()
        foreign = ("HPCPKG", "LD_LIBRARY_PATH")
        self.environ = {
            **{name: value for name, value in os.environ.items() if not name.startswith(foreign)},
            "HPCPKG_ROOT": str(self.root),
            "HPCPKG_SOURCES": "cache,mirror,index",
        }

    def shell(self, spec, script, cwd):
        """What ``script`` prints in a shell that has loaded ``spec``."""
        load = 'set -e; code=$("$@"); eval "$code"'
        result = subprocess.run(
            ["sh", "-c", f"{load}\n{script}", "sh", *HPCPKG, "load", "--sh", spec],
            env={**self.environ, **ON_THIS_HOST},
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    def install(self, spec):
        """Install ``spec``, and return the one name, ``/HASH``, that stays unique in this store."""
        self.run("install", spec)
        printed = self.run("spec", "--json", spec).stdout
        return "/" + json.loads(printed)["roots"][0]


def nodes_of(site, *args):
    """The nodes that ``spec`` gives for ``args``, by name."""
    nodes = json.loads(site.run("spec", "--json", *args).stdout)["nodes"]
    return {node["name"]: node for node in nodes}
