"""`audit` finds each kind of fault at its line, and none in the shipped recipes."""

import pytest

from hpcpkg.authoring.audit import audit, recipes_of
from hpcpkg.model.spec import Spec

HEAD = """
variant("fast", default=False)
variant("kind", default="a", values=("a", "b"))
"""
URL = 'url="file:///demo.tgz"'


def findings(site, body):
    """The findings for a recipe, each with the text of its line."""
    site.recipe(
        "lib", 'variant("safe", default=True)\nconflicts("~safe", when="@2:")', versions="12"
    )
    site.recipe("other")
    file = site.recipe("demo", f"has_code = True\n{HEAD}{body}", versions=("1.0", "2.0"))
    lines = file.read_text().splitlines()
    found = audit(site.workspace(), [Spec("demo")])
    assert {finding.origin.file for finding in found} <= {str(file)}
    return [(lines[finding.origin.line - 1], finding) for finding in found]


@pytest.mark.parametrize(
    ("body", "fault", "fix"),
    [
        ('depends_on("lib", when="+fats")', "demo has no variant fats", "did you mean fast?"),
        ('depends_on("lib+saef")', "lib has no variant saef", "did you mean safe?"),
        ('depends_on("zlibb")', "no package or virtual named zlibb", "zlib"),
        ('conflicts("%gccc")', "no package or virtual named gccc", "gcc"),
        ('conflicts("kind=c")', "c is not a value of demo's variant kind", "choose from a, b"),
        ('conflicts("target=aarch46:")', "aarch46 is not a known CPU target", "aarch64"),
        ('conflicts("%[virtuals=cxxx] gcc")', "no virtual named cxxx", "cxx"),
        ('def build(self, ctx):\n    ctx.spec.satisfies("+fsat")', "no variant fsat", "fast"),
        ('def build(self, ctx):\n    self.define_from_variant(ctx, "FAS")', "variant fas", "fast"),
        ('depends_on("lib", when="@3:")', "demo has no version in @3:", "correct the range"),
        ('depends_on("lib@3")', "lib has no version in @3", "hpcpkg checksum lib"),
        ('with when("+fast"):\n    depends_on("lib", when="~fast")', "contradicts", "drop one"),
        ('with when("@1"):\n    conflicts("@2")', "no version is in all", "widen"),
        ('depends_on("lib")\nconflicts("^other")', "never depends on other", "depends_on"),
        ('conflicts("lib@1")', "it is about demo", "write ^lib"),
        ('variant("size", default="xl", values=("s", "m"))', "default xl is not a value", "s, m"),
        (f'version("3", {URL})', "version 3 has no checksum", "hpcpkg checksum demo 3"),
        ('version("3", git="file:///x", tag="v3")', "has no checksum", "hpcpkg checksum demo 3"),
        (f'resource(name="data", {URL})', "the resource data has no checksum", "sha256="),
        (
            f'version("3", {URL}, sha256="{"a" * 64}")\n'
            f'version("4", url="file:///4.tgz", sha256="{"a" * 64}")',
            "the checksum of another version",
            "hpcpkg checksum demo 4",
        ),
        ("depends_on(undefined)", "NameError", "correct that line"),
        (
            'conflicts("+fast", when="@1")\ndepends_on("lib", when="@1+fast")',
            '"@1+fast" can never hold',
            "loosen",
        ),
    ],
)
def test_a_fault_is_found_at_its_line(site, body, fault, fix):
    ((line, finding),) = findings(site, body)
    assert line.strip() == body.splitlines()[-1].strip()
    assert fault in finding.fault
    assert fix in finding.fix


@pytest.mark.slow
def test_a_variant_that_a_dependency_rules_out(site):
    body = 'depends_on("lib@2")\ndepends_on("lib~safe", when="+fast")\nconflicts("kind=b")'
    (fast_line, fast), (_, kind) = findings(site, body)
    assert 'variant("fast"' in fast_line
    assert (fast.fault, kind.fault) == ("no solve can turn on +fast", "no solve can turn on kind=b")
    assert "lib/package.py" in "\n".join(fast.details)


@pytest.mark.slow
def test_a_value_that_only_a_found_install_can_have_is_no_fault(site):
    refusal = 'conflicts("kind=b", msg="only the vendor can build that")'
    assert len(findings(site, refusal)) == 1
    assert findings(site, f'executables = ("^demo$",)\n{refusal}') == []


def test_a_dependency_on_a_version_that_only_a_site_has_is_no_fault(site):
    assert findings(site, 'depends_on("cmake@2.6", when="@1")') == []


def test_one_file_at_two_addresses_is_no_fault(site):
    checksum = f'sha256="{"a" * 64}"'
    body = f'version("3", {URL}, {checksum}, sources=[archive("file:///3.tgz", {checksum})])'
    assert findings(site, body) == []


@pytest.mark.slow
def test_what_holds_at_another_site_is_no_fault(site):
    body = """
variant("power", default=False)
variant("batch", default=False)
depends_on("fortran", type="build")
requires("target=ppc64le:", when="+power")
requires("%cce", when="kind=b")
depends_on("slurm@23:", when="+batch")
conflicts("+fast", when="+batch")
conflicts("%gcc@:4")
"""
    assert findings(site, body) == []


@pytest.mark.slow
def test_the_command(site):
    file = site.recipe("demo", 'conflicts("+nope")')
    site.recipe("sound")
    assert "no findings in 1 recipe" in site.run("audit", "packages", "sound").stderr
    result = site.run("audit", "--repo", "test", status=1)
    assert result.stdout.startswith(f"{file}:7: demo has no variant nope\n  fix: ")
    assert "1 finding in 2 recipes" in result.stderr


@pytest.mark.slow
def test_the_shipped_recipes(site):
    workspace = site.workspace()
    recipes = recipes_of(workspace)
    assert len(recipes) > 100
    assert audit(workspace, recipes) == []
