import pytest

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.config import ConfigError
from hpcpkg.environments.views import read_views
from support.environments import Folder
from support.reporting import WarningCollector

pytestmark = pytest.mark.first_run

MACHINES = """
machines:
  gpu: {target: zen3, glibc: '2.28', cuda_arch: [80]}
  cpu: {target: haswell, glibc: '2.28'}
"""


@pytest.fixture(autouse=True)
def machine_profiles(site):
    site.configure("machines", MACHINES)


def on(machine):
    return {"overrides": [f"config:machine:{machine}"]}


def test_matrices_definitions_and_exclusions(site):
    folder = Folder(
        site,
        """
        definitions:
        - mpis: [openmpi@4, mpich]
        - compilers: [gcc@12]
        - apps: [hdf5+hl]
        - apps: fftw ^zlib
        specs:
        - zlib
        - matrix:
          - [$apps]
          - [$^mpis]
          - [$%compilers]
          exclude: [fftw ^mpich]
        - matrix: [[hwloc], [~cuda, +cuda cuda_arch=80]]
        - ZLIB
        """,
    )
    assert folder.roots() == [
        "zlib",
        "hdf5+hl %gcc@12 ^openmpi@4",
        "hdf5+hl %gcc@12 ^mpich",
        "fftw %gcc@12 ^zlib ^openmpi@4",
        "hwloc~cuda",
        "hwloc+cuda cuda_arch=80",
    ]


@pytest.mark.parametrize(
    ("when", "machines"),
    [
        ("+cuda", ["gpu"]),
        ("~cuda", ["cpu"]),
        ("cuda_arch=80", ["gpu"]),
        ("+rocm", []),
        ("amdgpu_target=gfx90a", []),
        ("cuda_arch=70", []),
        ("machine=cpu,other", ["cpu"]),
        ("target=zen2:", ["gpu"]),
        ('arch.satisfies("target=x86_64_v3:")', ["gpu", "cpu"]),
        ('platform == "linux" and not target.startswith("zen")', ["cpu"]),
        ('"80" in cuda_arch or env.get("NO_SUCH_VARIABLE")', ["gpu"]),
        ('re.match("has", target) and "HPCPKG_ROOT" in env', ["cpu"]),
        ("false", []),
    ],
)
def test_conditions_are_about_the_chosen_machine(site, when, machines):
    folder = Folder(site, f"specs:\n- specs: [zlib]\n  when: '{when}'")
    assert [name for name in ("gpu", "cpu") if folder.roots(**on(name))] == machines


def test_includes_are_layers_below_the_manifest(site):
    folder = Folder(
        site,
        """
        include: [first.yaml, scope, {path: gpu.yaml, when: +cuda}, {path: no, optional: true}]
        config: {build_jobs: 5, install_tree: $env/opt}
        specs: [$shared]
        """,
    )
    (folder.path / "scope").mkdir()
    (folder.path / "scope/config.yaml").write_text("config: {connect_timeout: 1, ccache: true}")
    (folder.path / "first.yaml").write_text(
        "config: {build_jobs: 1, connect_timeout: 2}\ndefinitions: [shared: [zlib]]"
    )
    (folder.path / "gpu.yaml").write_text("hpcpkg: {specs: [nccl]}")
    settings = folder.workspace().config.settings
    assert (settings.build_jobs, settings.connect_timeout, settings.build.ccache) == (5, 2, True)
    assert settings.install_tree == folder.path / "opt"
    assert folder.workspace(overrides=["config:build_jobs:6"]).config.settings.build_jobs == 6
    assert (folder.roots(**on("cpu")), folder.roots(**on("gpu"))) == (["zlib"], ["nccl", "zlib"])


def test_a_list_that_is_a_whole_choice_replaces_the_sites(site):
    del site.environ["HPCPKG_SOURCES"]
    folder = Folder(site, "config: {sources: [mirror]}")
    assert folder.workspace().config.settings.sources == ("mirror",)


def test_an_empty_file_is_not_taken_for_an_empty_environment(site):
    folder = Folder(site)
    folder.manifest.write_text("")
    with pytest.raises(ConfigError, match="the file is empty"):
        folder.roots()


