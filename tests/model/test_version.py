import pytest
from hypothesis import given
from hypothesis import strategies as st

from hpcpkg.model.version import ANY_VERSION, InvalidVersion, Version, VersionSet
from support.strategies import version_sets, versions

ASCENDING = (
    "a 0.9 1.2alpha 1.2alpha2 1.2beta1 1.2rc1 1.2rc10 1.2 1.2a 1.2.0 1.2.1 1.9 1.10 2 20240101"
)
BRANCHES = "stable trunk head master main develop"


def test_order():
    ordered = [Version(text) for text in f"{ASCENDING} {BRANCHES}".split()]
    assert all(older < newer for older, newer in zip(ordered, ordered[1:]))
    assert len(set(ordered)) == len(ordered)


def test_separators_print_but_do_not_count():
    assert Version("1.2-3") == Version("1_2.3")
    assert str(Version("1.2-3")) == "1.2-3"
    assert str(Version("4.1.4").up_to(2)) == "4.1"


@pytest.mark.parametrize(
    ("written", "inside", "outside"),
    [
        ("2.9", "2.9 2.9.0 2.9.17 2.9a", "2 2.8.9 2.90 2.10"),
        ("=2.9", "2.9", "2.9.0 2.9.1"),
        ("2.4:2.9", "2.4 2.9.3", "2.3.9 2.4rc1 2.10 2.10rc1"),
        (":2", "0.1 2 2.99", "3 3.0rc1 develop"),
        ("2.1:", "2.1 30 develop", "2.0.9"),
        ("1.8,2.1:", "1.8.4 2.1", "1.9 2.0"),
        ("1.2.3:1.2", "1.2.3 1.2.9", "1.2.2 1.3"),
    ],
)
def test_ranges(written, inside, outside):
    allowed = VersionSet.parse(written)
    assert [
        text for text in f"{inside} {outside}".split() if Version(text) in allowed
    ] == inside.split()


@pytest.mark.parametrize("text", ["", "3:2", "1 2", "=", "1,,2", "1:2:3", "../1", "9" * 5000])
def test_what_is_no_range_is_refused(text):
    with pytest.raises(InvalidVersion):
        VersionSet.parse(text)


@given(versions, versions, versions)
def test_order_is_total(a, b, c):
    assert (a < b) + (a == b) + (a > b) == 1
    assert not (a <= b <= c) or a <= c
    assert a != b or hash(a) == hash(b)


@given(st.lists(st.integers(0, 30), min_size=1), st.lists(st.integers(0, 30), min_size=1))
def test_numbers_compare_as_tuples(a, b):
    assert (Version(".".join(map(str, a))) < Version(".".join(map(str, b)))) == (a < b)


@pytest.mark.slow
@given(version_sets, version_sets, versions)
def test_sets_behave_as_sets(a, b, version):
    assert (version in a & b) == (version in a and version in b)
    assert (version in a | b) == (version in a or version in b)
    assert a & b == b & a
    assert a & b <= a <= a | b <= ANY_VERSION


@pytest.mark.slow
@given(version_sets, version_sets)
def test_sets_survive_printing(a, b):
    for each in filter(None, (a, a & b, a | b)):
        assert VersionSet.parse(str(each)) == each
