import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from hpcpkg.config import Config, ConfigError
from hpcpkg.config.context import Context
from hpcpkg.config.layers import SECTIONS, EntryLayer
from hpcpkg.config.show import as_yaml
from hpcpkg.model.node import External
from hpcpkg.model.origin import Origin
from support.config import read_entry
from support.reporting import WarningCollector

pytestmark = pytest.mark.first_run


def policy_of(site, text, **options):
    site.configure("packages", text)
    return site.workspace(**options).config.packages


def summary(requirements):
    return [(r.policy, *map(str, r.specs), *(f"if {w}" for w in r.when)) for r in requirements]


def test_preferences(site):
    policy = policy_of(
        site,
        """
        packages:
          all:
            providers: {mpi: [mpich, openmpi], blas: openblas}
            target: [zen3, x86_64_v3]
          Python:
            version: [3.10, "3.8:3.9"]
            variants: [+shared cuda_arch=sm_80, ~shared +ssl]
            buildable: False
        """,
    )
    assert policy.of("all").providers == {"mpi": ("mpich", "openmpi"), "blas": ("openblas",)}
    assert policy.default_providers["mpi"] == ("openmpi", "mpich")
    assert policy.of("all").targets == ("zen3", "x86_64_v3")
    python = policy.of("python")
    assert list(map(str, python.versions)) == ["3.10", "3.8:3.9"]
    assert list(map(str, python.variants)) == ["cuda_arch=80", "+shared", "+ssl"]
    assert (python.buildable, python.buildable_origin.line) == (False, 9)


def test_requirements_in_every_form(site):
    policy = policy_of(
        site,
        """
        packages:
          hwloc:
            require:
            - "@2.9"
            - one_of: ["%gcc", "%llvm"]
              message: site rule
            - any_of: [+cuda, +rocm]
              when: "@2:"
            - spec: ~pci
            prefer: [+shared, {spec: +xml, when: "%gcc"}]
            conflict: "@1"
          zlib:
            require: +pic\u00a0\u2013shared
        """,
    )
    hwloc = policy.of("hwloc")
    assert summary(hwloc.requirements) == [
        ("one_of", "@2.9"),
        ("one_of", "%gcc", "%llvm"),
        ("any_of", "+cuda", "+rocm", "if @2:"),
        ("one_of", "~pci"),
        ("none_of", "@1"),
    ]
    assert summary(hwloc.preferences) == [("any_of", "+shared"), ("any_of", "+xml", "if %gcc")]
    file = str(site.root / "config/packages.yaml")
    assert hwloc.requirements[1][-2:] == ("site rule", Origin(file, 6, "packages:hwloc:require"))
    assert summary(policy.of("zlib").requirements) == [("one_of", "+pic~shared")]


def test_a_lone_requirement_replaces_and_a_list_adds(site):
    text = "packages: {hwloc: {require: [+cuda]}}"
    replaced = policy_of(site, text, overrides=["packages:hwloc:require:@2.4:2.9"])
    assert summary(replaced.of("hwloc").requirements) == [("one_of", "@2.4:2.9")]
    added = policy_of(site, text, overrides=["packages:hwloc:require:[~pci]"])
    assert summary(added.of("hwloc").requirements) == [("one_of", "~pci"), ("one_of", "+cuda")]


def test_externals(site):
    policy = policy_of(
        site,
        """
        packages:
          gcc:
            externals:
            - spec: gcc@13.2.0 languages:='c,c++'
              prefix: /opt/gcc/
              modules: gcc/13
              extra_attributes:
                compilers: {c: /opt/gcc/bin/gcc, c++: /opt/gcc/bin/g++, fortran: null}
                flags: {cflags: [-O2, -g]}
                environment: {unset: LANG, prepend_path: {PATH: [/a, /b]}}
                licence: 010
        """,
    )
    (decl,) = policy.of("gcc").externals
    assert (str(decl.spec), decl.origin.line) == ("gcc@13.2.0 languages:=c,c++", 5)
    assert decl.external == External(
        "/opt/gcc",
        ("gcc/13",),
        {
            "compilers": {"c": "/opt/gcc/bin/gcc", "cxx": "/opt/gcc/bin/g++"},
            "flags": {"cflags": "-O2 -g"},
            "environment": {"unset": ["LANG"], "prepend_path": {"PATH": "/a:/b"}},
            "licence": "010",
        },
    )


def test_a_key_of_spacks_that_has_no_effect_is_named(site):
    warnings = WarningCollector()
    policy_of(site, "packages:\n  all:\n    package_attributes: {url: b}", reporter=warnings)
    warnings.warn_of_ignored_keys()
    assert warnings.messages[0].endswith("packages.yaml, url (3)")


def test_a_provider_that_is_a_spec_sets_its_preferred_version_and_variants(site):
    text = "packages: {all: {providers: {mpi: [openmpi@4+cuda, 'mpich, b']}}}"
    policy = policy_of(site, text)
    assert policy.of("all").providers == {"mpi": ("openmpi", "mpich", "b")}
    openmpi = policy.of("openmpi")
    assert list(map(str, [*openmpi.versions, *openmpi.variants])) == ["4", "+cuda"]


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ("requires: +cuda", "did you mean require"),
        ("require: '@@2'", "must be followed by a version"),
        ("require: {one_of: []}", "at least one"),
        ("require: {when: '@2'}", "exactly one of"),
        ("version: '2 9'", "not a version"),
        ("variants: '@2'", "expected variants"),
        ("providers: {mpi: +cuda}", "name of a package"),
        ("externals: [{spec: hwloc, prefix: /usr}]", "needs one version"),
        ("externals: [{spec: hwloc@2}]", "`prefix` or `modules`"),
        ("externals: [{spec: hwloc@2, prefx: /usr}]", "did you mean prefix"),
    ],
)
def test_a_fault_names_its_line(site, entry, words):
    with pytest.raises(ConfigError, match=r"packages\.yaml:3, packages:hwloc") as caught:
        policy_of(site, f"packages:\n  hwloc:\n    {entry}")
    assert words in caught.value.cause + caught.value.hint


WORDS = """
    all hwloc version variants require prefer externals spec prefix modules one_of when providers
    extra_attributes compilers flags environment set c url path name last roots enable sources
    build_stage install_tree cuda_arch glibc hwloc@2 +cuda 1 true /x $ ${ ~nobody @ a,b
"""
WORD = st.sampled_from(WORDS.split())
TREES = st.recursive(WORD, lambda v: st.lists(v, max_size=2) | st.dictionaries(WORD, v, max_size=2))


@pytest.mark.slow
@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(SECTIONS), TREES)
def test_any_shape_gives_values_or_a_clear_error(tmp_path, section, tree):
    layers = [EntryLayer(read_entry("{}")), EntryLayer(read_entry(as_yaml(section, tree)))]
    try:
        Config(layers, Context(tmp_path, {}, WarningCollector())).check(section)
    except ConfigError as error:
        assert error.origin.key.startswith(section)
