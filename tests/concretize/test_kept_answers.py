"""An answer is kept between runs, for exactly as long as all that it depends on is the same."""

import json
import shutil

import pytest

from hpcpkg.concretize import answers
from hpcpkg.concretize.options import SolveOptions
from hpcpkg.concretize.solving import concretize, find_solution
from hpcpkg.model.graph import Graph
from hpcpkg.model.receipt import Receipt
from support.recipes import toy
from support.reporting import WarningCollector

UNKEPT = ["config:solve_cache:false"]
VARIANT = 'variant("fast", default=False)'


@pytest.fixture(autouse=True)
def recipes(site):
    toy(site, "lib", VARIANT, versions=("2.0", "1.0"))
    toy(site, "second-mpi", 'provides("toy-mpi")')
    toy(site, "third-mpi", 'provides("toy-mpi")')
    toy(site, "app", 'depends_on("lib")\ndepends_on("toy-mpi")')
    toy(site, "unrelated")


def solve(site, *overrides, options=SolveOptions()):  # noqa: B008
    return find_solution(site.workspace(overrides=overrides), ["app"], options)


def install(site, request, explicit=False):
    workspace = site.workspace(overrides=UNKEPT)
    graph = concretize(workspace, [request])
    for node in graph.in_order():
        workspace.store.commit(Receipt(graph.below(node), workspace.store.prefix_for(node)))
    if explicit:
        workspace.store.mark_explicit(graph.root_nodes[0])


def prefer(site, text):
    site.configure("packages", f"packages: {text}")


def import_lib(site):
    item = {"id": "a", "spec": "lib@1.0", "prefix": str(site.folder)}
    document = {"format": 1, "providers": {}, "installs": {"lib": [item]}}
    path = site.root / "config/imported/spack/installs.json"
    path.parent.mkdir()
    path.write_text(json.dumps(document))


CHANGES = {
    "a new version": lambda site: toy(site, "lib", VARIANT, versions=("3.0", "2.0")),
    "build code": lambda site: toy(site, "lib", VARIANT, versions=("2.0",), files={"a": "b"}),
    "a new provider": lambda site: toy(site, "first-mpi", 'provides("toy-mpi")'),
    "a lost provider": lambda site: shutil.rmtree(site.repo / "packages/second-mpi"),
    "an install": lambda site: install(site, "lib@1.0"),
    "an import": import_lib,
    "a preference": lambda site: prefer(site, "{lib: {variants: +fast}}"),
    "a requirement": lambda site: prefer(site, "{toy-mpi: {require: third-mpi}}"),
    "an external": lambda site: prefer(site, "{lib: {externals: [{spec: lib@1.0, prefix: /usr}]}}"),
    "the build environment": lambda site: site.configure(
        "config", "config: {build_environment: {set: {CFLAGS: -O0}}}"
    ),
}


def test_the_same_request_is_solved_once(site, solves):
    assert solve(site) == solve(site) == solve(site, "config:solve_time_limit:7")
    assert solves == ["app"]


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_gives_the_answer_of_a_new_solve(site, change):
    before = solve(site)
    CHANGES[change](site)

    assert solve(site) == solve(site, *UNKEPT) != before


def test_a_change_of_the_options_gives_the_answer_of_a_new_solve(site):
    install(site, "lib@1.0")
    old = concretize(site.workspace(), ["lib+fast"])
    each = [SolveOptions(), SolveOptions(fresh=True), SolveOptions(pinned=old)]
    each.append(SolveOptions(develop={"lib": str(site.folder)}))

    kept = [solve(site, options=options) for options in each]

    assert kept == [solve(site, *UNKEPT, options=options) for options in each]
    assert len({solution.graph.roots for solution in kept}) == len(each)


def test_an_uninstall_gives_the_answer_of_a_new_solve(site):
    first = solve(site)
    install(site, "lib@1.0")
    assert solve(site) != first
    shutil.rmtree(site.root / "store/lib")

    assert solve(site) == first


def test_a_source_that_arrives_gives_the_answer_of_a_new_solve(site):
    urls = (
        f'version("{n}", url="https://example.org/lib-{n}.tgz", sha256="{n * 64}")' for n in "21"
    )
    site.recipe("lib", "\n".join(["has_code = True", *urls]), versions=())
    before = solve(site)
    (site.root / "sources/lib").mkdir(parents=True)
    (site.root / "sources/lib-1.tgz").touch()

    assert solve(site) == solve(site, *UNKEPT) != before


def test_an_mpi_that_becomes_explicit_gives_the_answer_of_a_new_solve(site):
    for name in ("mpich", "openmpi"):
        toy(site, name, 'provides("mpi")')
    toy(site, "app", 'depends_on("mpi")')
    prefer(site, "{openmpi: {externals: [{spec: openmpi@1.0, prefix: /usr}]}}")
    install(site, "mpich")
    before = solve(site)
    store = site.workspace().store
    store.mark_explicit(store.named("mpich")[0].node)

    assert solve(site) == solve(site, *UNKEPT) != before


def test_what_the_answer_does_not_depend_on_keeps_it(site, solves):
    prefer(site, "{lib: {require: +fast}}")
    solve(site)
    prefer(site, "\n  # moved down\n  lib: {require: +fast}")
    toy(site, "unrelated", versions=("2.0",))
    install(site, "unrelated")
    solve(site)

    assert solves == ["app", "unrelated"]


def test_a_kept_answer_still_warns(site, solves):
    toy(site, "lib", 'faulty("@1.0", "adds wrongly")')
    for _ in range(2):
        reporter = WarningCollector()
        concretize(site.workspace(reporter=reporter), ["lib@1.0"])
        assert reporter.messages == ["lib@1.0 is faulty: adds wrongly"]
    assert len(solves) == 1


def test_nothing_is_kept_or_used_without_solve_cache(site, solves):
    solve(site, *UNKEPT)
    assert not (site.workspace().cache_dir / "solves").exists()
    solve(site)
    solve(site, *UNKEPT)

    assert solves == ["app"] * 3


@pytest.mark.parametrize("damage", [lambda data: data[:-20], lambda data: b"", bytes.upper])
def test_a_damaged_answer_is_solved_again(site, solves, damage):
    first = solve(site)
    (kept,) = (site.workspace().cache_dir / "solves").iterdir()
    kept.write_bytes(damage(kept.read_bytes()))

    assert solve(site) == first
    assert len(solves) == 2


def test_the_answers_used_longest_ago_make_room(site, solves, monkeypatch):
    for request in ("lib@1", "lib@2", "lib@1"):
        concretize(site.workspace(), [request])
    files = list((site.workspace().cache_dir / "solves").iterdir())
    monkeypatch.setattr(answers, "MAX_BYTES", max(file.stat().st_size for file in files))
    solves.clear()

    for request in ("unrelated", "lib@1", "lib@2"):
        assert isinstance(concretize(site.workspace(), [request]), Graph)

    assert solves[0] == "unrelated"
    assert solves[1:] == ["lib@2"]


def test_an_install_that_comes_back_with_its_hash_gives_the_answer_of_a_new_solve(site):
    install(site, "second-mpi")
    toy(site, "second-mpi", 'provides("toy-mpi@:3")')
    before = solve(site)
    shutil.rmtree(site.root / "store/second-mpi")
    install(site, "second-mpi")

    assert solve(site) == solve(site, *UNKEPT) != before
