"""Credentials stay with their owner, and nothing is more open than what it was made from."""

import json
import os
import stat
import subprocess

import pytest

from hpcpkg.base.files import write_atomically
from hpcpkg.base.secrets import is_secret_name, mask, masked_value
from hpcpkg.config.context import Context
from support import make_tarball, require
from support.environments import Folder
from support.files import mode
from support.recipes import script, toy
from support.servers import serving

SECRET = "hunter2"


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
        ("-H 'Authorization: Bearer abc'", "-H 'Authorization: Bearer ***'"),
        ("ssh://git@host/a", "ssh://git@host/a"),
        ("https://host:8443/a@1.0", "https://host:8443/a@1.0"),
    ],
)
def test_what_is_masked(text, shown):
    assert mask(text) == shown


def test_which_names_hold_credentials():
    assert all(map(is_secret_name, ["HF_TOKEN", "AWS_SECRET_ACCESS_KEY", "PGPASSWORD"]))
    assert not any(map(is_secret_name, ["TOKENIZERS_PARALLELISM", "PATH", "LLVM_PASS"]))


@pytest.mark.slow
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


@pytest.mark.slow
@pytest.mark.parametrize("end", ["true", "false"])
def test_a_log_with_a_credential_stays_closed_and_has_stars(site, end):
    script(site, "app", f"env; touch $PREFIX/done; {end}")
    site.run("config", "add", "packages:all:permissions:write:group")
    setting = f"config:build_environment:set:HF_TOKEN:{SECRET}"
    site.run("-c", setting, "install", "app", status=int(end == "false"))
    assert "HF_TOKEN=***" in site.run("log", "app").stdout
    assert [mode(path) for path in site.root.glob("store/app/*/.hpcpkg/build.log")] == [0o600]
    assert open_copies(site.root) == []


@pytest.mark.slow
def test_an_unrelated_edit_leaves_the_mode_that_the_owner_chose(site):
    path = site.configure("mirrors", f"mirrors: {{a: 'https://ann:{SECRET}@127.0.0.1:1/'}}")
    path.chmod(0o640)
    site.run("mirror", "add", "b", site.folder)
    assert mode(path) == 0o640


def test_a_private_recipe_is_masked_and_has_no_open_copy(site):
    url = f"https://127.0.0.1:1/app.tar?private_token={SECRET}"
    site.recipe("app", f"has_code = True\nversion('1', url={url!r}, sha256='0' * 64)").chmod(0o600)
    shown = site.run("info", "--all", "app", umask=0o022).stdout
    assert "private_token=***" in shown
    assert SECRET not in shown
    assert open_copies(site.root) == []


@pytest.mark.slow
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


@pytest.mark.slow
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


@pytest.mark.slow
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


@pytest.mark.slow
def test_a_mirror_leaves_out_what_may_not_be_redistributed(site):
    site.recipe("app", "redistribute(source=False)", files={"a": ""})
    mirror = site.folder / "mirror"
    assert "--private" in site.run("mirror", "create", "-d", mirror, "app").stderr
    assert not list(mirror.rglob("*.tar.gz"))
    site.run("mirror", "create", "--private", "-d", mirror, "app", umask=0o022)
    assert [mode(path) for path in mirror.rglob("*.tar.gz")] == [0o640]


@pytest.mark.slow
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


@pytest.mark.parametrize("name", ["MYSQL_PWD", "DB_PASS", "NGC_KEY", "GH_AUTH", "AUTHTOKEN"])
def test_a_name_that_may_be_an_options_is_masked_if_its_value_is_no_switch_or_path(name):
    shown = [masked_value(name, value) for value in (SECRET, "ON", "/some/file")]
    assert (shown, is_secret_name(name)) == (["***", "ON", "/some/file"], False)


@pytest.mark.slow
def test_a_token_that_a_build_prints_is_masked(site):
    script(site, "app", 'echo "error: no entry with $HF_TOKEN"; false')
    site.run("config", "add", f"config:build_environment:set:HF_TOKEN:{SECRET}")
    printed = [site.run("install", "app", status=1).stderr, site.run("log", "app").stdout]
    assert all("no entry with ***" in text for text in printed)
    assert SECRET not in "".join(printed) + site.run("build-env", "app").stdout


