"""When a version is unavailable, `install` takes another. Sizes are reported first."""

import pytest

from hpcpkg.concretize.options import SolveOptions
from hpcpkg.environment_files.lockfile import parse_lockfile
from hpcpkg.fetch.retriever import Retriever
from hpcpkg.install.installer import caches_for, solver_for
from hpcpkg.install.options import InstallOptions
from hpcpkg.model.parser import parse_spec
from support.archives import member, sha256, tar_bytes
from support.files import write
from support.reporting import WarningCollector
from support.servers import dropping, refusing, reply

BUSY = {"Retry-After": 0}


@pytest.fixture
def publish(site, server):
    """Write a recipe. Each version is served (True), absent (None), or has an answer of its own."""
    site.environ = {k: v for k, v in site.environ.items() if not k.lower().endswith("_proxy")}
    site.environ["HPCPKG_SOURCES"] = "cache,mirror,upstream"

    def write_recipe(name, versions, body="", at=None):
        lines = ["has_code = True"]
        for version, answer in versions.items():
            data = tar_bytes(member(f"{name}/VERSION", data=f"{name} {version}".encode()))
            path = f"/{name}-{version}.tar"
            server.files[path] = data if answer is True else answer
            base = server.url if answer is True or not at else at
            lines.append(f"version({version!r}, url={base + path!r}, sha256={sha256(data)!r})")
        site.recipe(name, "\n".join([*lines, body]), versions=())

    return write_recipe


def solved(site, spec, **options):
    """The packages that `install` would take, and the warnings."""
    workspace = site.workspace(reporter=WarningCollector(), **options)
    solver = solver_for(InstallOptions(), Retriever(workspace.sources))
    solve_options = SolveOptions(caches=caches_for(workspace, InstallOptions()))
    graph = solver(workspace, [parse_spec(spec)], solve_options)
    nodes = sorted(str(node) for node in graph.nodes.values() if not node.external)
    return " ".join(nodes), workspace.reporter.messages


def downloaded(server):
    return sorted(path for path, headers in server.requests if "Range" not in headers)


@pytest.mark.slow
def test_an_install_falls_back_says_so_and_then_has_nothing_to_do(site, server, publish):
    publish("base", {"3": None, "2": True, "1": True})
    publish("tool", {"2": True, "1": True})
    with refusing() as dead:
        publish("top", {"2": None, "1": True}, 'depends_on("base")\ndepends_on("tool")', at=dead)
        said = site.run("install", "top").stderr
    assert said.startswith(
        "warning: top@2, base@3 cannot be fetched; using top@1, base@2 instead\n"
        f"  {dead}/top-2.tar: cannot connect: Connection refused\n"
        "to download: 3 files, 30.7 kB\n"
    )
    assert "fetching base@2: 10.2 kB\n" in said
    assert downloaded(server) == ["/base-2.tar", "/tool-2.tar", "/top-1.tar"]
    server.requests.clear()
    assert site.run("install", "top").stderr.endswith("is already installed\n")
    assert not server.requests


@pytest.mark.parametrize(
    "answer",
    [None, reply(403), reply(410), b"<html>Blocked by policy</html>", lambda handler: None],
    ids=["404", "403", "410", "page", "hang-up"],
)
def test_what_counts_as_absent(site, server, publish, answer):
    write(site.folder / "mirror/top-1.tar", tar_bytes(member("top/VERSION", data=b"top 1")))
    publish("top", {"2": answer, "1": True})
    site.configure("mirrors", f"mirrors: {{site: {site.folder / 'mirror'}}}")
    assert solved(site, "top")[0] == "top@1"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("answer", "why"),
    [
        (reply(429, headers=BUSY), "HTTP 429"),
        (reply(503, headers=BUSY), "HTTP 503"),
        (b"other bytes", "wrong checksum"),
    ],
    ids=["429", "503", "checksum"],
)
def test_a_busy_server_or_a_wrong_file_is_an_error(site, publish, answer, why):
    publish("top", {"2": answer, "1": True})
    said = site.run("install", "top", status=1).stderr
    assert why in said
    assert "instead" not in said
    assert site.installed() == []


@pytest.mark.parametrize(
    ("spec", "graph"),
    [
        ("top ^base@3.1", "base@3.1 top@1"),
        ("top ^base@3", "base@3.0 top@1"),
        ("base@3.1", "base@3.1"),
    ],
)
def test_a_version_that_was_named_stays(site, publish, spec, graph):
    publish("base", {"3.1": None, "3.0": True, "2": True})
    publish("top", {"1": True}, 'depends_on("base")')
    assert solved(site, spec)[0] == graph


