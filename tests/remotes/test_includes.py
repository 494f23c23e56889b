"""Includes by URL and by git, in manifests and in a folder's include.yaml."""

import subprocess
import sys

import pytest

from hpcpkg.config import ConfigError
from support.environments import Folder
from support.forked import run_forked
from support.git import commit
from support.remotes import ONLINE, serve_file, serve_git
from support.reporting import WarningCollector
from support.servers import refusing

pytestmark = [pytest.mark.slow, pytest.mark.first_run]


@pytest.fixture
def online(site):
    site.environ["HPCPKG_SOURCES"] = ONLINE
    return site


def jobs(holder, **options):
    return holder.workspace(**options).config.settings.build_jobs


def test_a_file_is_downloaded_once_and_outlives_the_caches(online, server):
    item = serve_file(server, "config.yaml", "config: {build_jobs: 7}\nspecs: [zlib]")
    folder = Folder(online, f"include: [{item}]\nspecs: [zstd]")
    assert (jobs(folder), folder.roots()) == (7, ["zlib", "zstd"])
    run_forked(online, "-e", folder.path, "clean", "--all")
    server.requests.clear()
    assert jobs(folder) == 7 and not server.requests
    script = "import sys, hpcpkg.workspace as w; w.Workspace().config.settings; print(*sys.modules)"
    environ = {**online.environ, "HPCPKG_ENV": str(folder.path)}
    imported = subprocess.check_output([sys.executable, "-c", script], env=environ, text=True)
    assert {"hpcpkg.fetch", "subprocess", "yaml"}.isdisjoint(imported.split())


@pytest.mark.parametrize("place", ["variable", "manifest", "local include"])
def test_no_server_is_asked_without_upstream(site, server, tmp_path, place):
    commit(tmp_path / "site", {"config.yaml": "config: {build_jobs: 7}"})
    items = [
        serve_file(server, "a.yaml", "{}"),
        f"{{git: '{serve_git(server, tmp_path / 'site')}'}}",
    ]
    setting = "config: {sources: [cache]}"
    if place != "variable":
        del site.environ["HPCPKG_SOURCES"]
    (tmp_path / "own.yaml").write_text(setting if place == "local include" else "")
    for item in items:
        keys = f"include: [../own.yaml, {item}]\n{setting if place == 'manifest' else ''}"
        with pytest.raises(ConfigError, match=r"hpcpkg.yaml:2.*cannot get") as caught:
            jobs(Folder(site, keys))
        assert "upstream" in " ".join([caught.value.cause, *caught.value.details])
    assert not server.requests


def test_a_changed_file_is_refused_even_if_it_is_optional(online, server):
    item = serve_file(server, "a.yaml", "config: {build_jobs: 7}")[:-1] + ", optional: true}"
    server.files["/a.yaml"] = b"config: {build_jobs: 8}"
    with pytest.raises(ConfigError, match="cannot get") as caught:
        jobs(Folder(online, f"include: [{item}]"))
    assert "wrong checksum" in caught.value.details[0]


def test_what_is_optional_or_does_not_apply_is_left_out_and_not_asked_again(online, server):
    missing = serve_file(server, "a.yaml", "config: {build_jobs: 7}")[:-1] + ", optional: true}"
    content = server.files.pop("/a.yaml")
    unused = f"{{git: '{server.url}/other.git', when: 'os == \"none\"'}}"
    online.configure("include", f"include: [{missing}, {unused}]")
    warnings = WarningCollector()
    assert jobs(online, reporter=warnings) == jobs(online, reporter=warnings) != 7
    assert [path for path, _ in server.requests] == ["/a.yaml"]
    assert ["is left out" in each for each in warnings.messages] == [True, True]
    server.files["/a.yaml"] = content
    run_forked(online, "repo", "update")
    assert jobs(online) == 7


def test_a_repositorys_files_and_folders_rank_in_their_order(site, tmp_path):
    files = {
        "a.yaml": "config: {build_jobs: 1}",
        "b/config.yaml": "config: {build_jobs: 2, rollback_states: 2}",
        "b/include.yaml": "include: [../c.yaml]",
        "c.yaml": "config: {rollback_states: 3, connect_timeout: 3}",
    }
    commit(tmp_path / "site", files)
    include = f"include: [{{git: {tmp_path}/site, branch: main, paths: [a.yaml, b]}}]"
    folder = Folder(site, include)
    for holder in (folder, site):
        settings = holder.workspace().config.settings
        assert (settings.build_jobs, settings.rollback_states, settings.connect_timeout) == (
            1,
            2,
            3,
        )
        site.configure("include", include)
    run_forked(site, "config", "add", "config:build_jobs:9")
    assert jobs(site) == 9 and "9" in (site.root / "config/config.yaml").read_text()
    folder.write(include.replace("a.yaml", "d.yaml"))
    with pytest.raises(ConfigError, match=r"hpcpkg.yaml:2.*has no d.yaml"):
        jobs(folder)