@pytest.mark.slow
@pytest.mark.parametrize("everyone", [{}, {"permissions": {"write": "group"}}])
def test_an_externals_credential_reaches_builds_and_shells_and_no_open_file(site, everyone):
    require("ssh-keygen")
    toy(site, "dep")
    script(site, "app", f'test "${{#API_TOKEN}}" = {len(SECRET)}', 'depends_on("dep")')
    (prefix := site.folder / "site").mkdir()
    attributes = {"environment": {"set": {"API_TOKEN": SECRET}}}
    externals = [{"spec": "dep@1.0", "prefix": str(prefix), "extra_attributes": attributes}]
    settings = json.dumps({"packages": {"all": everyone, "dep": {"externals": externals}}})
    site.configure("packages", settings).chmod(0o600)
    folder = Folder(site, "specs: [app]")
    folder.run("install", umask=0o022)
    folder.run("buildcache", "push", site.folder / "cache", umask=0o022)
    assert site.run("run", "app", "--", "printenv", "API_TOKEN").stdout == f"{SECRET}\n"
    (module,) = site.root.glob("modules/lmod/app/*.lua")
    assert SECRET in module.read_text()
    assert open_copies(site.folder) == []
    assert SECRET not in site.run("find", "--json").stdout


@pytest.mark.slow
@pytest.mark.parametrize(
    ("setting", "body", "modes"),
    [
        ("read:world", "", {0o664}),
        ("read:user", "", {0o600}),
        ("read:group", "", {0o640}),
        ("read:world", "redistribute(binary=False)", {0o660}),
    ],
)
def test_a_push_follows_the_folder_as_far_as_the_package_allows(site, setting, body, modes):
    require("ssh-keygen")
    toy(site, "app", body)
    site.run("config", "add", f"packages:app:permissions:{setting}")
    site.run("install", "app")
    (cache := site.folder / "cache").mkdir()
    cache.chmod(0o2775)
    site.run("buildcache", "push", "--private", cache, "app", umask=0o077)
    assert {mode(path) for path in cache.glob("*/*/*")} == modes
    assert mode(cache / "binaries-v1/index.json") == 0o664


def test_a_file_that_is_written_again_keeps_its_mode_and_access_list(tmp_path):
    (path := tmp_path / "file").touch(0o600)
    subprocess.run([require("setfacl"), "-m", "user:12345:r", path], check=True)
    before = subprocess.check_output(["getfacl", "-pn", path])
    write_atomically(path, "new")
    assert subprocess.check_output(["getfacl", "-pn", path]) == before


@pytest.mark.slow
def test_what_a_closed_folder_hid_stays_closed(site):
    toy(site, "app")
    toy(site, "other")
    folder = Folder(site, "specs: [app]")
    folder.run("install", umask=0o022)
    folder.view.chmod(0o700)
    folder.run("install", "--add", "other", umask=0o022)
    assert mode(folder.view) == 0o700

    commands = site.prefix("app") / "bin"
    (commands / "licence").write_text(SECRET)
    commands.chmod(0o700)
    site.run("verify", "--repair", umask=0o022)
    assert (mode(commands), mode(commands / "licence")) == (0o755, 0o600)


@pytest.mark.slow
def test_a_working_tree_is_as_closed_as_its_archive(site):
    script(site, "app", "true", files={"word": SECRET})
    (site.folder / "sources/app-1.0.tar.gz").chmod(0o600)
    folder = Folder(site, "specs: [app]")
    folder.run("develop", "app", umask=0o022)
    assert mode(folder.path / "app") == 0o700


@pytest.mark.slow
@pytest.mark.parametrize("key", ["build_modules", "externals"])
def test_a_credential_that_a_closed_module_sets_reaches_builds_and_no_open_file(site, key):
    lmod = require("/usr/share/lmod/lmod/libexec/lmod")
    (module := site.folder / "site/dep/1.0").parent.mkdir(parents=True)
    module.write_text(f"#%Module\nsetenv API_TOKEN {SECRET}\n")
    module.chmod(0o600)
    site.environ.update(MODULEPATH=str(site.folder / "site"), LMOD_CMD=str(lmod))
    toy(site, "dep")
    script(site, "app", f'env; test "${{#API_TOKEN}}" = {len(SECRET)}', 'depends_on("dep")')
    if key == "externals":
        external = {"spec": "dep@1.0", "prefix": str(site.folder), "modules": ["dep/1.0"]}
        site.configure("packages", json.dumps({"packages": {"dep": {key: [external]}}}))
    else:
        site.configure("config", "config: {build_modules: [dep/1.0]}")
    site.run("install", "app", umask=0o022)
    assert open_copies(site.folder) == []
    assert SECRET not in site.run("log", "app").stdout
    assert (SECRET in site.run("run", "app", "--", "env").stdout) == (key == "externals")


