"""Spack's sections, keys and path variables, in the forms that sites write them."""

import time
from pathlib import Path

import pytest

from hpcpkg.config import ConfigError
from hpcpkg.config.entry import Entry
from hpcpkg.config.toolchains import expand_toolchains
from hpcpkg.model.origin import Origin
from hpcpkg.model.parser import parse_spec
from support.reporting import WarningCollector

TOOLCHAINS = """\
    toolchains:
      Mixed-1.0:
      - spec: cflags="-O2 -g"
      - {spec: "%c=clang@18", when: "%c"}
      - {spec: "%fortran=gcc", when: "%fortran"}
      plain: "%c,cxx=gcc"
    """
MIXED = "cflags='-O2 -g' %[when=%c] c=llvm@18 %[when=%fortran] fortran=gcc"


def config_of(site, **sections):
    for name, text in sections.items():
        site.configure(name, text)
    return site.workspace().config


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("app %mixed-1.0", f"app {MIXED}"),
        ("app %%mixed-1.0 +mpi ^lib %plain", f"app+mpi {MIXED} ^lib %c,cxx=gcc"),
        ("app cflags=-Wall %mixed-1.0", "app " + MIXED.replace("'-O2", "'-Wall -O2")),
        ("app %plain@1 ^plain", "app %plain@1 ^plain"),
    ],
)
def test_a_toolchain_stands_for_its_constraints(site, written, meant):
    toolchains = config_of(site, toolchains=TOOLCHAINS).toolchains
    expanded = expand_toolchains(parse_spec(written), toolchains)
    assert expanded == parse_spec(meant) == parse_spec(str(expanded))


def test_a_toolchain_in_two_layers_has_its_flags_once(site):
    site.configure("imported/other/toolchains", TOOLCHAINS)
    assert config_of(site, toolchains=TOOLCHAINS).toolchains["mixed-1.0"] == parse_spec(MIXED)


@pytest.mark.parametrize(
    ("section", "line", "cause"),
    [
        ("toolchains", "t: [{spec: gcc}]", "without a name"),
        ("toolchains", "t: [{spec: ^mpich}]", "only direct dependencies"),
        ("toolchains", "t: [{spec: +cuda, when: '@2'}]", "applies only to dependencies"),
        ("toolchains", "t: [{spec: '%c=gcc@12'}, {spec: '%c=gcc@13'}]", "cannot both hold"),
        ("toolchains", "t: [{when: '%c'}]", "'spec' is missing"),
        ("toolchains", "a b: '%gcc'", "cannot name a toolchain"),
        ("compilers", "- compiler: {spec: gcc, paths: {cc: /bin/cc}}", "needs one version"),
        ("compilers", "- compiler: {spec: gcc@9, paths: {cc: null}}", "no command"),
        ("compilers", "- compiler: {spec: gcc@9, path: {cc: /bin/cc}}", "unknown key 'path'"),
        ("compilers", "- {spec: gcc@9}", "unknown key 'spec'"),
        ("concretizer", "splice: {automatic: true}", "does not splice"),
        ("concretizer", "splice: {explicit: [{target: mpi}]}", "does not splice"),
        ("concretizer", "externals: {completion: architecture_only}", "default variants"),
        ("concretizer", "reuse: {from: [{type: environment}]}", "'path' is missing"),
        ("concretizer", "reuse: {from: [{type: local, path: x}]}", "unknown key 'path'"),
        ("config", "dirty: true", "clean environment"),
        ("config", "install_tree: {projections: {all: '../{name}'}}", "inside the install tree"),
        ("config", "install_tree: {projections: {all: '/{name}'}}", "inside the install tree"),
        ("config", "install_tree: {projections: {all: '.hpcpkg/{hash}'}}", "inside the install"),
        ("config", "install_tree: {projections: {all: '{name}:{hash}'}}", "inside the install"),
        ("config", "install_tree: {projections: {all: '{nmae}'}}", "not a known token"),
        ("config", "install_tree: {projections: {all: '{prefix}'}}", "its own path"),
        ("config", "install_tree: {projections: {all: {name}}}", "expected a template"),
        ("config", "install_hash_length: 0", "from 1 to"),
    ],
)
def test_what_cannot_be_followed_is_refused_with_its_line(site, section, line, cause):
    path = site.configure(section, f"{section}:\n  {line}\n")
    with pytest.raises(ConfigError, match=cause) as raised:
        site.workspace().config.check(section)
    assert raised.value.origin[:2] == (str(path), 2)


