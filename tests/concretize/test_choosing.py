"""Which compiler and which of the site's MPIs a request gets. The compilers are made up."""

import json

import pytest

from support.site import nodes_of

pytestmark = pytest.mark.slow

INTEL = "intel-oneapi-compilers"
DRIVERS = {"compilers": {"c": "/made-up/cc", "cxx": "/made-up/c++", "fortran": "/made-up/fc"}}


def compiler(spec):
    return {"spec": spec, "prefix": f"/made-up/{spec}", "extra_attributes": DRIVERS}


@pytest.fixture(autouse=True)
def externals_and_recipes(site):
    mpis = [{"spec": f"mpich@4.1.2 %{name}", "prefix": f"/mpich-{name}"} for name in ("gcc", INTEL)]
    externals = {
        "gcc": [compiler("gcc@13.2.0"), compiler("gcc@12.3.0")],
        "llvm": [compiler("llvm@17.0.6")],
        INTEL: [compiler(f"{INTEL}@2024.1.0")],
        "mpich": mpis,
    }
    packages = {name: {"externals": decls} for name, decls in externals.items()}
    site.configure("packages", json.dumps({"packages": packages}))
    site.recipe("app", 'depends_on("c", type="build")\ndepends_on("mpi")')
    site.recipe("model", 'depends_on("fortran", type="build")\ndepends_on("mpi")')
    site.recipe("linter", 'depends_on("c", type="build")\ndepends_on("llvm")')


@pytest.mark.parametrize(
    ("request_", "family"),
    [
        ("model", "gcc"),
        (f"model %{INTEL}", INTEL),
        (f"model %{INTEL} ^mpich %{INTEL}", INTEL),
        (f"app %{INTEL}", INTEL),
        (f"app %gcc ^mpich %{INTEL}", INTEL),
    ],
)
def test_the_mpi_is_the_one_for_the_compiler(site, request_, family):
    assert nodes_of(site, request_)["mpich"]["prefix"] == f"/mpich-{family}"


@pytest.mark.parametrize(
    ("request_", "used"),
    [
        ("app", "gcc@13.2.0"),
        ("app llvm", "gcc@13.2.0"),
        ("app gcc@12", "gcc@13.2.0"),
        ("linter ^llvm", "gcc@13.2.0"),
        ("app %llvm", "llvm@17.0.6"),
        ("app %gcc@12", "gcc@12.3.0"),
    ],
)
def test_asking_for_a_package_chooses_no_compiler(site, request_, used):
    assert f"%c={used}" in site.run("spec", "--full", request_).stdout.splitlines()[0]
