"""The version that each shipped recipe gives when only its name is asked for."""

import re
from urllib.parse import urlsplit

import pytest

from hpcpkg.concretize.problem import build_problem
from hpcpkg.model.concrete import Concrete
from hpcpkg.model.version import Version
from hpcpkg.solver.pool import PackagePool
from support import CHECKOUT, Site, require
from support.shipped_recipes import Solved, declare_externals

EVERY_PLACE = "cache,mirror,upstream,index"  # the default; a solve downloads nothing

# Earlier releases lack security fixes that upstream has published.
SECURE = {
    "libpng": "1.6.58",
    "libtiff": "4.7.1",
    "openssl": "3.5.7",
    "python": "3.13.15",
    "xz": "5.8.4",
}
# Their defaults follow the GPUs and drivers that they serve, as docs/reference/gpu.md says.
FOLLOW_THE_GPU = {"cuda", "cudnn", "cutensor", "nccl", "py-torch", "tensorrt"}


@pytest.fixture(scope="module")
def recipes(tmp_path_factory):
    """Each recipe that can be built, with the version that the solver prefers."""
    site = Site(tmp_path_factory.mktemp("defaults"))
    site.environ["HPCPKG_SOURCES"] = EVERY_PLACE
    workspace = site.workspace()
    pool = PackagePool(build_problem(workspace, []))
    packages = (pool[name] for name in workspace.catalog.names())
    return [
        (package.info, package.versions[package.version_order[0]])
        for package in packages
        if package.info.buildable
    ]


def documented(column):
    """The versions in ``column`` of the manual's tables of packages, by package."""
    found = {}
    for page in (CHECKOUT / "docs").rglob("*.md"):
        for table in re.findall(r"(?m)^\| Package \|.*\n(?:\|.*\n)+", page.read_text()):
            header, _, *rows = ([c.strip() for c in row.split("|")] for row in table.splitlines())
            for row in rows if column in header else ():
                cell = re.sub(r"\(.*?\)", "", row[header.index(column)])
                for name in re.findall(r"`(.+?)`", row[1]):
                    found.setdefault(name, []).extend(map(Version, re.findall(r"\d[\w.-]*", cell)))
    return found


def series(name, version):
    return version.up_to(1 if name == "gcc" else 2)


def from_upstream(sources):
    return any(source.kind in ("url", "git", "pypi", "manual") for source in sources)


def is_wheel_only(info):
    return all(source.kind == "pypi" for decl in info.versions for source in decl.sources)


def releases(info):
    """The versions that may be a default: upstream's own releases, with no known wrong result."""
    return [
        decl.version
        for decl in info.versions
        if not (decl.version.is_branch or decl.version.is_prerelease or decl.deprecated)
        if not info.fault_of(decl.version)
        if from_upstream(decl.sources) or not decl.sources
    ]


@pytest.mark.slow
def test_each_default_is_the_newest_release_of_the_newest_series_that_was_built(recipes):
    built, exceptions = documented("Built and run"), documented("Default by exception")
    defaults, by_rule = {}, {}
    for info, default in recipes:
        name, choices = info.name, releases(info)
        if name in FOLLOW_THE_GPU:
            continue
        assert name in built or is_wheel_only(info), f"docs/ does not say whether {name} was built"
        if name in exceptions:
            choices = [version for version in choices if version in exceptions[name]]
        elif name in built:
            newest = series(name, max(built[name], default=default.version))
            choices = [version for version in choices if series(name, version) == newest]
        defaults[name], by_rule[name] = default.version, max(choices, default=None)
    assert defaults == by_rule


@pytest.mark.slow
def test_the_manual_lists_as_built_only_versions_that_are_declared(recipes):
    declared = {(info.name, decl.version) for info, _ in recipes for decl in info.versions}
    built = documented("Built and run")
    listed = {(name, version) for name in built for version in built[name]}
    assert listed and listed - declared == set()


@pytest.mark.slow
def test_no_default_needs_debian_or_conda_forge(recipes):
    lacking = []
    for info, default in recipes:
        needed = [default.sources] + [
            resource.sources
            for resource in info.resources
            if all(default.version in spec.versions for spec in resource.when)
        ]
        lacking += [info.name for sources in needed if sources and not from_upstream(sources)]
    assert lacking == []


@pytest.mark.slow
def test_nothing_rests_on_gnus_redirector_alone(recipes):
    redirected = {}
    for info, _ in recipes:
        for decl in info.versions:
            files = [source for source in decl.sources if source.kind == "url"]
            hosts = {urlsplit(url).hostname for s in files for url in (s.location, *s.alternates)}
            if "ftpmirror.gnu.org" in hosts:
                redirected[info.name, decl.version] = len(hosts)
    assert {"autoconf", "automake", "gmake", "libtool", "m4"} <= {name for name, _ in redirected}
    assert [version for version, hosts in redirected.items() if hosts == 1] == []


@pytest.mark.parametrize("places", [EVERY_PLACE, "cache,mirror,index"])
def test_defaults_have_the_published_security_fixes(site, places):
    site.environ["HPCPKG_SOURCES"] = places
    declare_externals(site, "python@2.7.18")  # in place of the host's, which would be used
    site.recipe(
        "app",
        "\n".join(f"depends_on({spec!r})" for spec in ("python@3:", "libpng", "libtiff")),
        base="BundlePackage",
    )
    graph = Solved(site, "app")
    assert [name for name, first in SECURE.items() if not graph.holds(f"{name}@{first}:")] == []


@pytest.mark.slow
@pytest.mark.parametrize(
    "spec",
    ["libffi@3.4.4", "openblas@0.3.21", "openblas@0.3.30", "sqlite@3.40.1", "xz@5.6.0", "xz@5.6.1"],
)
def test_a_release_with_a_known_wrong_result_is_faulty(recipes, spec):
    name, version = spec.split("@")
    info = next(info for info, _ in recipes if info.name == name)
    assert info.fault_of(Version(version))


@pytest.mark.parametrize(
    "spec",
    [
        "horovod+cuda+nccl cuda_arch=70",
        "horovod frameworks=tensorflow",
        "mpich@4.2.1",
        "nccl@2.22~binary cuda_arch=70",
        "openblas@0.3.29",
        "sqlite@3.46.1",
    ],
)
def test_a_known_wrong_result_is_patched_and_a_build_without_the_patch_is_faulty(site, spec):
    require("gfortran")
    solved = Solved(site, spec)
    (node,) = solved.graph.root_nodes
    info = solved.workspace.catalog.info(node.name)
    unpatched = node._replace(inputs=node.inputs._replace(patches=()))
    assert not info.missing_fix(Concrete(solved.graph, node))
    assert info.missing_fix(Concrete(solved.graph, unpatched))


def test_a_range_of_openblas_skips_the_faulty_release(site):
    require("gfortran")
    site.environ["HPCPKG_SOURCES"] = EVERY_PLACE
    assert Solved(site, "openblas@:0.3.30").holds("openblas@0.3.29")


def test_parallel_hdf5_gets_mpich_4_1_or_later(site):
    assert Solved(site, "hdf5 ^mpich").holds("mpich@4.1:")
