"""Rehearses `install lbann+cuda cuda_arch=70` and `load lbann`, with the shipped recipes.

The packages whose source no index holds are built from the stand-ins beside this file. All else is
real. A stand-in's build has the hash of the real one, so it goes into a root of its own that is
removed afterwards; the shared store, which gets the real packages, is only that root's upstream.
"""

import ctypes.util
import hashlib
import json
import re
import shlex
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

from hpcpkg.base.elf import read_dynamic
from support import Stack
from support.real_mpi import install_cuda_openmpi, rdma_core_options

pytestmark = [pytest.mark.long, pytest.mark.timeout(4 * 3600)]

REQUEST = "lbann+cuda cuda_arch=70"
SOURCES = Path(__file__).with_name("stand-ins")
WITH_KERNELS = {
    "aluminum": "libAl.so",
    "hydrogen": "libHydrogen_CUDA.so",
    "dihydrogen": "libH2Core.so",
    "lbann": "liblbann.so",
}
STAND_INS = {*WITH_KERNELS, "clara", "conduit", "zstr"}
DRIVER = {"libcuda.so.1", "libnvidia-ml.so.1"}
HAS_DRIVER = ctypes.util.find_library("cuda") is not None


def pack_stand_in(name, folder):
    """Write the archive of one stand-in, and return it as an entry of `equivalent_sources`."""
    path = folder / f"{name}-stand-in.tar.gz"
    with tarfile.open(path, "w:gz") as archive:
        archive.add(SOURCES / name, "stand-in")
        archive.add(SOURCES / "modules", "stand-in/cmake/stand-in")
    return {"url": path.as_uri(), "sha256": hashlib.sha256(path.read_bytes()).hexdigest()}


def exact_spec(node, nodes):
    """A request for one of the `nodes` of `spec --json`, over those of them that are installed."""
    words = [f"{node['name']}@={node['version']}"]
    for name, value in node["variants"].items():
        if isinstance(value, bool):
            words.append(f"{'+' if value else '~'}{name}")
        else:
            words.append(f"{name}={value if isinstance(value, str) else ','.join(value)}")
    below = [nodes[edge["name"]] for edge in node["dependencies"]]
    installed = [each for each in below if not each["external"] and Path(each["prefix"]).exists()]
    return " ".join([*words, *(f"^/{each['hash']}" for each in installed)])


class Rehearsal(Stack):
    """A root in which `request` is installed: the stand-ins here, and the rest in `shared`."""

    def __init__(self, root, shared, request):
        super().__init__(root)
        upstream = {"real": {"install_tree": str(shared.root / "store")}}
        self.configure("upstreams", json.dumps({"upstreams": upstream}))
        install_cuda_openmpi(shared)
        self.run("config", "add", rdma_core_options(shared)[1])
        nodes = self.solve(request)
        real = [node for name, node in nodes.items() if name not in STAND_INS]
        missing = [exact_spec(node, nodes) for node in real if not Path(node["prefix"]).exists()]
        if missing:
            shared.run(*rdma_core_options(shared), "install", *missing)

        archives = {
            f"{name}@{nodes[name]['version']}": [pack_stand_in(name, self.root)]
            for name in STAND_INS
        }
        self.configure("config", json.dumps({"config": {"equivalent_sources": archives}}))
        self.messages = self.run("install", request).stderr
        self.nodes = self.solve(request)
        self.prefixes = {name: Path(node["prefix"]) for name, node in self.nodes.items()}

    def solve(self, request):
        nodes = json.loads(self.run("spec", "--json", request).stdout)["nodes"]
        return {node["name"]: node for node in nodes}

    def series(self, name):
        return ".".join(self.nodes[name]["version"].split(".")[:2])

    def with_a_driver(self, folder):
        """Shell code after which a program loads: with the toolkit's stubs, if it has to."""
        if HAS_DRIVER:
            return ""
        for name in DRIVER:
            (folder / name).symlink_to(self.prefixes["cuda"] / "lib64/stubs" / Path(name).stem)
        # Open MPI asks the driver where each buffer is, and a stub answers with an error.
        return f"export LD_LIBRARY_PATH={shlex.quote(str(folder))} OMPI_MCA_accelerator=null\n"


@pytest.fixture(scope="module", params=["", " ^python@3.13"], ids=["default", "python-3.13"])
def rehearsal(request, stack, tmp_path_factory):
    root = tmp_path_factory.mktemp("stand-ins-not-lbann")
    try:
        yield Rehearsal(root, stack, REQUEST + request.param)
    finally:
        shutil.rmtree(root / "store", ignore_errors=True)


def test_the_stand_ins_and_nothing_else_are_in_the_scratch_store(rehearsal):
    here = {name for name, prefix in rehearsal.prefixes.items() if rehearsal.root in prefix.parents}
    assert here == STAND_INS
    for name in STAND_INS:
        receipt = "".join(f.read_text() for f in rehearsal.prefixes[name].glob(".hpcpkg/*.json"))
        assert f"{name}-stand-in.tar.gz" in receipt


