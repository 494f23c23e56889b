import pytest

from hpcpkg.externals.site_policy import site_policy
from hpcpkg.host.site_modules import SiteModuleError, module_environment
from hpcpkg.model.envops import EnvOp
from support.module_systems import Modules
from support.programs import stand_in
from support.reporting import WarningCollector

pytestmark = pytest.mark.first_run


@pytest.fixture(params=["LMOD_CMD", "MODULES_CMD"])
def modules(tmp_path, request):
    return Modules(tmp_path, request.param)


def test_the_changes_do_not_depend_on_what_the_user_has(modules):
    modules.write("other/1", "prepend-path PATH /other/bin")
    modules.write(
        "mpi/4.1",
        "prepend-path PATH /mpi/bin",
        "append-path PATH /mpi/tools",
        "prepend-path LD_LIBRARY_PATH /mpi/lib",
        "setenv CUDA_PATH /cuda",
        "setenv NOTE {a 'b' $c}",
    )
    expected = [
        EnvOp("set", "CUDA_PATH", "/cuda"),
        EnvOp("prepend_path", "LD_LIBRARY_PATH", "/mpi/lib"),
        EnvOp("set", "NOTE", "a 'b' $c"),
        EnvOp("prepend_path", "PATH", "/mpi/bin"),
        EnvOp("append_path", "PATH", "/mpi/tools"),
    ]
    by_hand = {**modules.environ, "PATH": "/mpi/bin:/usr/bin:/bin", "LD_LIBRARY_PATH": "/mpi/lib"}
    for environ in (modules.environ, by_hand, modules.after_loading("other", "mpi/4.1")):
        assert module_environment(["mpi/4.1"], environ) == expected


def test_a_module_that_needs_one_loaded_at_login(modules):
    modules.write("base/1", "setenv BASE 1")
    modules.write("mpi/1", "if {![is-loaded base]} {error {needs base}}", "setenv MPI 1")
    environ = modules.after_loading("base", "mpi")
    assert module_environment(["mpi"], environ) == [EnvOp("set", "MPI", "1")]


@pytest.mark.parametrize("name", ["absent/1", "x; touch y", "--help"])
def test_a_module_that_cannot_be_loaded(modules, name):
    modules.write("other/1")
    with pytest.raises(SiteModuleError) as caught:
        module_environment([name], modules.environ)
    assert name in caught.value.cause


@pytest.mark.slow
def test_externals_by_module(site, modules, tmp_path):
    for folder in ("helper/bin", "ompi/bin", "z/lib"):
        (tmp_path / folder).mkdir(parents=True)
    driver = stand_in(tmp_path / "craype/bin/cc", "a stand-in")
    modules.write("helper/1", f"prepend-path PATH {tmp_path}/helper/bin")
    modules.write("ompi/4", "module load helper", f"prepend-path PATH {tmp_path}/ompi/bin")
    modules.write("z/1", f"setenv ZLIB_ROOT {tmp_path}/z")
    modules.write("PrgEnv-gnu/8", f"prepend-path PATH {driver.parent}")
    site.configure(
        "packages",
        """
        packages:
          openmpi: {externals: [{spec: openmpi@4.1.4, modules: [ompi/4]}]}
          zlib:
            externals:
            - {spec: zlib@1.3, modules: z/1}
            - {spec: zlib@1.2, modules: z/retired}
          gcc:
            externals:
            - spec: gcc@12.3
              prefix: /usr
              modules: PrgEnv-gnu
              extra_attributes: {compilers: {c: cc}}
        """,
    )
    site.configure("config", "config: {find_tools: false}")
    site.environ = {"HPCPKG_ROOT": str(site.root), **modules.environ}

    def externals(warnings=None):
        packages = site_policy(site.workspace(reporter=warnings)).packages
        return {name: [d.external for d in entry.externals] for name, entry in packages.items()}

    found = externals(warnings := WarningCollector())
    assert [external.prefix for external in found["openmpi"]] == [str(tmp_path / "ompi")]
    assert [external.prefix for external in found["zlib"]] == [str(tmp_path / "z")]
    assert found["gcc"][0].attributes["compilers"] == {"c": str(driver)}
    assert "zlib@1.2 is left out" in warnings.messages[0]

    modules.write("ompi/4", f"prepend-path PATH {tmp_path}/helper/bin")
    assert externals()["openmpi"][0].prefix == str(tmp_path / "helper")
    site.environ["MODULEPATH"] = ""  # only the cache can answer now
    assert externals()["zlib"] == found["zlib"]
