import os
import pwd
import subprocess
import sys
from pathlib import Path

import pytest

from hpcpkg.base.errors import UsageError
from hpcpkg.base.locations import shipped
from hpcpkg.config import ConfigError, load_config
from hpcpkg.config.layers import EntryLayer
from hpcpkg.config.values import Mirror, Settings
from hpcpkg.model.envops import EnvOp
from hpcpkg.model.source import Source
from support.config import read_entry
from support.reporting import WarningCollector

pytestmark = pytest.mark.first_run

USER = pwd.getpwuid(os.getuid()).pw_name


@pytest.fixture
def system(tmp_path, monkeypatch):
    folder = tmp_path / "etc"
    folder.mkdir()
    monkeypatch.setattr("hpcpkg.config.config.SYSTEM_FOLDER", folder)
    return folder


def config_of(site, *overrides, environ=(), **options):
    return load_config(site.root, overrides, dict(environ), **options)


def test_the_shipped_file_and_the_code_have_the_same_defaults(site, system):
    (site.root / "config/imported/no-debian/config.yaml").unlink()
    settings = config_of(site, environ={"TMPDIR": "/fast"}).settings
    first, second = settings.build_stage
    assert str(first).startswith(f"/fast/hpcpkg-{USER}-") and second == site.root / "stage"
    assert settings == Settings(site.root / "store", settings.build_stage, build=settings.build)
    assert config_of(site).modules.default.roots["lmod"] == site.root / "modules/lmod"


def test_two_roots_do_not_share_a_stage(tmp_path):
    first, second = (load_config(tmp_path / name, (), {}).settings for name in "ab")
    assert first.build_stage[0] != second.build_stage[0]


def test_later_layers_win(site, system):
    (system / "config.yaml").write_text("config: {build_jobs: 2, ccache: yes}")
    assert config_of(site).settings.build_jobs == 2
    site.configure("config", "config: {build_jobs: 3}")
    assert config_of(site).settings.build_jobs == 3
    environment = [EntryLayer(read_entry("{config: {build_jobs: 4}, specs: [zlib]}"))]
    assert config_of(site, environment=environment).settings.build_jobs == 4
    settings = config_of(site, "config:build_jobs:5", environment=environment).settings
    assert (settings.build_jobs, settings.build.ccache) == (5, True)


@pytest.mark.parametrize("written", ["[libsite.so*]", "libsite.so*"])
def test_a_later_list_goes_first(site, written):
    site.configure("config", f"config:\n  host_libraries: {written}")
    libraries = config_of(site).settings.build.host_libraries
    assert libraries[0] == "libsite.so*" and "libc.so*" in libraries


def test_a_double_colon_hides_earlier_layers(site):
    site.configure("config", "config:\n  build_stage:: [/a]")
    assert config_of(site).settings.build_stage == (Path("/a"),)
    assert config_of(site, "config:build_stage::/b").settings.build_stage == (Path("/b"),)
    site.configure("config", "config::\n  build_jobs: 1")
    assert config_of(site).settings.build_stage == (site.root / "stage",)
    site.configure("config", "config:\n  host_libraries:: []")
    assert config_of(site).settings.build.host_libraries == ()


def test_a_list_of_sources_can_leave_one_out(site):
    site.configure("config", "config: {sources: [cache, mirror]}")
    assert config_of(site).settings.sources == ("cache", "mirror")
    environ = {"HPCPKG_SOURCES": "index, cache"}
    assert config_of(site, environ=environ).settings.sources == ("index", "cache")
    with pytest.raises(ConfigError, match="HPCPKG_SOURCES") as caught:
        config_of(site, environ={"HPCPKG_SOURCES": "cache,miror"}).check("config")
    assert "mirror" in caught.value.hint


@pytest.mark.parametrize(
    ("written", "path"),
    [
        ("~/store", "/home/ann/store"),
        ("${WORK}/$user", f"/scratch/{USER}"),
        ("/a$$b", "/a$b"),
        ("../x", "ROOT/x"),
        ("{root: $root/y}", "ROOT/y"),
    ],
)
def test_paths(site, written, path):
    site.configure("config", f"config:\n  install_tree: {written}")
    config = config_of(site, environ={"HOME": "/home/ann", "WORK": "/scratch"})
    assert config.settings.install_tree == Path(path.replace("ROOT", str(site.root)))


def test_a_stage_whose_variable_is_not_set_is_skipped(site):
    site.configure("config", "config:\n  build_stage:: [$NODE_DISK/x, /b]")
    warnings = WarningCollector()
    assert config_of(site, reporter=warnings).settings.build_stage == (Path("/b"),)
    assert "$NODE_DISK is not set" in warnings.messages[0]


def test_structured_settings(site):
    site.configure(
        "config",
        f"""
        config:
          build_environment:
            set: {{LM_LICENSE_FILE: 27000@licences}}
            prepend_path: {{PATH: "/a:/b"}}
          equivalent_sources:
            zlib@1.3.1: {{url: "file:///srv/z.tgz", sha256: {"a" * 64}}}
        """,
    )
    settings = config_of(site).settings
    assert settings.build.environment == (
        EnvOp("set", "LM_LICENSE_FILE", "27000@licences"),
        EnvOp("prepend_path", "PATH", "/b"),
        EnvOp("prepend_path", "PATH", "/a"),
    )
    source = Source("url", "file:///srv/z.tgz", "a" * 64, filename="z.tgz")
    assert settings.equivalent_sources == {"zlib@1.3.1": (source,)}


