"""The shipped recipes of MPI and the numerical libraries: their graphs and their arguments."""

import json

import pytest

from hpcpkg.model.version import Version
from support import require
from support.cuda import solve, solve_error
from support.shipped_recipes import Solved, declare_externals

TOOLS = ("gmake@4.3", "perl@5.36.0", "pkgconf@1.8.1")
GCC = "gcc@12.2.0 languages:=c,c++,fortran"
RDMA = "rdma-core@44.0"
V100 = {"cuda_arch": ["70"]}


def test_the_default_builds_four_packages(site):
    declare_externals(site, GCC, *TOOLS)
    graph = Solved(site, "openmpi")
    assert graph.built() == {"openmpi", "hwloc", "libevent", "zlib"}
    assert {
        "--with-hwloc=/store/hwloc",
        "--with-libevent=/store/libevent",
        "--with-zlib=/store/zlib",
        "--with-pmix=internal",
        "--with-slurm",
        "with_libnl_route=no",  # the launcher would link the host's
        "--enable-mpi-fortran",
        *("--without-cuda", "--without-ofi", "--without-ucx"),
    } <= set(graph.call("openmpi", "configure_args"))


@pytest.mark.parametrize("name", ["openmpi", "mpich"])
def test_without_a_fortran_compiler_none_is_built(site, name):
    declare_externals(site, "gcc@12.2.0 languages:=c,c++", *TOOLS)
    graph = Solved(site, name)
    assert graph.holds(f"{name}~fortran")
    assert "gcc" not in graph.built()


def test_fortran_bindings_reach_the_mpi_below(site):
    require("gfortran")
    site.configure("packages", "packages: {openmpi: {variants: '~fortran'}}")
    assert Solved(site, "hdf5+mpi+fortran ^openmpi").holds("openmpi+fortran")


def test_cuda_reaches_ucx_and_needs_no_cuda_arch(site):
    graph = Solved(site, "openmpi@5+cuda fabrics=ucx")
    assert graph.holds("ucx+cuda+thread_multiple")
    assert "--with-cuda=/store/cuda" in graph.call("ucx", "configure_args")
    arguments = graph.call("openmpi", "configure_args")
    assert "--with-cuda-libdir=/store/cuda/lib64" in arguments
    assert "--with-ucx=/store/ucx" in arguments


def test_pmi_links_the_sites_slurm(site):
    declare_externals(site, "slurm@22.05.8")
    arguments = Solved(site, "openmpi+pmi").call("openmpi", "configure_args")
    assert {"--with-pmi=/store/slurm", "--with-pmi-libdir=/store/slurm/lib"} <= set(arguments)


@pytest.mark.parametrize(("series", "pmix"), [("4.1.4", "4.2.2"), ("5", "4.2.4:")])
def test_each_series_gets_a_pmix_that_it_can_use(site, series, pmix):
    graph = Solved(site, f"openmpi@{series}~internal-pmix")
    assert graph.holds(f"pmix@{pmix}")
    assert "--with-pmix=/store/pmix" in graph.call("openmpi", "configure_args")


@pytest.mark.slow
def test_mpich_uses_the_graphs_network_library(site):
    arguments = Solved(site, "mpich netmod=ucx").call("mpich", "configure_args")
    assert {"--with-device=ch4:ucx", "--with-ucx=/store/ucx"} <= set(arguments)


def variants(nodes, name):
    return nodes[name]["variants"]


def with_upstream(site):
    """Versions are then chosen as on a host that can download any."""
    site.environ["HPCPKG_SOURCES"] = "cache,mirror,upstream,index"


@pytest.mark.slow
def test_the_defaults_are_current_releases(site):
    with_upstream(site)
    declare_externals(site, GCC, *TOOLS)
    nodes = {**solve(site, "mpich"), **solve(site, "openmpi~internal-pmix fabrics=ucx")}
    wanted = {
        "openmpi": "5.0.10",
        "mpich": "4.2.3",
        "ucx": "1.18.1",
        "libfabric": "2.1.0",
        "pmix": "5.0.10",
        "hwloc": "2.12.2",
        "libevent": "2.1.13",
        "zlib": "1.3.2",
    }
    assert {name: nodes[name]["version"] for name in wanted} == wanted


@pytest.mark.parametrize(
    ("name", "wrong", "right"),
    [
        ("openmpi", ["4.0.7", "4.1.2", "4.1.4"], ["4.0.6", "4.1.1", "4.1.5", "5.0.7"]),
        ("mpich", ["4.0", "4.0.2"], ["3.4.3", "4.0.3", "4.2.1"]),
    ],
)
def test_releases_whose_unsigned_maxima_are_wrong_are_faulty(site, name, wrong, right):
    info = site.workspace().catalog.info(name)
    assert [text for text in wrong + right if info.fault_of(Version(text))] == wrong


@pytest.mark.slow
def test_series_4_is_not_given_its_faulty_release_though_only_that_can_be_had(site):
    site.environ["HPCPKG_SOURCES"] = "cache,mirror,index"
    assert solve(site, "openmpi@4")["openmpi"]["version"] == "4.1.8"


