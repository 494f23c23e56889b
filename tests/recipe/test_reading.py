import os
import subprocess
import sys

import pytest

from hpcpkg.recipe.catalog import UnknownPackage
from hpcpkg.recipe.formats import BrokenRecipe
from support import Site

SHA = "ab" * 32
COMMIT = "c" * 40


def read(site, body, **options):
    site.recipe("thing", body, **options)
    return site.workspace().catalog.info("thing")


def conditions(decl):
    return [str(spec) for spec in decl.when]


def test_directives_keep_their_conditions_and_lines(site):
    info = read(
        site,
        """
        variant("mpi", default=True)
        with when("+mpi"), default_args(type="run"):
            depends_on("mpi@3:", when="@2:")
            depends_on("zlib", type=("link", "build"))
        depends_on("c", type="build")
        """,
    )
    mpi, zlib, compiler = info.dependencies
    assert (str(mpi.spec), mpi.types, conditions(mpi)) == ("mpi@3:", ("run",), ["+mpi", "@2:"])
    assert (zlib.types, compiler.when) == (("build", "link"), ())
    with open(info.file) as file:
        assert "mpi@3:" in file.readlines()[mpi.origin.line - 1]


def test_kinds_of_variant(site):
    info = read(
        site,
        """
        variant("on", default=True)
        variant("std", default=14, values=(14, conditional(17, when="@2:")))
        variant("langs", default="fortran,c", values=("c", "fortran"), multi=True)
        variant("fabrics", values=any_combination_of("ucx", "cma").with_default("cma"))
        variant("text", default="x", values=str)
        """,
    )
    on, std, langs, fabrics, text = info.variants
    assert [v.default for v in info.variants] == [True, "14", ("c", "fortran"), ("cma",), "x"]
    assert [(v.value, conditions(v)) for v in std.values] == [("14", []), ("17", ["@2:"])]
    assert fabrics.groups == (("none",), ("ucx", "cma"))
    assert (on.multi, langs.multi, text.values) == (False, True, None)


def test_sources_of_a_version(site):
    info = read(
        site,
        f"""
        has_code = True
        url = "https://example.org/v{{series}}/thing-{{version}}.tgz"
        git = "https://example.org/thing.git"
        version("2.1.3", sha256="{SHA}", sources=[debian("t", "t.orig.tar.gz", sha256="{SHA}")])
        version("3", tag="v3", commit="{COMMIT}", submodules=True)
        """,
        versions=(),
    )
    (upstream, equivalent), (git,) = (decl.sources for decl in info.versions)
    assert upstream.location == "https://example.org/v2.1/thing-2.1.3.tgz"
    assert (upstream.filename, equivalent.kind) == ("thing-2.1.3.tgz", "debian")
    assert (git.kind, git.ref, git.digest, git.submodules) == ("git", "v3", COMMIT, True)


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("version(1.10)", "in quotes"),
        ('version("2", sha265="x")', "did you mean sha256"),
        ('has_code = True; version("2", url="file:///x", sha256="abc")', "64 hexadecimal"),
        ('depends_on("zlib@")', "followed by a version"),
        ('depends_on("zlib", type="bild")', "type must be among"),
        ('variant("x")', "needs a default"),
        ('patch("absent.patch")', "cannot read the patch"),
        ('resource(url="file:///x", destination="../up")', "stay in the source tree"),
        ("undefined_name", "NameError"),
        ("def (", "SyntaxError"),
        ("raise SystemExit", "SystemExit"),
    ],
)
def test_a_broken_recipe_says_why_and_disables_only_itself(site, line, reason):
    path = site.recipe("thing", line)
    site.recipe("sound", 'provides("api")')
    catalog = site.workspace().catalog
    assert catalog.providers["api"] == ("sound",)
    with pytest.raises(BrokenRecipe) as caught:
        catalog.info("thing")
    assert caught.value.details[0].startswith(str(path))
    assert reason in "\n".join([*caught.value.details, caught.value.hint])


def test_the_first_repository_wins(site, tmp_path):
    other = Site(tmp_path / "other")
    (other.repo / "repo.yaml").write_text("repo: {namespace: other}")
    site.configure("repos", f"repos: [{site.repo}, {other.repo}]")
    site.recipe("Thing", versions=["1"])
    other.recipe("thing", 'provides("api")', versions=["2"])
    catalog = site.workspace().catalog
    assert str(catalog.info("thing").versions[0].version) == "1"
    assert str(catalog.info("thing", "other").versions[0].version) == "2"
    assert "api" not in catalog.providers
    with pytest.raises(UnknownPackage) as caught:
        catalog.info("thign")
    assert "thing" in caught.value.hint


def test_only_a_changed_recipe_is_read_again(site, tmp_path):
    trace = tmp_path / "reads"

    def write(name, extra=""):
        site.recipe(name, f"print({name!r}, file=open({str(trace)!r}, 'a'), flush=True)\n{extra}")

    def reads():
        trace.write_text("")
        catalog = site.workspace().catalog
        providers = catalog.providers.get("api")
        assert catalog.info("a").name == "a"
        return sorted(trace.read_text().split()), providers

    write("a")
    write("b", "provides('other')")
    assert reads() == (["a", "b"], None)
    assert reads() == ([], None)
    write("b", "provides('api')")
    assert reads() == (["b"], ("b",))
    write("c", "provides('api')")
    assert reads() == (["c"], ("b", "c"))
    for file in site.root.glob("cache/*/index/**/*"):
        if file.is_file():
            file.write_bytes(file.read_bytes()[:20])
    assert reads() == (["a", "b", "c"], ("b", "c"))


BUILD_CODE = '''
_FLAG = "-O2"
def build(self, ctx):
    """Docstring."""
    ctx.run("make", self._FLAG, f"A={ctx.prefix!s:>{3}}/é", [1, 2][0:1], lambda *a, b=None: 0.5)
'''


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        ("Docstring.", "Other words.", True),
        ('"make", ', "'make',  # why\n ", True),
        ("self, ctx)", "self, ctx: Context) -> None", True),
        ("_FLAG =", 'version("2")\nhomepage = "x"\ndef test(self, ctx): pass\n_FLAG =', True),
        ("_FLAG =", "_UNUSED = 1\n_FLAG =", False),
        ("-O2", "-O3", False),
        ("make", "gmake", False),
        ("/é", "/e", False),
        ("_FLAG =", "parallel = False\n_FLAG =", False),
    ],
)
def test_the_digest_covers_build_code_alone(site, old, new, same):
    before = read(site, BUILD_CODE).digest
    assert (read(site, BUILD_CODE.replace(old, new)).digest == before) == same


def test_the_digest_is_the_same_under_every_python_and_release(site):
    # CI runs this under the oldest and the newest Python. Stored hashes depend on the value.
    assert (
        read(site, BUILD_CODE).digest
        == "55711418043a5c6bb583fbc00dc81ceb32b82501c684cf4ade5c5d904ee8f27b-2"
    )


@pytest.mark.slow
def test_a_warm_catalog_imports_no_recipe(site):
    site.recipe("thing")
    code = (
        "import sys; from hpcpkg.workspace import Workspace; c = Workspace().catalog;"
        "c.providers; c.info('thing'); print('hpcpkg.package' in sys.modules)"
    )
    command = [sys.executable, "-c", code]
    runs = [subprocess.check_output(command, env=site.environ, text=True) for _ in range(2)]
    assert runs == [f"True{os.linesep}", f"False{os.linesep}"]