def test_the_mpi_takes_gpu_buffers_over_infiniband(rehearsal):
    mpi, ucx = (rehearsal.nodes[name]["variants"] for name in ("openmpi", "ucx"))
    assert mpi["cuda"] and "ucx" in mpi["fabrics"]
    assert ucx["cuda"] and ucx["verbs"]


def test_no_option_of_a_recipe_is_unknown_to_its_build(rehearsal):
    assert "were ignored" not in rehearsal.messages


def test_every_prefix_is_whole_and_passes_its_smoke_test(rehearsal):
    rehearsal.run("verify", "lbann")
    for name in WITH_KERNELS:
        rehearsal.run("test", name)


@pytest.mark.parametrize(
    ("name", "library"),
    [*WITH_KERNELS.items(), ("nccl", "libnccl.so"), ("cutensor", "libcutensor.so")],
)
def test_there_is_code_for_a_v100(rehearsal, name, library):
    cuobjdump = rehearsal.prefixes["cuda"] / "bin/cuobjdump"
    command = [cuobjdump, "--list-elf", rehearsal.prefixes[name] / "lib" / library]
    found = set(re.findall(r"sm_\w+", subprocess.check_output(command, text=True)))
    assert found == {"sm_70"} if name in STAND_INS else "sm_70" in found


def test_no_stub_is_on_a_run_path_or_in_the_environment(rehearsal):
    built = [rehearsal.prefixes[n] for n, node in rehearsal.nodes.items() if not node["external"]]
    files = [f for prefix in built for f in (*prefix.glob("bin/*"), *prefix.glob("lib/**/*.so*"))]
    run_paths = {file: dynamic.run_path for file in files if (dynamic := read_dynamic(file))}
    assert run_paths[rehearsal.prefixes["lbann"] / "bin/lbann"]
    assert not [file for file, folders in run_paths.items() if "stubs" in ":".join(folders)]
    assert "stubs" not in rehearsal.run("load", "--sh", "lbann").stdout


def test_each_library_is_the_graphs_and_only_the_driver_can_be_missing(rehearsal, tmp_path):
    printed = rehearsal.shell("lbann", 'ldd "$(command -v lbann)"', tmp_path)
    found = dict(re.findall(r"(\S+) => (\S+)", printed))
    missing = {name for name, path in found.items() if path == "not"}
    assert missing == (set() if HAS_DRIVER else DRIVER)
    packages = {
        **dict.fromkeys(["cublas", "cudart", "cufft", "cusolver", "nvToolsExt"], "cuda"),
        **{name: name for name in ("cudnn", "cutensor", "hdf5", "hwloc", "nccl", "openblas")},
        "mpi": "openmpi",
        "protobuf": "protobuf",
        "spdlog": "spdlog",
        "z": "zlib",
        f"python{rehearsal.series('python')}": "python",
    }
    for library, package in packages.items():
        [path] = [path for name, path in found.items() if name.startswith(f"lib{library}.so")]
        assert rehearsal.prefixes[package] in Path(path).resolve().parents, library


def test_the_program_starts_and_says_that_it_is_a_stand_in(rehearsal, tmp_path):
    script = rehearsal.with_a_driver(tmp_path) + "lbann --version"
    assert "stand-in for LBANN" in rehearsal.shell("lbann", script, tmp_path)


def test_the_front_end_imports_with_the_graphs_numpy_and_protobuf(rehearsal, tmp_path):
    code = "import lbann, numpy, google.protobuf as p; print(numpy.__file__, p.__file__, sep=',')"
    printed = rehearsal.shell("lbann", f'python -c "{code}"', tmp_path)
    numpy, protobuf = map(Path, printed.strip().split(","))
    assert rehearsal.prefixes["py-numpy"] in numpy.parents
    assert rehearsal.prefixes["py-protobuf"] in protobuf.parents


def test_two_ranks_get_the_right_answer_from_every_dependency(rehearsal, tmp_path):
    script = rehearsal.with_a_driver(tmp_path) + (
        "python -c 'import lbann; print(lbann.describe(4))' > model.prototext\n"
        "mpirun -n 2 lbann --prototext model.prototext"
    )
    printed = rehearsal.shell("lbann", script, tmp_path)
    gpu = Path("/dev/nvidiactl").exists()
    assert dict(re.findall(r"^\* (.+): (.*)$", printed, re.MULTILINE)) == {
        "ranks": "2",
        "mpi sum": "3",
        "mpi is cuda-aware": "yes",
        "hdf5 sum": "3",
        "hwloc threads": "6",
        "lapack solution": "1.000000 3.000000",
        "openmp threads": "2",
        "protobuf sum": "10.000000",
        "numpy sum": "6",
        "cereal copy": "42",
        "zlib copy": "stand-in",
        "spdlog line": "warning 0x2a",
        **{
            name: rehearsal.series(name) for name in ("cuda", "cudnn", "cutensor", "nccl", "python")
        },
        **dict.fromkeys(["cublas", "cufft", "cusolver"], "as its header"),
        **dict.fromkeys(["driver", "nvml"], "ready" if gpu else "no GPU"),
        **{f"{name} kernel": "42" if gpu else "no GPU" for name in WITH_KERNELS},
    }