def test_a_version_that_the_site_requires_stays_and_so_do_its_other_rules(site, publish):
    publish("base", {"3": None, "2": True, "1": True})
    site.configure("packages", "packages: {base: {require: '@3'}}")
    assert solved(site, "base") == ("base@3", [])
    site.configure("packages", "packages: {all: {conflict: ['@=2']}}")
    assert solved(site, "base")[0] == "base@1"


def test_never_to_a_faulty_or_unreleased_version(site, publish):
    fault = 'faulty("@2", msg="it adds wrongly")'
    publish("top", {"3": None, "3rc1": True, "2": True, "1": True}, fault)
    assert solved(site, "top")[0] == "top@1"
    publish("top", {"3": None, "3rc1": True, "2": True}, fault)
    assert solved(site, "top") == ("top@3", [])


@pytest.mark.parametrize(
    ("body", "graph"),
    [
        ('variant("gpu", default=True)\nconflicts("+gpu", when="@2")', "top@1+gpu"),
        ('variant("gpu", default=True, when="@1,3")', "top@1+gpu"),
        ('variant("gpu", default=False, when="@3")', "top@2"),
        (
            'variant("gpu", default=True, when="@:2")\nvariant("gpu", default=False, when="@3")',
            "top@2~gpu",
        ),
        (
            'variant("net", default="a,b", values=("a", "b"), multi=True)\n'
            'conflicts("net=b", when="@2")',
            "top@1 net=a,b",
        ),
    ],
)
def test_no_variant_changes(site, publish, body, graph):
    publish("top", {"3": None, "2": True, "1": True}, body)
    assert solved(site, "top")[0] == graph


def test_no_provider_changes_and_no_feature_is_dropped(site, publish):
    publish("first", {"1": None}, 'provides("talk")')
    publish("second", {"1": True}, 'provides("talk")')
    publish("top", {"1": True}, 'variant("talk", default=True)\ndepends_on("talk", when="+talk")')
    assert solved(site, "top") == ("first@1 top@1+talk", [])


def test_a_dependent_steps_back_to_a_version_that_does_without(site, publish):
    publish("lost", {"1": None})
    publish("also-lost", {"1": None})
    needs = 'depends_on("lost", when="@3")\ndepends_on("also-lost", when="@2")'
    publish("top", {"3": True, "2": True, "1": True}, needs + '\ndepends_on("c", type="build")')
    graph, (warning,) = solved(site, "top")
    assert graph == "top@1"
    assert warning.startswith("lost@1 cannot be fetched; using top@1 instead")


def test_a_version_whose_resource_is_absent_gives_way(site, server, publish):
    part = f'resource(name="x", url="{server.url}/x.tar", sha256="{"0" * 64}", when="@2")'
    publish("top", {"2": True, "1": True}, part)
    assert solved(site, "top")[0] == "top@1"


@pytest.mark.slow
def test_only_what_no_version_can_give_is_listed_and_nothing_is_downloaded(site, server, publish):
    publish("base", {"2": None, "1": True})
    publish("lost", {"2": None, "1": None})
    publish("top", {"1": True}, 'depends_on("base")\ndepends_on("lost")')
    error = site.run("install", "top", status=1).stderr.partition("error: ")[2]
    assert error.startswith("1 source cannot be fetched\n  lost@2\n")
    assert downloaded(server) == []


@pytest.mark.slow
def test_a_file_that_is_announced_and_then_absent_gives_way_too(site, publish):
    publish("top", {"2": [b"the first bytes", None], "1": True})
    assert "installed top@1" in site.run("install", "top").stderr


@pytest.mark.slow
def test_silent_servers_cost_one_time_out_between_them(site, server, publish, monkeypatch):
    from hpcpkg.fetch.http import HttpClient

    check, waiting, most = HttpClient._check_connection, [], []

    def counting(client, url):
        waiting.append(url)
        most.append(len(waiting))
        try:
            check(client, url)
        finally:
            waiting.remove(url)

    monkeypatch.setattr(HttpClient, "_check_connection", counting)
    with dropping() as one, dropping() as two, dropping() as three:
        publish("base", {"3": None, "2": None, "1": True}, at=one)
        mirrors = f'urls = ("{two}/top-{{version}}.tar", "{three}/top-{{version}}.tar")'
        newest = f'version("2", sha256="{"0" * 64}")'
        publish("top", {"1": True}, f'{mirrors}\n{newest}\ndepends_on("base")')
        graph, (warning,) = solved(site, "top", overrides=["config:connect_timeout:2"])
    assert graph == "base@1 top@1"
    assert "cannot connect: timed out" in warning
    assert max(most) == 3
    assert len(most) == 5  # the three that are silent, and the two that answer


