"""`hpcpkg install openmpi`, from source, and then what a user does with it."""

import json
import re
import shutil

import pytest

from hpcpkg.recipe.smoke import ON_THIS_HOST
from support import CHECKOUT
from support.real_mpi import EXPECTED_OUTPUT

pytestmark = [pytest.mark.real, pytest.mark.timeout(3600)]


@pytest.fixture
def below(stack, openmpi):
    """The nodes of Open MPI's graph, by name."""
    nodes = json.loads(stack.run("spec", "--json", openmpi).stdout)["nodes"]
    return {node["name"]: node for node in nodes}


@pytest.fixture
def folder(tmp_path):
    shutil.copy(CHECKOUT / "repo/packages/openmpi/check.c", tmp_path / "sum.c")
    return tmp_path


def test_the_stack_is_compiled_here(stack, below):
    for name in ("openmpi", "hwloc", "libevent", "zlib"):
        assert not below[name]["external"]
        assert below[name]["prefix"].startswith(str(stack.root))


def test_two_ranks_get_sums_minima_and_maxima_of_every_integer_type_right(stack, openmpi, folder):
    printed = stack.shell(openmpi, "mpicc sum.c -o sum && mpirun -n 2 ./sum", folder)
    assert sorted(printed.splitlines()) == EXPECTED_OUTPUT


def test_loading_it_sets_nothing_that_another_open_mpi_would_obey(stack, openmpi, folder):
    names = re.findall(r"^(\w+)=", stack.shell(openmpi, "env", folder), re.MULTILINE)
    ours = set(names) - set(stack.environ) - set(ON_THIS_HOST)
    assert "MPICC" in ours
    assert not [name for name in ours if re.match("OPAL|OMPI|PRTE|PMIX|HWLOC|LD_", name)]


def test_a_program_finds_the_stores_libraries_with_nothing_set(stack, openmpi, below, folder):
    plugin = f"{below['openmpi']['prefix']}/lib/pmix/pmix_mca_pcompress_zlib.so"
    script = f"""
        test -z "${{LD_LIBRARY_PATH-}}"
        mpicc sum.c -o sum
        env -i /usr/bin/ldd ./sum '{plugin}'
    """
    loaded = dict(re.findall(r"(lib\w+)\S* => (\S+)", stack.shell(openmpi, script, folder)))
    owners = {"libmpi": "openmpi", "libhwloc": "hwloc", "libevent_core": "libevent", "libz": "zlib"}
    for library, name in owners.items():
        assert loaded[library].startswith(below[name]["prefix"])


def test_mpifort_works_wherever_there_is_a_fortran_compiler(stack, openmpi, below, folder):
    assert below["openmpi"]["variants"]["fortran"] == bool(shutil.which("gfortran"))
    if below["openmpi"]["variants"]["fortran"]:
        shutil.copy(CHECKOUT / "repo/packages/openmpi/check.f90", folder / "sum.f90")
        printed = stack.shell(openmpi, "mpifort sum.f90 -o sum && mpirun -n 2 ./sum", folder)
        assert printed.splitlines() == ["sum 3", "sum 3"]


def test_it_has_the_parts_that_slurm_needs(stack, openmpi, folder):
    components = stack.shell(openmpi, "prte_info", folder)
    for framework in ("ras", "plm", "ess"):
        assert f"MCA {framework}: slurm" in components


@pytest.mark.parametrize("name", ["zlib", "libevent", "hwloc", "openmpi"])
def test_smoke_test(stack, below, name):
    stack.run("test", f"/{below[name]['hash']}")


def test_another_site_finds_it_as_an_external(site, below):
    built = below["openmpi"]
    site.run("external", "find", "--path", built["prefix"], "openmpi")
    nodes = json.loads(site.run("spec", "--json", "openmpi").stdout)["nodes"]
    found = next(node for node in nodes if node["name"] == "openmpi")
    assert (found["external"], found["version"]) == (True, built["version"])
    for name in ("fortran", "cuda", "fabrics", "schedulers"):
        assert found["variants"][name] == built["variants"][name]
