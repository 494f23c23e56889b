"""HDF5 and Open MPI move from one zlib to another, and a program from MPICH to Intel's MPI."""

import json
import re
import subprocess
import sys

import pytest

from hpcpkg.recipe.smoke import ON_THIS_HOST
from support import CHECKOUT, Stack, require
from support.environments import Folder
from support.real_mpi import EXPECTED_OUTPUT
from support.replacing import c_package, compiled, files_naming

pytestmark = [pytest.mark.long, pytest.mark.timeout(3600)]

COMPRESS = """
    seq 1000 > n.txt
    printf '%s\\n' 'INPUT-CLASS TEXTIN' 'OUTPUT-CLASS IN' 'RANK 1' 'DIMENSION-SIZES 1000' > n.cfg
    h5import n.txt -c n.cfg -o plain.h5
    h5repack -f GZIP=6 plain.h5 small.h5
    h5diff plain.h5 small.h5
    LD_DEBUG=libs h5dump -p small.h5 2>&1
    LD_DEBUG=libs mpirun -n 2 true 2>&1
"""


def test_hdf5_and_open_mpi_move_to_another_zlib(stack, openmpi, tmp_path):
    hdf5 = stack.install(f"hdf5+mpi+tools ^openmpi{openmpi}")
    site = Stack(tmp_path / "root")
    site.configure("upstreams", f"upstreams: {{shared: {{install_tree: {stack.root}/store}}}}")
    site.configure("config", "config: {rollback_states: 0}")
    environment = Folder(site, f"specs: [hdf5{hdf5}]")
    environment.run("install")

    # The first move is out of the shared store, so that gc can remove what the second leaves.
    environment.run("replace", "-y", "zlib", "zlib cflags=-O1")
    old = [
        node["prefix"]
        for node in json.loads(site.run("find", "--json", "--install-tree", "local").stdout)
        if not node["external"]
    ]
    said = environment.run("replace", "-y", "zlib", "zlib@1.2.13 cflags=-O2").stderr
    assert re.findall(r"(?m)^(\w+) +(\w+)@.* for ", said) == [
        ("build", "zlib"),
        ("relink", "openmpi"),
        ("relink", "hdf5"),
    ]
    site.run("gc", "-y")

    locked = environment.locked()
    zlib = site.prefix(f"/{locked['zlib@1.2.13']}")
    assert len(old) == 3 and list(zlib.parent.iterdir()) == [zlib]
    for prefix in old:
        assert files_naming(site.root / "store", f"{prefix}/") == []
    printed = environment.run(
        "run", "--", "sh", "-ec", COMPRESS, cwd=tmp_path, env=ON_THIS_HOST
    ).stdout
    assert "COMPRESSION DEFLATE" in printed and "999, 1000" in printed
    mapped = re.findall(r"calling init: (\S+/libz\.so\S*)", printed)
    assert len(mapped) > 1 and set(mapped) == {f"{zlib}/lib/libz.so.1"}
    environment.run("test", "hdf5", "openmpi")
    environment.run("verify")


def test_a_program_moves_from_mpich_to_intel_mpi(site):
    """conda-forge's MPICH, installed by a recipe, stands for one that hpcpkg compiled."""
    conda, intel = site.folder / "conda", site.folder / "intel"
    create = [require("micromamba"), "create", "-qy", "-r", site.folder / "mamba", "-p", conda]
    subprocess.run([*create, "-c", "conda-forge", "mpich=4.2"], check=True)
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--ignore-installed"]
    subprocess.run(
        [*pip, "--prefix", intel, "impi-rt==2021.19.0", "impi-devel==2021.19.0"], check=True
    )
    copy = f"cp -a {conda}/include/mpi*.h $P/include; cp -a {conda}/lib/*.so* $P/lib"
    recipe = 'provides("mpi@:4.0")\nstrict_inspection = False\noptional_libraries = ("*",)'
    c_package(site, "mpich", copy, more=recipe)
    source = {"sum.c": (CHECKOUT / "repo/packages/openmpi/check.c").read_text()}
    c_package(site, "app", "$CC sum.c -lmpi -o $P/bin/app", source, needs=["mpi"])
    site.run("install", "app ^mpich")
    external = {"spec": "intel-oneapi-mpi@2021.19.0", "prefix": str(intel)}
    site.configure("packages", f"packages: {{intel-oneapi-mpi: {{externals: [{external}]}}}}")

    site.run("replace", "-y", "mpich", "intel-oneapi-mpi")
    site.run("gc", "-y")
    assert (site.installed(), compiled(site)) == (["app"], ["mpich", "app"])
    assert (
        f"{intel}/lib/libmpi.so.12"
        in site.run("run", "app", "--", "sh", "-c", "ldd $(which app)").stdout
    )
    one_host = {"I_MPI_FABRICS": "shm", "I_MPI_HYDRA_BOOTSTRAP": "fork", "I_MPI_HYDRA_IFACE": "lo"}
    launch = ["mpiexec", "-hosts", "127.0.0.1", "-n", "2", "app"]
    printed = site.run("run", "app", "--", *launch, env=one_host).stdout
    assert sorted(printed.splitlines()) == EXPECTED_OUTPUT
