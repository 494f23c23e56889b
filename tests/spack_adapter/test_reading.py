"""Reading recipes in Spack's format."""

import pytest

from hpcpkg.model.parser import parse_spec
from hpcpkg.recipe import reader
from hpcpkg.recipe.repository import Repository
from hpcpkg_spack.format import SpackFormat, UnsupportedRepository
from hpcpkg_spack.urls import substitute_version_in_url
from support.spack_recipes import SpackRepo

SHA = "ab" * 32


@pytest.fixture
def repo(tmp_path):
    return SpackRepo(tmp_path)


def texts(specs):
    return [str(spec) for spec in specs]


@pytest.mark.slow
def test_a_repository_is_found_from_its_folder_and_from_the_checkout(repo, tmp_path):
    for name in ("py-thing", "7up", "pass"):
        repo.recipe(name, "pass")
    location = SpackFormat().locate(repo.top)
    assert location == SpackFormat().locate(repo.root)
    assert sorted(dict(SpackFormat().recipe_files(location))) == ["7up", "pass", "py-thing"]
    assert [repo.read(name).namespace for name in ("7up", "pass")] == ["toy", "toy"]
    assert SpackFormat().locate(tmp_path) is None
    assert list(repo.top.rglob("__pycache__")) == []


def test_another_major_version_of_the_api_is_refused(repo):
    repo.write("repo.yaml", "repo: {namespace: toy, api: v3.0}")
    with pytest.raises(UnsupportedRepository, match=r"v3\.0"):
        SpackFormat().locate(repo.root)


@pytest.mark.parametrize(
    "pattern",
    [
        "tool-{}.tar.gz",
        "hdf5/{0}/hdf5-{0}.tar.bz2",
        "tool/archive/v{}.tar.gz",
        "tool_{}.orig.tar.xz",
        "tool-{}-src.tgz",
        "tool-{}-py3-none-any.whl",
        "x11-tool-{}-linux-x86_64.zip",
        "tool-{}.tar.gz/download",
        "tool/{}/source.tar.gz",
        "get?file=tool-{}.tar.gz",
    ],
)
def test_a_url_is_made_from_another_version_s(pattern):
    url = f"https://a1.example.org/{pattern}"
    assert substitute_version_in_url(url.format("1.2.3"), "10.4") == url.format("10.4")


def test_sources(repo):
    body = f"""
        urls = ["https://a.example/t-1.2.tgz", "https://b.example/1.2/t-1.2.tgz"]
        git = "https://a.example/t.git"
        version("main", branch="main", submodules=True)
        version("3", tag="v3", commit="{"c" * 40}")
        version("2.0", sha256="{SHA}", preferred=True)
        with default_args(deprecated=True):
            version("1.0", "{"d" * 32}", url="https://c.example/packages/py3/t/t-x/t_x-1.0-any.whl")
        version("0.1", svn="https://a.example/t", revision=7)
    """
    repo.recipe("t", body)
    main, tagged, release, old, oldest = repo.read("t").versions
    assert main.sources[0][:3] == ("git", "https://a.example/t.git", "")
    assert main.sources[0].submodules is True
    assert (tagged.sources[0].digest, tagged.sources[0].ref) == ("c" * 40, "v3")
    assert release.preferred
    assert release.sources[0].location == "https://a.example/t-2.0.tgz"
    assert release.sources[0].alternates == ("https://b.example/2.0/t-2.0.tgz",)
    assert old.deprecated
    index = old.sources[1]
    assert (index.kind, index.location, index.ref) == ("pypi", "t-x", "1.0")
    assert (index.algorithm, index.expand) == ("md5", False)
    assert oldest.sources[0].kind == "svn"


def test_url_for_version_sees_the_version_s_properties(repo):
    body = f"""
        version("4.1.5", sha256="{SHA}")

        def url_for_version(self, version):
            era = "new" if self.spec.satisfies("@4:") and version >= Version("4") else "old"
            return f"https://a.example/{{era}}/{{version.up_to(2).dashed}}/{{version[2]}}.zip"
    """
    repo.recipe("t", body)
    assert repo.read("t").versions[0].sources[0].location == "https://a.example/new/4-1/5.zip"


def test_variants(repo):
    body = """
        build_system(conditional("script", when="@2:"), "generic")
        variant("nets", values=auto_or_any_combination_of("ib", conditional("cxi", when="@2:")))
        _standards = (conditional("17", "20", when="@2:"),)
        variant("std", default="17", values=_standards)
        for _each in _standards[0]:
            depends_on(f"lib std={_each.value}", when=f"{_each.when} std={_each.value}")
    """
    repo.recipe("t", body, base="ScriptPackage, Package")
    info = repo.read("t")
    system, nets, std = info.variants[-3:]
    assert (system.name, system.default) == ("build_system", "script")
    assert [(each.value, texts(each.when)) for each in system.values] == [
        ("script", ["@2:"]),
        ("generic", []),
    ]
    assert (nets.default, nets.groups) == (("auto",), (("none",), ("auto",), ("ib", "cxi")))
    assert [each.value for each in std.values] == ["17", "20"]
    assert texts(info.dependencies[1].when) == ["@2: std=20"]