def test_mirrors_and_upstreams(site):
    site.configure("mirrors", "mirrors:\n  a: /srv/m m\n  b: {url: 'https://u:p$x@h/', binary: no}")
    site.configure("upstreams", "upstreams:\n  site: {install_tree: /sw/store}")
    config = config_of(site, "mirrors:c:https://h:8080/x")
    assert config.mirrors == (
        Mirror("c", "https://h:8080/x"),
        Mirror("a", "file:///srv/m%20m"),
        Mirror("b", "https://u:p$x@h/", binary=False),
    )
    assert config.upstreams == {"site": Path("/sw/store")}


def test_repositories_in_both_forms(site, system):
    (system / "repos.yaml").write_text("repos:\n  lab: /old\n  far: {path: /far, last: true}\n")
    site.configure("repos", "repos:\n  lab: /new")
    repos = config_of(site, "repos:[/a, /new]").repos
    assert repos == (Path("/a"), Path("/new"), shipped("repo"), Path("/far"))
    site.configure("repos", "repos:: /only")
    assert config_of(site).repos == (Path("/only"),)


@pytest.mark.parametrize(
    ("section", "text", "line", "words"),
    [
        ("config", "config:\n  bild_jobs: 4", 2, "did you mean build_jobs"),
        ("config", "config:\n  build_jobs: many", 2, "whole number"),
        ("config", "config:\n  build_jobs:4", 1, "needs a space"),
        ("config", "config:\nbuild_jobs: 4", 2, "indent it under"),
        ("config", "packages: {}", 1, "move it to packages.yaml"),
        ("config", "config:\n  ccache: maybe", 2, "true or false"),
        ("config", "config:\n  connect_timeout: nan", 2, "seconds"),
        ("config", "config:\n  install_tree: $NOWHERE/x", 2, "$NOWHERE is not set"),
        ("modules", "modules:\n  enable:\n  - tcl\n  - lua", 4, "one of tcl, lmod"),
        ("mirrors", "mirrors:\n  a: {source: true}", 2, "'url' is missing"),
        ("repos", "repos:\n  a: {tag: v1}", 2, "needs the key"),
        ("machines", "machines:\n  a:\n    cuda_driver: 12.4", 3, "not CUDA's"),
        ("machines", "machines:\n  a:\n    cuda_arch: A100", 3, "compute capability"),
        ("machines", "machines:\n  local: {os: rhel9}", 2, "cannot name"),
    ],
)
def test_a_fault_names_file_line_and_cause(site, section, text, line, words):
    path = site.configure(section, text)
    with pytest.raises(ConfigError) as caught:
        config_of(site).check(section)
    assert caught.value.cause.startswith(f"{path}:{line}")
    assert words in caught.value.cause + caught.value.hint


@pytest.mark.parametrize("setting", ["confg:build_jobs:4", "config:build_jobs:", "config", ""])
def test_a_setting_that_makes_no_sense(site, setting):
    with pytest.raises(UsageError):
        config_of(site, setting)


def test_a_misnamed_file_is_named(site):
    site.configure("package", "packages: {}")
    warnings = WarningCollector()
    config_of(site, reporter=warnings)
    assert "is read as packages.yaml" in warnings.messages[0]


def test_files_that_are_no_configuration(site):
    os.mkfifo(site.root / "config/modules.yaml")
    site.configure("config", "#" * (3 << 20))
    for section, words in (("modules", "not a regular file"), ("config", "at most 2 MiB")):
        with pytest.raises(ConfigError, match=words):
            config_of(site).check(section)


def test_the_cache_sees_an_edit_that_keeps_size_and_time(site):
    path = site.configure("config", "config: {build_jobs: 1}")
    before = path.stat()
    assert config_of(site).settings.build_jobs == 1
    path.write_text("config: {build_jobs: 2}")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert config_of(site).settings.build_jobs == 2
    for cached in site.root.glob("cache/*/config/*"):
        cached.write_text("[")
    assert config_of(site).settings.build_jobs == 2


def test_a_root_whose_cache_cannot_be_written(site):
    site.configure("config", "config: {build_jobs: 7}")
    (site.root / "cache").write_text("in the way")
    assert config_of(site).settings.build_jobs == 7


def test_warm_settings_need_neither_yaml_nor_the_policy(site):
    site.configure("config", "config: {build_jobs: 7}")
    code = (
        "import sys; from hpcpkg.workspace import Workspace as W; c = W().config;"
        "c.settings, c.modules; print(*sys.modules)"
    )
    for _ in range(2):
        modules = subprocess.check_output([sys.executable, "-c", code], env=site.environ, text=True)
    assert not {"yaml", "hpcpkg.model.policy", "subprocess"} & set(modules.split())