def test_old_compilers_become_externals_after_those_of_packages_yaml(site):
    compilers = """\
        compilers:
        - compiler:
            spec: clang@=15.0.7
            paths: {cc: /opt/l/bin/clang, cxx: /opt/l/bin/clang++, fc: /usr/bin/gfortran}
            environment: []
        - compiler:
            spec: intel@2021.6.0
            paths: {cc: cc, cxx: CC, f77: f77, fc: ftn}
            modules: [PrgEnv-intel]
            flags: {fflags: -heap-arrays}
            environment: {set: {LICENCE: $root/licence}}
            extra_rpaths: [/opt/a]
            implicit_rpaths: [/opt/b]
        """
    packages = "packages: {llvm: {externals: [{spec: llvm@18, prefix: /usr}], buildable: false}}"
    site.configure("linux/compilers", compilers)
    policy = config_of(site, packages=packages).packages
    new, old = policy.of("llvm").externals
    assert (str(new.spec), str(old.spec)) == ("llvm@18", "llvm@=15.0.7")
    assert policy.of("llvm").buildable is False
    assert old.external.prefix == "/opt/l"
    assert old.external.attributes["compilers"].keys() == {"c", "cxx"}
    (intel,) = policy.of("intel-oneapi-compilers-classic").externals
    assert intel.external.modules == ("PrgEnv-intel",)
    assert intel.external.attributes == {
        "compilers": {"c": "cc", "cxx": "CC", "fortran": "ftn"},
        "flags": {"fflags": "-heap-arrays"},
        "environment": {"set": {"LICENCE": f"{site.root}/licence"}},
        "extra_rpaths": ["/opt/a", "/opt/b"],
    }


def test_spacks_path_variables(site):
    site.environ.update(OS="mine")
    workspace = site.workspace()
    platform = workspace.local_host.platform
    for text, value in {
        "$architecture ${arch} $ARCHITECTURE": f"{platform} {platform} {platform}",
        "$platform-$operating_system-$target": str(platform),
        "$os $OS": f"{platform.os} mine",
        "$user_cache_path/stage": f"{site.root}/stage",
        "$spack_short_version": "1.2",
    }.items():
        assert workspace.config.context.expand(Entry(text)) == value
    family, date = workspace.config.context.expand(Entry("$target_family $date")).split()
    assert family in ("x86_64", "aarch64", "ppc64le")
    assert time.strptime(date, "%Y-%m-%d").tm_year > 2024


def test_spack_leads_into_spacks_tree_only_where_nothing_is_written(site):
    site.environ.update(SPACK_ROOT="/sw/spack")
    config = config_of(
        site,
        config="config: {install_tree: {root: $spack/opt/spack}, build_stage: $SPACK/var/stage}",
        modules="modules: {default: {roots: {tcl: $spack/../modules}}}",
        mirrors="mirrors: {near: $spack/mirror}",
    )
    assert config.settings.install_tree == site.root / "spack/opt/spack"
    assert config.settings.build_stage[0] == site.root / "spack/var/stage"
    assert config.mirrors[0].url == "file:///sw/spack/mirror"
    for key, place in (("modules:roots:tcl", site.root / "spack"), ("repos", Path("/sw/spack"))):
        assert config.context.path(Entry("$spack", Origin(key=key))) == place


def test_another_node_reads_the_paths_of_this_one(site):
    here = site.workspace().config.context
    there = here._replace(platform=None, variables=here.variables_for_other_nodes())
    assert there.expand(Entry("$os/$target")) == here.expand(Entry("$os/$target"))


def test_the_forms_of_a_mirror(site):
    text = """\
        mirrors:
          both: {fetch: "https://example.org/m", push: {url: /srv/m, access_pair: [a, b]}}
          one: {url: /srv/one, fetch: {profile: p}, signed: false, binary: false}
        """
    both, one = config_of(site, mirrors=text).mirrors
    assert (both.url, both.push_url) == ("https://example.org/m", "file:///srv/m")
    assert (one.url, one.push_url, one.binary) == ("file:///srv/one", "", False)


def test_keys_of_older_releases_and_files_of_other_sections(site):
    site.configure("bootstrap", "bootstrap: {enable: false}")
    site.configure("config", "config: {locks: false, module_roots: {tcl: /m}, concretizer: clingo}")
    workspace = site.workspace(reporter=WarningCollector())
    assert workspace.config.settings.locks == "mkdir"
    assert workspace.config.section("modules").plain()["roots"]["tcl"] == "/m"
    workspace.reporter.warn_of_ignored_keys()
    (message,) = workspace.reporter.messages
    assert "bootstrap (1)" in message and "concretizer (1)" in message


def test_replacing_all_of_config_keeps_the_hosts_libraries(site):
    settings = config_of(site, config="config:: {build_jobs: 2}").settings
    assert "libc.so*" in settings.build.host_libraries