def test_a_folders_includes_have_conditions_and_a_variable_may_replace_a_path(site, tmp_path):
    for number in (1, 2, 3):
        (tmp_path / f"{number}.yaml").write_text(f"config: {{build_jobs: {number}}}")
    site.configure(
        "include",
        f"""include:
        - {{path: $NOT_SET/x, optional: true}}
        - {{path: {tmp_path}/1.yaml, when: +cuda}}
        - {{path: 'file://{tmp_path}/2.yaml', name: site, path_override_env_var: OTHER}}
        """,
    )
    assert jobs(site, overrides=["config:machine:example-a100"]) == 1
    site.configure("machines", "machines: {cpu: {target: x86_64}}")
    assert jobs(site, overrides=["config:machine:cpu"]) == 2
    site.environ["OTHER"] = str(tmp_path / "3.yaml")
    assert jobs(site, overrides=["config:machine:cpu"]) == 3


def test_an_included_repository_may_define_the_machine_that_conditions_test(site, tmp_path):
    commit(tmp_path / "site", {"m.yaml": "machines: {big: {target: x86_64, cuda_arch: [80]}}"})
    (tmp_path / "gpu.yaml").write_text("config: {build_jobs: 5}")
    include = "include: [{git: ../site}, {path: ../gpu.yaml, when: +cuda}]"
    assert jobs(Folder(site, f"{include}\nconfig: {{machine: big}}")) == 5


def test_two_colons_hide_the_users_settings_but_not_their_recipes(site):
    site.configure("packages", "packages: {zlib: {require: '@1'}}")
    site.configure("mirrors", "mirrors: {own: /m}")
    config = Folder(site, "include:: []\nconcretizer: {unify: false}").workspace().config
    assert not config.packages.of("zlib").requirements and not config.mirrors
    assert site.repo in config.repos and config.packages.default_providers


def test_a_name_that_would_replace_a_layer_in_spack_is_warned_of(site):
    folder = Folder(site, "include: [{path: none, name: user, optional: true}]")
    jobs(folder, reporter=(warnings := WarningCollector()))
    assert "does not replace the user's settings" in warnings.messages[0]


def test_includes_that_loop_are_refused(online, tmp_path):
    commit(tmp_path / "a", {"a.yaml": f"include: [{{git: {tmp_path}/b}}]"})
    commit(tmp_path / "b", {"b.yaml": f"include: [{{git: {tmp_path}/a}}]"})
    with pytest.raises(ConfigError, match=r"b.yaml:1.*a.yaml includes itself"):
        jobs(Folder(online, "include: [{git: ../a}]"))
    online.configure("include", "include: [.]")
    with pytest.raises(ConfigError, match=r"include.yaml:1.*includes itself"):
        jobs(online)


def test_a_server_that_is_down_is_named_without_the_password(online):
    with refusing() as url:
        secret = url.replace("://", "://ann:hunter22@") + "/a.yaml?private_token=hunter33"
        folder = Folder(online, f"include: [{{path: '{secret}', sha256: {'a' * 64}}}]")
        said = run_forked(online, "-e", folder.path, "find", status=1).stderr
    assert "cannot connect" in said and "hunter" not in said


@pytest.mark.parametrize("faulty", ["config: {build_jobs: [", "config: {build_jobs: many}"])
def test_an_update_to_faulty_settings_leaves_the_earlier_in_use(site, tmp_path, faulty):
    first = commit(tmp_path / "site", {"config.yaml": "config: {build_jobs: 7}"})
    site.configure("include", f"include: [{{git: {tmp_path}/site}}]")
    assert jobs(site) == 7
    commit(tmp_path / "site", {"config.yaml": faulty})
    assert "config.yaml:1" in run_forked(site, "repo", "update", status=1).stderr
    assert jobs(site) == 7
    last = commit(tmp_path / "site", {"config.yaml": "config: {build_jobs: 8}"})
    assert f"moved from {first[:7]} to {last[:7]}" in run_forked(site, "repo", "update").stderr
    assert jobs(site) == 8


@pytest.mark.parametrize("in_manifest", [False, True])
def test_settings_that_were_faulty_at_first_use_can_be_updated(site, tmp_path, in_manifest):
    commit(tmp_path / "site", {"config.yaml": "config: {build_jobs: many}"})
    include = f"include: [{{git: {tmp_path}/site}}]"
    holder = Folder(site, include) if in_manifest else site
    site.configure("include", "include: []" if in_manifest else include)
    with pytest.raises(ConfigError, match=r"config.yaml:1"):
        jobs(holder)
    commit(tmp_path / "site", {"config.yaml": "config: {build_jobs: 8}"})
    run_forked(site, *(["-e", holder.path] if in_manifest else []), "repo", "update")
    assert jobs(holder) == 8


def test_a_variable_may_hold_a_url_or_its_password(online, server, tmp_path):
    commit(tmp_path / "site", {"config.yaml": "config: {rollback_states: 2}"})
    url = serve_git(server, tmp_path / "site")
    item = serve_file(server, "config.yaml", "config: {build_jobs: 7}")
    online.environ.update(WHOLE=url.replace("://", "://u:sesame1@"), WORD="sesame2")
    item = item.replace("://", "://u:a$b${WORD}@")
    folder = Folder(online, f"include: [{{git: $WHOLE}}, {item}]")
    workspace = folder.workspace()
    assert (jobs(folder), workspace.config.settings.rollback_states) == (7, 2)
    assert any("u:a$bsesame2@" in each.url for each in workspace.named_remotes())
    folder.run("concretize")
    assert url in folder.lockfile.read_text() and "sesame" not in folder.lockfile.read_text()
