"""Builds each library and tool that a package index has the source of, and runs its smoke test."""

import json

import pytest

pytestmark = [pytest.mark.long, pytest.mark.timeout(4 * 3600)]

LIBRARIES = [
    "protobuf",
    "openblas",
    "fftw",
    "hdf5+mpi",
    "cereal",
    "fmt",
    "spdlog",
    "libjpeg-turbo",
    "libpng",
    "libtiff",
    "opencv",
    "ccache",
    "zstd",
    "xxhash",
    "tcl",
    "tcl@9",
    "sqlite@3.46.1",
]
TOOLS = [
    "gmake",
    "pkgconf",
    "m4",
    "autoconf",
    "automake",
    "libtool",
    "flex",
    "ninja",
    "meson",
    "cmake",
    "perl",
]


@pytest.mark.parametrize("spec", LIBRARIES)
def test_a_library_builds_and_works(stack, spec):
    stack.run("test", stack.install(spec))


def test_python_builds_with_all_its_libraries(stack):
    python = stack.install("python@3.13 ^zlib")  # which no external Python has below it
    nodes = json.loads(stack.run("spec", "--json", python).stdout)["nodes"]
    built = {node["name"]: "/" + node["hash"] for node in nodes if not node["external"]}
    assert {"bzip2", "libffi", "ncurses", "openssl", "readline", "sqlite", "xz"} <= set(built)
    stack.run("test", *(name + built[name] for name in built))


@pytest.mark.parametrize("name", ["hwloc", "protobuf", "hdf5"])
def test_another_site_finds_a_library_as_an_external(stack, site, name):
    nodes = json.loads(stack.run("find", "--json", stack.install(name)).stdout)
    printed = site.run("external", "find", "--path", nodes[0]["prefix"], name).stdout
    assert f"{name}@{nodes[0]['version']}" in printed


@pytest.mark.parametrize("name", TOOLS)
def test_a_tool_builds_on_a_host_that_lacks_it(site, name):
    # A site that lists a tool's externals itself is given none of the host's.
    too_old = {"externals": [{"spec": f"{name}@0.1", "prefix": "/made-up"}], "require": "@1:"}
    site.configure("packages", json.dumps({"packages": {name: too_old}}))
    site.run("install", name)
    assert name in site.installed()
    site.run("test", name)
