"""Real packages, built from the recipes in HPCPKG_SPACK_PACKAGES and then used.

HPCPKG_TEST_ROOT names a folder that keeps the stores from run to run.
"""

import hashlib
import json
import os
from functools import cache
from pathlib import Path

import pytest
import yaml

from hpcpkg.recipe.repository import Repository
from support import Stack
from support.spack_recipes import SpackRepo

pytestmark = [pytest.mark.long, pytest.mark.timeout(7200)]

DATA = Path(__file__).parent / "real"
PACKAGES = yaml.safe_load((DATA / "packages.yaml").read_text())
FROM_THE_HOST = ("ncurses", "file", "findutils", "diffutils")

# The library is named by its path, so that a copy of the host's cannot pass for it.
LINK = """
link() {
    library=$(ls "$PREFIX"/lib*/lib$1.so "$PREFIX"/lib*/lib$1.a 2>/dev/null | tail -1); shift
    ${compiler:-gcc} -I"$PREFIX/include" check.c -xnone "${library:?}" \\
        -Wl,-rpath,"${library%/*}" "$@"
    ./a.out
}
"""


def equivalent_sources(repository, name, entry):
    version = entry["spec"].split()[0].lstrip("@")
    if "debian" in entry:
        suite, file = entry["debian"].split("/")
        own = {each.version.text: each.sources for each in repository.info(name).versions}
        digest = entry.get("repacked") or own[version][0].digest
        source = {"debian": file.split("_")[0], "ref": suite, "filename": file, "sha256": digest}
        yield f"{name}@{version}", source
    for part, file in entry.get("patches", {}).items():
        digest = hashlib.sha256((DATA / file).read_bytes()).hexdigest()
        yield f"{name}@{version}/{part}", {"url": (DATA / file).as_uri(), "sha256": digest}


@cache
def site_with(checkout, folder, *, mixed):
    """A site with Spack's recipes ahead of hpcpkg's, or if ``mixed``, behind them."""
    site = Stack(folder / ("spack-last" if mixed else "spack"))
    repository = Repository(checkout, site.workspace().cache_dir / "index")
    entries = {name: entry for name, entry in PACKAGES.items() if ("mixed" in entry) == mixed}
    sources = (pair for item in entries.items() for pair in equivalent_sources(repository, *item))
    sections = {
        "repos": [{"path": str(checkout), "last": mixed}],
        "mirrors": {"local": str(site.root / "mirror")},
        # CFLAGS only shortens some builds, which must not give each its own dependencies.
        "config": {"equivalent_sources": dict(sources), "unhashed_variables": ["CFLAGS"]},
        "packages": {
            name: {"require": entry["spec"].replace("@", "@=", 1)}
            for name, entry in entries.items()
        },
    }
    for section, value in sections.items():
        site.configure(section, json.dumps({section: value}))
    site.run("config", "add", "config:find_stack:false")  # the host's MPI and CUDA are not tested
    if not mixed:
        site.run("external", "find", *FROM_THE_HOST)
    return site


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return Path(os.environ.get("HPCPKG_TEST_ROOT") or tmp_path_factory.mktemp("real"))


def install(site, name, flags=None):
    """Install from the local mirror alone. Return ``/HASH``, and each node's repository by name."""
    options = ["-c", f"config:build_environment:set:CFLAGS:{flags}"] if flags else []
    site.run("mirror", "create", "--private", "-d", site.root / "mirror", name)
    site.run(*options, "install", name, env={"HPCPKG_SOURCES": "mirror"})
    graph = json.loads(site.run("spec", "--json", name).stdout)
    return "/" + graph["roots"][0], {node["name"]: node["namespace"] for node in graph["nodes"]}


@pytest.mark.parametrize("name", PACKAGES)
def test_it_builds_and_works(checkout, folder, name, tmp_path):
    entry = PACKAGES[name]
    site = site_with(checkout, folder, mixed="mixed" in entry)
    root, namespaces = install(site, entry.get("request", name), entry.get("flags"))
    assert namespaces[name] == "builtin"
    assert "mixed" not in entry or namespaces[entry["mixed"]] == "hpcpkg"
    (tmp_path / "check.c").write_text("#include <stdio.h>\n" + entry.get("program", ""))
    script = f"PREFIX='{site.prefix(root)}'\n{LINK}\n{entry['run']}"
    assert entry["expect"] in site.shell(root, script, tmp_path)


def test_a_recipe_of_ours_builds_on_one_of_spacks(checkout, folder):
    site = site_with(checkout, folder, mixed=False)
    root, namespaces = install(site, "hpcpkg.libpng", "-O0")
    assert (namespaces["libpng"], namespaces["zlib"]) == ("hpcpkg", "builtin")
    site.run("test", root)


def test_a_sites_own_bundle_loads_its_members(checkout, folder, tmp_path):
    site, repo = site_with(checkout, folder, mixed=False), SpackRepo(tmp_path)
    base = "from spack_repo.builtin.build_systems.bundle import BundlePackage"
    body = 'version("1")\ndepends_on("tree", type="run")'
    repo.recipe("kit", body, base="BundlePackage", before=base)
    with_repo = ("-c", f"repos:{repo.top}")
    site.run(*with_repo, "install", "kit")
    found = site.run(*with_repo, "run", "kit", "--", "sh", "-c", "command -v tree").stdout
    assert found == f"{site.prefix('tree')}/bin/tree\n"
