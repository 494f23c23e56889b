"""What tests of every area share: a scratch site to run hpcpkg in, and small made-up packages."""

import gzip
import hashlib
import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
import textwrap
from pathlib import Path

import pytest

from hpcpkg.model.graph import Graph
from hpcpkg.model.host import Platform
from hpcpkg.model.node import Dependency, Node
from hpcpkg.model.version import Version
from hpcpkg.package import ON_THIS_HOST
from hpcpkg.workspace import Workspace

CHECKOUT = Path(__file__).parents[2]
HPCPKG = [sys.executable, "-m", "hpcpkg"]
PLATFORM = Platform("linux", "debian12", "2.36", "x86_64")


def require(program):
    """The path of a program that CI installs. Elsewhere, the test is skipped without it."""
    path = shutil.which(program)
    if path is None:
        skip_outside_ci(f"{program} is not installed")
    return path


def require_user_namespaces():
    """The path of `unshare`, where an ordinary user may mount with it."""
    if subprocess.run([require("unshare"), "-rm", "true"], capture_output=True).returncode:
        skip_outside_ci("user namespaces are not allowed")
    return require("unshare")


def skip_outside_ci(reason):
    """Skip the test for something that this machine lacks. CI must lack nothing."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def make_node(name, version="1.0", on=(), types=("build", "link"), **fields):
    """A sealed node that depends on the nodes ``on``."""
    edges = tuple(Dependency(node.name, node.hash, types) for node in on)
    fields = {"platform": PLATFORM, "dependencies": edges, **fields}
    return Node(name, Version(version), **fields).sealed()


def make_graph(root, *others):
    return Graph((root.hash,), {node.hash: node for node in (root, *others)})


def make_tarball(path, files, top="src"):
    """Write a .tar.gz of ``files`` (name: text) and return its sha256. Scripts are executable."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # With the time in gzip's header, a recipe that is written again would have another source.
    with (
        gzip.GzipFile(path, "wb", mtime=0) as packed,
        tarfile.open(fileobj=packed, mode="w") as archive,
    ):
        for name, text in files.items():
            data = textwrap.dedent(text).lstrip("\n").encode()
            member = tarfile.TarInfo(f"{top}/{name}")
            member.size, member.mode = len(data), 0o755 if data.startswith(b"#!") else 0o644
            archive.addfile(member, io.BytesIO(data))
    return hashlib.sha256(path.read_bytes()).hexdigest()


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
        # Made-up packages leave traces in the test's folder. `confine` takes that freedom away.
        writable = json.dumps({"config": {"build_writable": [str(self.folder).replace("$", "$$")]}})
        self._freedom = self.configure("imported/tests/config", writable)

    def confine(self):
        """Confine builds as they are by default."""
        self._freedom.unlink()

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