def test_parallel_hdf5_gets_an_mpich_that_passes_its_tests(site):
    assert Solved(site, "hdf5 ^mpich").holds("mpich@4.1:")


@pytest.mark.slow
def test_gcc_15_gets_a_ucx_that_it_compiles(site):
    declare_externals(site, "gcc@15.1.0 languages:=c,c++", *TOOLS)
    assert Solved(site, "ucx").holds("ucx@1.19:")
    assert "from 1.19 on" in solve_error(site, "ucx@1.18 %gcc@15")


def test_cuda_13_gets_releases_that_compile_with_it(site):
    with_upstream(site)
    graph = Solved(site, "mpich+cuda cuda_arch=90 netmod=ucx ^cuda@13")
    assert graph.holds("mpich@4.3:") and graph.holds("ucx@1.19:")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["openmpi", "mpich", "ucx", "libfabric"])
def test_cuda_follows_the_machines_gpus(site, name):
    assert variants(solve(site, name, **V100), name)["cuda"]
    assert not variants(solve(site, name), name)["cuda"]


@pytest.mark.slow
def test_mpich_compiles_its_kernels_for_the_machines_gpus(site):
    assert variants(solve(site, "mpich", **V100), "mpich")["cuda_arch"] == ["70"]


@pytest.mark.slow
@pytest.mark.parametrize(("mpi", "below"), [("openmpi", ""), ("mpich", "libfabric")])
def test_the_mpi_under_a_cuda_root_is_cuda_aware(site, mpi, below):
    require("gfortran")
    nodes = solve(site, "lbann+cuda cuda_arch=70" + f" ^{mpi}" * (mpi != "openmpi"))
    assert all(variants(nodes, name)["cuda"] for name in filter(None, (mpi, below)))


@pytest.mark.slow
def test_a_declared_rdma_core_gives_ucx_with_verbs(site):
    declare_externals(site, RDMA)
    nodes = solve(site, "openmpi")
    assert variants(nodes, "openmpi")["fabrics"] == ["ucx"]
    assert variants(nodes, "ucx")["verbs"]


@pytest.mark.slow
def test_infiniband_is_reached_through_ucx(site):
    declare_externals(site, RDMA)
    nodes = solve(site, "mpich", fabric=["verbs"], **V100)
    assert variants(nodes, "mpich")["netmod"] == "ucx"
    assert variants(nodes, "ucx")["verbs"] and variants(nodes, "ucx")["cuda"]


@pytest.mark.slow
def test_ucx_does_without_a_connection_manager_that_the_site_lacks(site):
    declare_externals(site, f"{RDMA}~rdmacm")
    ucx = variants(solve(site, "openmpi", fabric=["verbs"]), "ucx")
    assert (ucx["verbs"], ucx["rdmacm"]) == (True, False)


@pytest.mark.slow
@pytest.mark.parametrize("mpi", ["openmpi", "mpich"])
@pytest.mark.parametrize(
    ("fabric", "provider"), [("slingshot", "cxi"), ("efa", "efa"), ("omnipath", "opx")]
)
def test_other_fabrics_get_the_sites_libfabric_that_has_their_provider(site, mpi, fabric, provider):
    externals = [
        {"spec": "libfabric@2.1.0 fabrics=sockets,tcp,udp", "prefix": "/site/plain"},
        {"spec": f"libfabric@1.22.0 fabrics={provider},tcp", "prefix": "/site/vendor"},
    ]
    site.configure("packages", json.dumps({"packages": {"libfabric": {"externals": externals}}}))
    nodes = solve(site, mpi, fabric=[fabric])
    assert nodes["libfabric"]["prefix"] == "/site/vendor"
    assert "ucx" not in nodes


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fabric", "externals", "providers"),
    [
        ("efa", [RDMA], {"efa", "shm"}),
        ("omnipath", [RDMA], {"rxm", "verbs"}),
        ("slingshot", [], set()),
        ("efa", [], {"shm"}),
    ],
)
def test_a_libfabric_is_built_with_the_providers_that_can_be(site, fabric, externals, providers):
    declare_externals(site, GCC, *externals)
    libfabric = variants(solve(site, "openmpi", fabric=[fabric]), "libfabric")
    assert set(libfabric["fabrics"]) == {"sockets", "tcp", "udp", *providers}


def test_openblas_is_tuned_for_the_target_and_not_for_this_host(site):
    require("gfortran")
    arguments = Solved(site, "openblas").call("openblas", "make_args")
    assert {"TARGET=HASWELL", "NUM_THREADS=512"} <= set(arguments)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("spec", "reason"),
    [
        ("openmpi+openshmem fabrics:=ofi", "only over UCX"),
        ("openmpi fabrics=psm2", "only a site's own"),
        ("libfabric fabrics=cxi", "only the site's own"),
        ("hwloc+nvml~cuda", "comes with the CUDA toolkit"),
        ("fftw+mpi precision=quad", "quadruple precision"),
        ("mpich@4.0+hydra pmi=pmix", "from 4.2 on"),
    ],
)
def test_what_cannot_be_built_is_refused_with_the_reason(site, spec, reason):
    assert reason in solve_error(site, spec)