@pytest.mark.slow
def test_any_attribute_of_an_external_may_be_a_credential(site):
    url = f"https://ann:{SECRET}@host/wheels"
    attributes = {"license_key": SECRET, "environment": {"prepend_path": {"LINKS": url}}}
    external = {"spec": "dep@1.0", "prefix": str(site.folder), "extra_attributes": attributes}
    settings = json.dumps({"packages": {"dep": {"externals": [external]}}})
    site.configure("packages", settings).chmod(0o600)
    toy(site, "dep")
    body = """
        depends_on("dep")
        def install(self, ctx):
            key = ctx.spec.find("dep").node.external.attributes["license_key"]
            ctx.write(ctx.prefix / "lengths", f"{len(key)} {len(ctx.env['LINKS'])}")
        """
    site.recipe("app", body)
    folder = Folder(site, "specs: [app]")
    folder.run("install", umask=0o022)
    assert (site.prefix("app") / "lengths").read_text() == f"{len(SECRET)} {len(url)}"
    assert open_copies(site.folder) == []
    assert "holds a credential" not in folder.run("doctor", status=None).stdout


@pytest.mark.slow
@pytest.mark.parametrize("closed", ["", "etc"])
def test_a_copied_view_closes_what_is_closed_in_a_prefix(site, closed):
    toy(site, "app", files={"etc/licence": "mine"})
    site.run("install", "app", umask=0o022)
    (site.prefix("app") / closed).chmod(0o700)
    folder = Folder(site, "{specs: [app], view: {default: {root: v, link_type: copy}}}")
    folder.run("install", umask=0o022)
    assert mode(folder.path / "v" / closed) == 0o700


@pytest.mark.slow
def test_an_error_does_not_repeat_a_credential(site):
    key = "config:build_environment:set:HF_TOKEN"
    toy(site, "app")
    failures = [site.run("-c", f"{key}:{SECRET}", "load", "--sh", "app", status=1)]
    failures.append(site.run("config", "add", f"{key}={SECRET}", status=None))
    for value in (f"{SECRET}: x", f"*{SECRET}", f"'{SECRET}"):
        site.configure("config", f"config:\n build_environment:\n  set:\n   HF_TOKEN: {value}")
        failures.append(site.run("find", status=1))
    assert [each.stderr for each in failures if SECRET in each.stderr] == []


@pytest.mark.slow
def test_a_compilers_message_is_no_credential(site):
    script(site, "app", "echo 'error: Token::getKind() has token=next_token()'; false")
    assert (
        "> error: Token::getKind() has token=next_token()"
        in site.run("install", "app", status=1).stderr
    )


@pytest.mark.slow
@pytest.mark.parametrize("through", ["recipe", "mirror"])
def test_a_password_in_a_url_reaches_no_log_or_receipt(site, tmp_path, through):
    sha256 = make_tarball(tmp_path / "app-1.tar.gz", {"README": ""})
    with serving() as server:
        private = server.url.replace("//", "//me:hunter2@")
        url = f"{private if through == 'recipe' else server.url}/app-1.tar.gz"
        path = "/app-1.tar.gz" if through == "recipe" else "/mirror/app-1.tar.gz"
        server.files[path] = (tmp_path / "app-1.tar.gz").read_bytes()
        site.recipe(
            "app", f"has_code = True\nversion('1', url={url!r}, sha256={sha256!r})", versions=()
        )
        options = ["-c", f"mirrors:site:{private}/mirror"] * (through == "mirror")
        result = site.run(*options, "install", "app", env={"HPCPKG_SOURCES": "mirror,upstream"})
    assert all("Authorization" in headers for at, headers in server.requests if at == path)
    kept = (file for folder in ("store", "modules") for file in (site.root / folder).rglob("*"))
    written = {file.name: file.read_bytes() for file in kept if file.is_file()}
    assert server.url.encode() in written["receipt.json"]
    assert [name for name, content in written.items() if b"hunter2" in content] == []
    assert "hunter2" not in result.stdout + result.stderr
