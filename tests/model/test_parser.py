import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hpcpkg.model.parser import SpecSyntaxError, parse_spec, parse_specs
from hpcpkg.model.spec import FlagRequest, VariantRequest
from support.strategies import specs


@pytest.mark.parametrize(
    ("written", "printed"),
    [
        ("LBANN +cuda", "lbann+cuda"),
        ("hwloc @2.4:2.9 -cuda", "hwloc@2.4:2.9~cuda"),
        ("hwloc@2.1:,1.8", "hwloc@1.8,2.1:"),
        ("hwloc cuda=true pci=False", "hwloc+cuda~pci"),
        ("nccl cuda_arch=80,70", "nccl cuda_arch=70,80"),
        ("nccl cuda_arch:=7.0,sm_80,compute_90a", "nccl cuda_arch:=70,80,90a"),
        ("a ++cuda ~~mpi build_type==Debug", "a++cuda~~mpi build_type==Debug"),
        ("a target=zen3 cflags='-O2 -g' %GCC@12", 'a cflags="-O2 -g" target=zen3 %gcc@12'),
        ("a arch=linux-debian12-zen3", "a os=debian12 platform=linux target=zen3"),
        ("a ^openmpi@4+cuda %gcc", "a ^openmpi@4+cuda %gcc"),
        ("a ^[virtuals=mpi] mpich", "a ^[virtuals=mpi] mpich"),
        ("a %c,cxx=gcc", "a %[virtuals=c,cxx] gcc"),
        ("a cuda_arch=70^cuda@12", "a cuda_arch=70 ^cuda@12"),
        ("a@2: b=c", "a@2: b=c"),
        ("/AB12cd", "/ab12cd"),
        ("site.zlib", "site.zlib"),
        ("hwloc\u00a0+pci \u2013cuda cflags=\u201c-O2 -g\u201d", 'hwloc~cuda+pci cflags="-O2 -g"'),
    ],
)
def test_forms(written, printed):
    assert str(parse_spec(written)) == printed


def test_a_compiler_belongs_to_the_package_before_it():
    spec = parse_spec("a %gcc ^b %llvm")
    assert [(edge.spec.name, edge.direct) for edge in spec.edges] == [("gcc", True), ("b", False)]
    assert spec.edges[1].spec.edges[0].spec.name == "llvm"


def test_a_spec_may_be_split_over_arguments():
    first, second = parse_specs(["zlib", "cflags=-O2 -DX='a b'", "+pic", "hwloc +cuda", "@2"])
    assert first.flags == (FlagRequest("cflags", ("-O2", "-DX=a b")),)
    assert first.variants == (VariantRequest("pic", ("true",)),)
    assert str(second) == "hwloc@2+cuda"


@pytest.mark.parametrize(
    ("text", "cause", "column"),
    [
        ("hwloc@", "followed by a version", 5),
        ("hwloc@3:2", "is empty", 6),
        ("hwloc@1 @2", "only one @", 8),
        ("hwloc+cuda~cuda", "~cuda contradicts +cuda", 10),
        ("hwloc +", "a variant's name", 6),
        ("hwloc ^", "a package name", 6),
        ("hwloc x=", "needs a value", 8),
        ("hwloc x=70, 80", "empty value", 8),
        ("hwloc x = 1", "a second begins here", 6),
        ('hwloc cflags="-g', "never closed", 13),
        ("hwloc ^[color=red] a", "expected virtuals=", 8),
        ("hwloc $x", "unexpected '$'", 6),
        ("../etc", "unexpected '.'", 0),
    ],
)
def test_errors_point_at_the_fault(text, cause, column):
    with pytest.raises(SpecSyntaxError) as caught:
        parse_spec(text)
    assert cause in caught.value.cause
    assert caught.value.details == (text, " " * column + "^")


def test_an_oversized_spec_is_refused_briefly():
    with pytest.raises(SpecSyntaxError, match="at most") as caught:
        parse_spec("a" + " ^b" * 50_000)
    assert len(caught.value.details[0]) <= 100


@given(specs)
def test_printing_and_parsing_are_inverses(spec):
    assert parse_spec(str(spec)) == spec


@pytest.mark.slow
@settings(max_examples=1500)
@given(st.one_of(st.text(max_size=20), st.text("ab1.-_@:,=+~^%/[]'\" \\", max_size=14)))
def test_any_text_is_a_spec_or_a_syntax_error(text):
    try:
        parsed = parse_specs(text)
    except SpecSyntaxError:
        return
    assert [parse_spec(str(spec)) for spec in parsed] == parsed


@pytest.mark.parametrize(
    "text",
    ["a+b", "a@1.2: +b~c d=70,80", "@:2~b", "a b=c", "a++b d==e", "a@1 commit=abcdef0", "a os=x"],
)
def test_the_shortcut_for_variants_agrees_with_the_grammar(text):
    assert [parse_spec(text)] == parse_specs(text)
