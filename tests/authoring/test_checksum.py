"""`checksum` against servers on loopback, and real git repositories."""

import pytest

from hpcpkg.authoring.editing import NotEditable, with_version
from hpcpkg.model.version import Version
from support import make_tarball, require
from support.archives import sha256
from support.git import git
from support.spack_recipes import SpackRepo

UPSTREAM = {"HPCPKG_SOURCES": "cache,upstream"}


def publish(site, server, *paths):
    """Serve an archive at each path, with a listing of each folder. Returns their checksums."""
    for path in paths:
        make_tarball(site.folder / "archive", {"name": path})
        server.files[path] = (site.folder / "archive").read_bytes()
        while path:
            path, _, name = path.rpartition("/")
            page = server.files.get(f"{path}/", b"")
            server.files[f"{path}/"] = page + f'<a href="{name}">x</a>'.encode()
    return [sha256(server.files[path]) for path in paths]


def recipe(site, body):
    return site.recipe("demo", body, versions=(), files={"unused": ""})


def pins(site):
    decls = site.workspace().catalog.info("demo").versions
    return [(decl.version.text, decl.sources[0].digest) for decl in decls]


@pytest.mark.slow
def test_new_releases_and_missing_checksums_are_written(site, server):
    names = ("v2.0/demo-2.0.1", "v1.10/demo-1.10.0", "v1.2/demo-1.2.0", "v1.1/demo-1.1.0")
    digests = publish(site, server, *(f"/{name}.tar.gz" for name in names))
    publish(site, server, "/v3.0/demo-3.0rc1.tar.gz", "/v2.0/demo-docs-2.0.2.tar.gz")
    url = f"{server.url}/v{{series}}/demo-{{version}}.tar.gz"
    file = recipe(site, f'url = "{url}"\n# é: the one we use\nversion("1.2.0", preferred=True)')
    before = file.read_text()
    assert digests[0] in site.run("checksum", "demo", "--latest", "--dry-run", env=UPSTREAM).stdout
    assert file.read_text() == before
    site.run("checksum", "demo", env=UPSTREAM)
    assert pins(site) == list(zip(["2.0.1", "1.10.0", "1.2.0"], digests))
    assert f'use\n    version("1.2.0", sha256="{digests[2]}", preferred=True)' in file.read_text()
    assert "nothing to add" in site.run("checksum", "demo", env=UPSTREAM).stderr
    site.run("checksum", "demo@1.1", env=UPSTREAM)
    assert pins(site)[-1] == ("1.1.0", digests[3])


@pytest.mark.slow
def test_a_changed_file_is_reported_and_its_checksum_kept(site, server):
    _, good = publish(site, server, "/demo_1_0.tgz", "/demo_1_1.tgz")
    recipe(site, f'version("1.0", url="{server.url}/demo_1_0.tgz", sha256="{"a" * 64}")')
    assert (
        "upstream now has"
        in site.run("checksum", "--verify", "demo", env=UPSTREAM, status=1).stderr
    )
    result = site.run("checksum", "demo", "1.0", "1.1", "1.2", env=UPSTREAM, status=1)
    assert "1.2: cannot download" in result.stderr
    assert pins(site) == [("1.1", good), ("1.0", "a" * 64)]


@pytest.mark.slow
def test_the_homepage_serves_where_folders_are_hidden(site, server):
    (digest,) = publish(site, server, "/files/demo-2.0.tgz")
    server.files["/"] = b"<a HREF='/files/demo-2.0.tgz?mirror=1'>get</a>"
    del server.files["/files/"]
    url = f'url = "{server.url}/files/demo-{{version}}.tgz"'
    recipe(site, f'homepage = "{server.url}/"\n{url}\nversion("1.0", sha256="{"a" * 64}")')
    assert "config:sources lacks" in site.run("checksum", "demo", status=1).stderr
    assert server.requests == []
    site.run("checksum", "demo", env=UPSTREAM)
    assert pins(site)[0] == ("2.0", digest)