def test_a_spack_manifest_is_read_and_what_has_no_effect_is_named(site):
    folder = Folder(site)
    folder.manifest.unlink()
    (folder.path / "spack.yaml").write_text(
        "spack:\n  specs: [zlib]\n  view: false\n  cdash: {build-group: x}\n"
        "  concretizer: {unify: when_possible, static_analysis: true}\n"
        "  modules: {default: {enable: [tcl]}}\n"
    )
    warnings = WarningCollector()
    workspace = folder.workspace(reporter=warnings)
    assert workspace.config.concretizer.unify == "when_possible"
    assert read_views(workspace.environment) == {}
    warnings.warn_of_ignored_keys()
    (message,) = warnings.messages
    assert "spack.yaml, cdash (4), static_analysis (5)" in message


@pytest.mark.parametrize(
    ("keys", "line", "words"),
    [
        ("spec: [zlib]", 2, "unknown key 'spec'"),
        ("specs:\n- zlib\n- zlib@@1", 4, "@"),
        ("specs:\n- zlib@1.2:", 3, "YAML takes 'zlib@1.2:' for a key"),
        ("specs:\n- +cuda", 3, "names no package"),
        ("specs: [$nothing]", 2, "no list is named"),
        ("specs:\n- matrix: [[zlib], [hwloc]]", 3, "cannot both hold"),
        ("specs:\n- matrix: [[zlib+a], [~a]]", 3, "cannot both hold"),
        ("specs:\n- matrix: [" + "[+a, +b, +c, +d], " * 20 + "]", 3, "over 20,000 specs"),
        ("specs:\n- {group: a, needs: b}\n- {group: b, needs: a}", 3, "can never be solved"),
        ("specs:\n- {group: a}\n- {group: a}", 4, "already"),
        ("specs:\n- {when: target=zenn3}", 3, "not a known CPU target"),
        ("specs:\n- {when: +sycl}", 3, "a machine has no 'sycl'"),
        ('specs:\n- {when: \'open("x", "w")\'}', 3, "cannot contain 'open'"),
        ("specs:\n- {when: env.__class__}", 3, "cannot contain"),
        ("specs:\n- {when: os ==}", 3, "cannot decide"),
        ("definitions: [zlib]", 2, "expected a mapping"),
        ("include: [hpcpkg.yaml]", 2, "includes itself"),
        ("include: [absent.yaml]", 2, "there is no"),
        ("include: ['http://example.org/a.yaml']", 2, "can be changed on the way"),
        ("include: ['s3://bucket/a.yaml']", 2, "only https, http, ftp and file"),
        ("include: [{path: 'https://example.org/a', sha256: 12}]", 2, "64 hexadecimal digits"),
        ("include: [{git: a, path: b}]", 2, "unknown key 'path'"),
        ("include: [{git: a/b, when: 'false'}, {git: c/d}]", 2, "cannot get c/d"),
        ("view: {a: {root: v, projections: {all: '../{name}'}}}", 2, "is not a projection"),
        ("view: {a: v, b: v}", 2, "the same root"),
    ],
)
def test_a_fault_is_told_with_its_line(site, keys, line, words):
    folder = Folder(site, keys)
    with pytest.raises(ConfigError) as caught:
        folder.roots(**on("cpu"))
        read_views(folder.workspace().environment)
    assert (caught.value.origin.file, caught.value.origin.line) == (str(folder.manifest), line)
    assert words in "\n".join([caught.value.cause, *caught.value.details])


def test_a_manifest_as_people_write_it(fresh_site):
    folder = Folder(fresh_site)
    text = "\ufeffhpcpkg:\r\n\tspecs: hwloc@2.10\u00a0\u2013cuda\u00a0^zlib\r\n"
    folder.manifest.write_bytes(text.encode())
    assert folder.roots() == ["hwloc@2.10~cuda ^zlib"]
    folder.manifest.write_text("hpcpkg:\n  specs: [a]\n  specs: [b]\n")
    with pytest.raises(HpcpkgError, match=r"hpcpkg.yaml:3: .* the first is on line 2"):
        folder.roots()