@pytest.mark.slow
def test_a_dry_run_shows_the_fallback_the_sizes_and_what_is_missing(site, server, publish):
    def unsized(handler):
        handler.send_response(200)
        handler.end_headers()

    publish("base", {"2": None, "1": True})
    publish("kept", {"1": True})
    publish("lost", {"1": None})
    publish("vague", {"1": unsized})
    publish("top", {"1": reply(206, b"x", {"Content-Range": "bytes 0-0/2500000000"})})
    write(site.root / "sources/kept-1.tar", server.files["/kept-1.tar"])
    result = site.run("install", "--dry-run", "top", "base", "kept", "lost", "vague")
    rows = sorted(tuple(line.split()[::2]) for line in result.stdout.splitlines())
    assert rows == [("build", f"{name}@1") for name in ("base", "kept", "lost", "top", "vague")]
    for line in (
        f"      2.5 GB  top@1, from {server.url}/top-1.tar",
        f"size unknown  vague@1, from {server.url}/vague-1.tar",
        "to download: 3 files, 2.5 GB and 1 of unknown size; local: 1 file, 10.2 kB",
        "warning: 1 source cannot be fetched\n  lost@1",
    ):
        assert f"{line}\n" in result.stderr
    assert downloaded(server) == []


@pytest.fixture
def environment(site, publish):
    publish("top", {"1": True})
    folder = site.folder / "environment"
    site.run("env", "create", "-d", folder)
    site.run("-e", folder, "add", "top")
    return folder


def locked(folder):
    nodes = parse_lockfile((folder / "hpcpkg.lock").read_bytes(), "").graph.nodes.values()
    return sorted(node.version.text for node in nodes)


@pytest.mark.slow
@pytest.mark.parametrize("answer", [None, [b"the first bytes", None]], ids=["probe", "download"])
def test_an_environments_first_install_locks_what_can_be_had(site, publish, environment, answer):
    publish("top", {"2": answer, "1": True})
    site.run("-e", environment, "install")
    assert locked(environment) == ["1"]
    assert site.installed() == ["top"]


@pytest.mark.slow
def test_what_is_locked_never_gives_way(site, publish, environment):
    publish("top", {"2": None, "1": True})
    site.run("-e", environment, "concretize")
    said = site.run("-e", environment, "install", status=1).stderr
    assert "other versions are tried only without" in said
    publish("more", {"4": None, "3": True})
    site.run("-e", environment, "add", "more")
    said = site.run("-e", environment, "install", status=1).stderr
    assert "1 source cannot be fetched\n  top@2" in said
    assert locked(environment) == ["2", "3"]


@pytest.mark.slow
def test_a_mirror_gets_the_version_that_can_be_had_though_the_other_is_installed(
    site, server, publish, tmp_path
):
    publish("base", {"2": True, "1": True})
    site.run("install", "--fresh", "base")
    site.run("clean", "--downloads")
    del server.files["/base-2.tar"]
    said = site.run("mirror", "create", "-d", tmp_path / "mirror", "base").stderr
    assert "base@2 cannot be fetched; using base@1 instead" in said
    assert [file.name for file in tmp_path.glob("mirror/**/*.tar")] == ["base-1.tar"]


@pytest.mark.slow
def test_a_mirror_gives_the_size_and_what_is_missing_before_it_downloads(site, publish, tmp_path):
    publish("base", {"1": None})
    publish("top", {"1": True}, 'depends_on("base")')
    said = site.run("mirror", "create", "-d", tmp_path / "mirror", "top", status=1).stderr
    assert said.startswith("to download: 1 file, 10.2 kB; no source is available for base\n")


@pytest.mark.slow
def test_a_mirror_looks_for_each_source_once(site, server, publish, tmp_path):
    publish("base", {"1": True})
    site.run("mirror", "create", "-d", tmp_path / "mirror", "base")
    assert [path for path, headers in server.requests if "Range" in headers] == ["/base-1.tar"]


@pytest.mark.slow
def test_a_dry_run_does_not_claim_to_have_locked(site, publish, tmp_path):
    publish("base", {"1": True})
    write(tmp_path / "env/hpcpkg.yaml", b"hpcpkg: {specs: [base]}")
    said = site.run("-e", tmp_path / "env", "install", "--dry-run").stderr
    assert said.startswith("would lock base as base@1/")