@pytest.fixture
def repository(tmp_path):
    require("git")
    folder = tmp_path / "project"
    folder.mkdir()
    git(folder, "init")
    for tag in ("v1.0", "v1.1", "nightly"):
        git(folder, "commit", "--allow-empty", "-m", tag)
        git(folder, "tag", "-a", "-m", tag, tag)
    return folder


@pytest.mark.slow
def test_a_forge_is_asked_for_its_tags(site, server, repository):
    (digest,) = publish(site, server, "/team/demo/archive/refs/tags/v1.1.tar.gz")
    del server.files["/team/demo/archive/refs/tags/"]
    git(repository, "update-server-info")
    for name in ("info/refs", "HEAD"):
        server.files[f"/team/demo/{name}"] = (repository / ".git" / name).read_bytes()
    url = f"{server.url}/team/demo/archive/refs/tags/v{{version}}.tar.gz"
    recipe(site, f'url = "{url}"\nversion("1.0", sha256="{"a" * 64}")')
    site.run("checksum", "demo", env=UPSTREAM)
    assert pins(site)[0] == ("1.1", digest)


@pytest.mark.slow
def test_tags_are_pinned_to_their_commits(site, repository):
    recipe(site, f'git = "{repository.as_uri()}"\nversion("1.0", tag="v1.0")')
    site.run("checksum", "demo")
    commits = [git(repository, "rev-parse", f"v{v}^{{commit}}").strip() for v in ("1.1", "1.0")]
    assert pins(site) == list(zip(["1.1", "1.0"], commits))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('\tversion("3")', '\tversion("3")\r\n\tversion("2", sha256="f")\r\n'),
        ("\tversion('2', sha256='')", "\tversion('2', sha256=\"f\")"),
        ('\tversion(\r\n"2",\r\n)', '\tversion(\r\n"2", sha256="f",\r\n)'),
    ],
)
def test_the_layout_is_kept(before, after):
    edited = with_version(f"class A:\r\n{before}".encode(), Version("2"), {"sha256": "f"})
    assert edited.decode() == f"class A:\r\n{after}"


def test_a_block_gets_no_line():
    text = b'class A:\n with default_args(deprecated=True):\n  version("1")\n'
    with pytest.raises(NotEditable):
        with_version(text, Version("2"), {"sha256": "f"})


@pytest.mark.slow
def test_versions_lists_the_recipes_and_upstreams(site, server):
    publish(site, server, *(f"/demo-{version}.tgz" for version in ("1.1", "1.2", "1.10", "2.0")))
    lines = (f'version("{version}", sha256="{"a" * 64}")' for version in ("1.2", "1.9"))
    recipe(site, "\n".join([f'url = "{server.url}/demo-{{version}}.tgz"', *lines]))

    def versions(*words):
        return site.run("versions", *words, env=UPSTREAM).stdout.split()

    assert versions("demo") == ["1.9", "1.2", "2.0", "1.10", "1.1"]
    assert versions("-s", "demo") == ["1.9", "1.2"]
    assert versions("-r", "demo@1") == ["1.10", "1.1"]
    assert versions("-n", "demo") == ["2.0", "1.10"]
    server.requests.clear()
    offline = site.run("versions", "demo")
    assert offline.stdout.split() == ["1.9", "1.2"] and "config:sources lacks" in offline.stderr
    assert "config:sources lacks" in site.run("versions", "-n", "demo", status=1).stderr
    assert not server.requests


@pytest.mark.slow
def test_versions_reads_the_list_url_of_a_spack_recipe(site, server):
    server.files["/simple/"] = b'<a href="/a/b/demo-2.0.tgz#sha256=0">x</a>'
    body = f'url = "{server.url}/files/demo-1.0.tgz"\nlist_url = "{server.url}/simple/"\n'
    (repo := SpackRepo(site.folder)).recipe("demo", f'{body}version("1.0", sha256="{"a" * 64}")')
    site.configure("repos", f"repos: ['{repo.top}']")
    assert site.run("versions", "demo", env=UPSTREAM).stdout.split() == ["1.0", "2.0"]
