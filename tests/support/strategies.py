"""Hypothesis strategies for versions and specs."""

from hypothesis import strategies as st

from hpcpkg.model.spec import FLAG_NAMES, Edge, FlagRequest, MachineRequest, Spec, VariantRequest
from hpcpkg.model.version import ANY_VERSION, Version, VersionRange, VersionSet

numbers = st.lists(st.integers(0, 3), min_size=1, max_size=3).map(lambda n: ".".join(map(str, n)))
suffixes = st.sampled_from(["", "", "", "a", "rc", "rc1", "-beta2", "_p1"])
versions = st.one_of(st.builds(str.__add__, numbers, suffixes), st.just("develop")).map(Version)


@st.composite
def version_ranges(draw):
    low, high = sorted([draw(versions), draw(versions)])
    forms = [f"{low}", f"={low}", f"{low}:", f":{high}", f"{low}:{high}"]
    return VersionRange.parse(draw(st.sampled_from(forms)))


version_sets = st.lists(version_ranges(), min_size=1, max_size=3).map(VersionSet)
names = st.sampled_from(["zlib", "py-torch", "3proxy", "open_mpi"])
values = st.sampled_from(
    ["true", "false", "70", "c++17", "a b", "x:y+", "~/a@b", 'q"\\', "^", "=1"]
)
variants = st.builds(
    VariantRequest,
    st.sampled_from(["cuda", "build_type", "two-level"]),
    st.sets(values, min_size=1, max_size=2).map(lambda chosen: tuple(sorted(chosen))),
    st.booleans(),
    st.booleans(),
)
flags = st.builds(
    FlagRequest, st.sampled_from(FLAG_NAMES), st.lists(values, max_size=3).map(tuple), st.booleans()
)
machine = st.sampled_from(
    [MachineRequest("target", "x86_64:"), MachineRequest("host_glibc", "2.41:")]
)


def _by_name(requests):
    return st.lists(requests, max_size=2, unique_by=lambda r: r[0]).map(lambda r: tuple(sorted(r)))


def _with_ref(spec, ref):
    """A ref counts as one version, or leaves it open."""
    single = spec.versions.single
    versions = VersionSet.exactly(single) if single else ANY_VERSION
    return spec._replace(ref=ref, versions=versions) if ref else spec


def _nodes(name, edges):
    refs = st.sampled_from(["", "", "", "main", "fix/a-b", "v1.0", "$(x)", "ab12cd34" * 5])
    return st.builds(_with_ref, _nodes_without_ref(name, edges), refs)


def _nodes_without_ref(name, edges):
    return st.builds(
        Spec,
        name=name,
        versions=st.one_of(st.just(ANY_VERSION), version_sets),
        variants=_by_name(variants),
        flags=_by_name(flags),
        machine=_by_name(machine),
        hash=st.sampled_from(["", "", "ab12"]),
        namespace=st.just(""),
        edges=edges,
        ref=st.just(""),
        commit=st.sampled_from(["", "", "ab12cd3", "ab12cd34" * 5]),
    )


def _edges(target, direct):
    edge = st.builds(
        Edge,
        spec=target,
        direct=st.just(direct),
        virtuals=st.sampled_from([(), ("mpi",), ("c", "cxx")]),
        types=st.sampled_from([(), ("build", "link")]),
        when=st.sampled_from([None, Spec(variants=(VariantRequest("mpi", ("true",)),))]),
    )
    return st.lists(edge, max_size=2).map(tuple)


# A target after `%gcc` is the package's, so a direct edge has none.
_direct = _edges(_nodes(names, st.just(())).map(lambda s: s._replace(machine=())), direct=True)
_below = _edges(_nodes(names, _direct), direct=False)
specs = _nodes(st.one_of(names, st.just("")), st.builds(tuple.__add__, _direct, _below))
