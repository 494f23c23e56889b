"""What the recipes of MPI and its libraries read from an install.

The installs are stand-ins: empty files where a real one has its files, and scripts that print what
its commands print. tests/real has the same checks for real builds.
"""

import os

import pytest

from hpcpkg.externals.finder import Finder
from support.programs import stand_in, write_script

MULTIARCH = f"lib/{os.uname().machine}-linux-gnu"


def touch(prefix, *names):
    for name in names:
        (prefix / name).parent.mkdir(parents=True, exist_ok=True)
        (prefix / name).touch()


def found(site, name, prefix):
    return Finder(site.workspace()).in_folders(name, [prefix])


def specs(site, name, prefix):
    return [str(install.spec) for install in found(site, name, prefix)]


def open_mpi(prefix, version, *components, built_for=None):
    lines = [
        f"ompi:version:full:{version}",
        f"config:cli: '--prefix={built_for or prefix}' '--disable-debug'",
        "bindings:mpif.h:yes (all)",
        *(f'mca:{name}:version:"component:{version}"' for name in components),
    ]
    stand_in(prefix / "bin/ompi_info", "\n".join(lines))


def test_open_mpi_as_debian_lays_it_out(site, tmp_path):
    open_mpi(tmp_path, "4.1.6", "pml:ucx", "mtl:ofi", "plm:slurm")
    headers = tmp_path / MULTIARCH / "openmpi/include"
    stand_in(tmp_path / "bin/mpicc.openmpi", f"{headers} {headers}/openmpi")
    touch(tmp_path, f"{MULTIARCH}/openmpi/lib/openmpi3/mca_mtl_psm2.so")
    assert specs(site, "openmpi", tmp_path) == []
    touch(headers, "mpi.h")
    wanted = "openmpi@4.1.6~cuda+fortran fabrics=ofi,psm2,ucx schedulers=slurm"
    assert specs(site, "openmpi", tmp_path) == [wanted]
    assert not found(site, "openmpi", tmp_path)[0].external.attributes


def test_open_mpi_5_is_cuda_aware_though_this_node_cannot_load_that_plugin(site, tmp_path):
    open_mpi(tmp_path, "5.0.7", "accelerator:null")
    stand_in(tmp_path / "bin/mpicc", "")
    stand_in(tmp_path / "bin/prte_info", "  MCA ras: gridengine (MCA v2.1.0, API v2.0.0)")
    touch(tmp_path, "include/mpi.h", "lib/openmpi/mca_accelerator_cuda.so")
    wanted = "openmpi@5.0.7+cuda+fortran fabrics=none schedulers=sge"
    assert specs(site, "openmpi", tmp_path) == [wanted]


def test_an_open_mpi_that_was_built_for_another_place_is_told_where_it_is(site, tmp_path):
    open_mpi(tmp_path, "4.1.7a1", "btl:smcuda", built_for="/build-result/hpcx/ompi")
    write_script(tmp_path / "bin/mpicc", "exit 1")  # as it does without OPAL_PREFIX
    touch(tmp_path, "include/mpi.h")
    (install,) = found(site, "openmpi", tmp_path)
    assert str(install.spec).startswith("openmpi@4.1.7+cuda")
    assert install.external.attributes == {"environment": {"set": {"OPAL_PREFIX": str(tmp_path)}}}


def test_mpich_as_debian_lays_it_out(site, tmp_path):
    stand_in(tmp_path / "bin/mpichversion", "MPICH Version:    \t4.2.1\nMPICH Device:  ch4:ucx")
    stand_in(tmp_path / "bin/mpicc.mpich", f"gcc -I{tmp_path}/include/arch/mpich -lmpich")
    assert specs(site, "mpich", tmp_path) == []
    touch(tmp_path, "include/arch/mpich/mpi.h")
    assert specs(site, "mpich", tmp_path) == ["mpich@4.2.1~cuda~fortran device=ch4 netmod=ucx"]
    touch(tmp_path, f"{MULTIARCH}/libmpichfort.so", f"{MULTIARCH}/pkgconfig/mpich.pc")
    (tmp_path / MULTIARCH / "pkgconfig/mpich.pc").write_text("Libs.private: -lcudart -lucp")
    assert specs(site, "mpich", tmp_path) == ["mpich@4.2.1+cuda+fortran device=ch4 netmod=ucx"]


def test_ucx_has_only_the_transports_whose_plugins_are_installed(site, tmp_path):
    macros = "".join(f"\n#define {name} 1" for name in ("ENABLE_MT", "HAVE_CUDA", "HAVE_TL_RC"))
    stand_in(tmp_path / "bin/ucx_info", f"# Library version: 1.18.1{macros}")
    touch(tmp_path, "include/ucp/api/ucp.h", "lib64/ucx/libuct_ib.so.0")
    wanted = "ucx@1.18.1~cma~cuda~dc+rc~rdmacm+thread_multiple~ud+verbs"
    assert specs(site, "ucx", tmp_path) == [wanted]


def test_libfabric_has_providers_whose_devices_this_node_lacks(site, tmp_path):
    stand_in(tmp_path / "bin/fi_info", "ofi_rxm:\n    version: 115.20\ntcp:\n    version: 115.20")
    touch(tmp_path, "lib64/pkgconfig/libfabric.pc", "lib64/libfabric/libpsm3-fi.so")
    (tmp_path / "lib64/pkgconfig/libfabric.pc").write_text("Name: libfabric\nVersion: 1.15.2.0\n")
    (tmp_path / "lib64/libfabric.so").write_bytes(b"\0libcxi.so.1\0libcudart.so\0")
    assert specs(site, "libfabric", tmp_path) == []
    touch(tmp_path, "include/rdma/fabric.h")
    wanted = "libfabric@1.15.2.0+cuda fabrics=cxi,psm3,rxm,tcp"
    assert specs(site, "libfabric", tmp_path) == [wanted]


def test_rdma_core_is_what_its_headers_offer(site, tmp_path):
    touch(tmp_path, "lib/libibverbs.so.1.14.50.0")
    (tmp_path / "lib/libibverbs.so").symlink_to("libibverbs.so.1.14.50.0")
    assert specs(site, "rdma-core", tmp_path) == []
    touch(tmp_path, "include/infiniband/verbs.h")
    assert specs(site, "rdma-core", tmp_path) == ["rdma-core@50.0~rdmacm"]
    touch(tmp_path, "include/rdma/rdma_cma.h")
    assert specs(site, "rdma-core", tmp_path) == ["rdma-core@50.0+rdmacm"]


@pytest.mark.parametrize(
    ("name", "command", "output", "header"),
    [
        ("slurm", "srun", "slurm 23.11.4", "slurm/pmi2.h"),
        ("openpbs", "qstat", "pbs_version = 23.11.4", "tm.h"),
    ],
)
def test_a_scheduler_without_headers_is_not_one_to_build_on(
    site, tmp_path, name, command, output, header
):
    stand_in(tmp_path / "bin" / command, output)
    assert specs(site, name, tmp_path) == []
    touch(tmp_path, f"include/{header}")
    assert specs(site, name, tmp_path) == [f"{name}@23.11.4"]