def test_the_nodes_that_spack_injects_become_facts_of_the_platform(repo):
    body = """
        depends_on("gcc-runtime", type="link")
        depends_on("libc")
        depends_on("glibc@2.34:", when="@2")
        depends_on("shim", when="^glibc@:2.17")
        conflicts("glibc@2.42:")
        conflicts("other@1")
        conflicts("%clang@:9")
    """
    repo.recipe("t", body)
    info = repo.read("t")
    assert [(d.spec.name, texts(d.when)) for d in info.dependencies] == [
        ("shim", ["host_glibc=:2.17"])
    ]
    assert texts(info.requirements[0].specs) == ["host_glibc=2.34:"]
    assert texts(c.spec for c in info.conflicts) == ["host_glibc=2.42:", "^other@1", "%llvm@:9"]


@pytest.mark.parametrize(
    ("method", "is_buildable"),
    [
        ("def install(self, spec, prefix):\n    text = 'no'\n    raise InstallError(text)", False),
        ("@property\ndef fetcher(self):\n    raise InstallError('the host has it')", False),
        ("def install(self, spec, prefix):\n    if spec: raise InstallError('no')", True),
        ("def install(self, spec, prefix):\n    if spec: return\n    raise InstallError('')", True),
    ],
)
def test_a_recipe_that_always_refuses_to_install_needs_an_external(repo, method, is_buildable):
    repo.recipe("t", method)
    assert repo.read("t").buildable is is_buildable


def test_an_extension_of_python_gets_the_virtual_environment(repo):
    repo.recipe("python-venv", 'extends("python")')
    repo.recipe("t", 'extends("python", when="+python")')
    venv = repo.read("t").dependencies[-1]
    assert (venv.spec.name, venv.types) == ("python-venv", ("build", "run"))
    assert texts(venv.when) == ["+python"]
    assert len(repo.read("python-venv").dependencies) == 1


def test_a_range_ends_before_a_dash():
    assert parse_spec("zmq@4.2:-sodium") == parse_spec("zmq@4.2: ~sodium")


def test_the_digest_follows_build_code_alone(tmp_path):
    def digest(number, body="pass", builder="pass"):
        repo = SpackRepo(tmp_path / number)
        after = f"class ScriptBuilder(script.ScriptBuilder):\n    {builder}"
        repo.recipe("t", body, base="ScriptPackage", after=after)
        return repo.read("t").digest

    plain = digest("0")
    assert digest("1", 'version("2")\nmaintainers("x")\ndef test_it(self): pass') == plain
    assert digest("2", "parallel = False") != plain
    assert digest("3", builder="product = 'other'") != plain


def test_a_recipe_is_read_again_when_one_that_it_imports_changes(repo):
    base = repo.recipe("base", 'version("1")\nversion("2")\nhas_code = False')
    before = "from spack_repo.toy.packages.base.package import Base"
    repo.recipe("t", "for v in Base.versions:\n    depends_on(f'base@{v}')", before=before)
    info = repo.read("t")
    assert texts(each.spec for each in info.dependencies) == ["base@1", "base@2"]
    assert str(base) in info.inherited_files


@pytest.mark.slow
def test_a_broken_recipe_disables_only_itself(site, repo):
    repo.recipe("good", 'version("1")\nhas_code = False')
    path = repo.recipe("bad", "no_such_directive()")
    site.run("repo", "add", repo.top)
    assert "good@1" in site.run("spec", "good").stdout
    failure = site.run("spec", "bad", status=1).stderr
    assert str(path) in failure
    assert "no_such_directive" in failure


@pytest.mark.slow
def test_a_site_s_repository_imports_from_another(site, repo, tmp_path):
    local = SpackRepo(tmp_path, "local")
    local.recipe("mine", 'version("1")\nhas_code = False', base="ScriptPackage")
    for each in (repo, local):
        site.run("repo", "add", each.top)
    assert "build_system=script" in site.run("spec", "--full", "mine").stdout


@pytest.mark.slow
def test_a_repository_given_for_one_run_can_be_imported_from(site, repo, tmp_path):
    local = SpackRepo(tmp_path, "local")
    local.recipe("mine", 'version("1")\nhas_code = False', base="ScriptPackage")
    site.run("repo", "add", local.top)
    assert (
        "build_system=script"
        in site.run("-c", f"repos:{repo.top}", "spec", "--full", "mine").stdout
    )


def test_indexing_hashes_no_recipe_and_keeps_no_outline(repo, tmp_path, monkeypatch):
    repo.recipe("talker", 'provides("talk")')
    repo.recipe("unpatched", 'provides("talk"); patch("absent.patch")')
    with monkeypatch.context() as patch:
        patch.delattr(reader, "recipe_digest")
        repository = Repository(repo.root, tmp_path / "index")
        assert repository.providers() == {"talk": ["talker"]}
    assert repository.info("talker").digest == repo.read("talker").digest != ""
