"""Credentials stay with their owner, and nothing is more open than what it was made from."""

import os
import stat

import pytest

from environment_support import Folder, toy
from hpcpkg.base.secrets import is_secret_name, mask
from hpcpkg.config.context import Context

SECRET = "hunter2"


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def open_copies(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return [path for path in files if SECRET.encode() in path.read_bytes() and mode(path) & 0o077]


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("https://ann:p@ss@host/m", "https://***@host/m"),
        ("https://ann:a/b@host/m?pwd=c", "https://***@host/m?pwd=***"),
        ("https://glpat-123@host/m", "https://***@host/m"),
        ("oci+http://a:b@host/m", "oci+http://***@host/m"),
        ("https://host/a?private_token=b&c=d", "https://host/a?private_token=***&c=d"),
        ("ssh://git@host/a", "ssh://git@host/a"),
        ("https://host:8443/a@1.0", "https://host:8443/a@1.0"),
    ],
)
def test_what_is_masked(text, shown):
    assert mask(text) == shown


def test_which_names_hold_credentials():
    assert all(map(is_secret_name, ["HF_TOKEN", "AWS_SECRET_ACCESS_KEY", "PGPASSWORD"]))
    assert not any(map(is_secret_name, ["TOKENIZERS_PARALLELISM", "PATH", "LLVM_PASS"]))


@pytest.mark.parametrize(
    "words",
    [
        ("mirror", "add", "site", f"https://ann:{SECRET}@127.0.0.1:1/m"),
        ("config", "add", f"config:build_environment:set:API_TOKEN:{SECRET}"),
        ("config", "add", f"config:build_environment:set:https_proxy:'ann:{SECRET}@proxy:1'"),
    ],
    ids=["mirror", "variable", "proxy"],
)
def test_a_file_closes_when_it_gains_a_credential_and_output_masks_it(site, words):
    site.configure("config", "config: {build_jobs: 2}").chmod(0o644)
    results = [site.run(*words, umask=0o022)]
    for command in ("config get", "config blame", "mirror list"):
        results.append(site.run(*command.split(), umask=0o022))
    assert "***" in results[1].stdout
    assert not any(SECRET in each.stdout + each.stderr for each in results)
    assert open_copies(site.root) == []


def test_the_log_of_a_build_with_a_credential_is_closed(site):
    site.recipe("app", "def install(self, ctx): ctx.run('env')")
    site.run("-c", f"config:build_environment:set:HF_TOKEN:{SECRET}", "install", "app", umask=0o022)
    assert SECRET in (site.prefix("app") / ".hpcpkg/build.log").read_text()
    assert open_copies(site.root) == []


def test_an_unrelated_edit_leaves_the_mode_that_the_owner_chose(site):
    path = site.configure("mirrors", f"mirrors: {{a: 'https://ann:{SECRET}@127.0.0.1:1/'}}")
    path.chmod(0o640)
    site.run("mirror", "add", "b", site.folder)
    assert mode(path) == 0o640


def test_a_private_recipe_is_masked_and_has_no_open_copy(site):
    url = f"https://127.0.0.1:1/app.tar?private_token={SECRET}"
    site.recipe("app", f"has_code = True\nversion('1', url={url!r}, sha256='0' * 64)").chmod(0o600)
    shown = site.run("info", "app", umask=0o022).stdout
    assert "private_token=***" in shown
    assert SECRET not in shown
    assert open_copies(site.root) == []


def test_no_copy_of_a_manifest_is_more_open_than_its_folder(site):
    toy(site, "app")
    folder = Folder(site, f"{{specs: [app], env_vars: {{set: {{X: {SECRET}}}}}}}")
    folder.manifest.chmod(0o644)
    folder.path.chmod(0o700)
    folder.run("mirror", "create", "-d", site.folder / "mirror", umask=0o022)
    site.run("env", "create", "copy", folder.path, umask=0o022)
    assert open_copies(site.folder) == [folder.manifest]


def test_the_open_copies_of_the_first_release_are_removed(fresh_site):
    old = fresh_site.root / "cache/config/mirrors-0123abcd.json"
    old.parent.mkdir(parents=True)
    old.write_text(f'{{"key": [1, "mirrors: {SECRET}"], "tree": null}}')
    fresh_site.run("config", "get")
    assert not old.exists()


def test_a_link_at_the_default_stages_name_is_not_built_through(site):
    from hpcpkg.config.entry import Entry

    (site.folder / "theirs").mkdir()
    environ = {**site.environ, "TMPDIR": str(site.folder)}
    name = Context(site.root, environ, None).path(Entry("$tempdir/hpcpkg-$user-$root_id"))
    name.symlink_to(site.folder / "theirs")
    toy(site, "app")
    said = site.run("install", "--keep-stage", "app", env=environ).stderr
    assert "is a symbolic link" in said
    assert os.listdir(site.folder / "theirs") == []


def test_no_umask_makes_anything_world_writable(site):
    site.recipe(
        "app", "def install(self, ctx): ctx.run('mkdir', ctx.prefix / 'a')", files={"a": ""}
    )
    before = set(site.folder.rglob("*"))
    folder = Folder(site, "specs: [app]")
    folder.run("install", umask=0)
    folder.run("mirror", "create", "-d", site.folder / "mirror", umask=0)
    made = (path for path in set(site.folder.rglob("*")) - before if not path.is_symlink())
    assert [path for path in made if mode(path) & stat.S_IWOTH] == []
    assert site.run("run", "app", "--", "sh", "-c", "umask", umask=0).stdout == "0000\n"


def test_a_mirror_leaves_out_what_may_not_be_redistributed(site):
    site.recipe("app", "redistribute(source=False)", files={"a": ""})
    mirror = site.folder / "mirror"
    assert "--private" in site.run("mirror", "create", "-d", mirror, "app").stderr
    assert not list(mirror.rglob("*.tar.gz"))
    site.run("mirror", "create", "--private", "-d", mirror, "app", umask=0o022)
    assert [mode(path) for path in mirror.rglob("*.tar.gz")] == [0o640]


@pytest.mark.parametrize(("source", "copy"), [(0o644, 0o664), (0o600, 0o600)])
def test_a_mirrors_files_follow_its_folder_unless_their_source_is_private(site, source, copy):
    site.recipe("app", files={"a": ""})
    (site.folder / "sources").chmod(0o755)
    (site.folder / "sources/app-1.0.tar.gz").chmod(source)
    (mirror := site.folder / "team").mkdir()
    mirror.chmod(0o2775)
    site.run("mirror", "create", "-d", mirror, "app", umask=0o077)
    (file,) = mirror.rglob("*.tar.gz")
    assert [mode(path) for path in (file, *file.parents)[:3]] == [copy, 0o2775, 0o2775]
