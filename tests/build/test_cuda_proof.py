import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hpcpkg.build.inspection.cuda import check_cuda
from hpcpkg.build.inspection.fatbin import device_code
from hpcpkg.model.receipt import Receipt
from support import make_graph, make_node, require
from support.cuda import fatbin, kernel_source
from support.programs import compile_c


def findings(prefix, use, archs="70"):
    node = make_node("app", variants={"cuda": True, "cuda_arch": tuple(archs.split(","))})
    return check_cuda(Receipt(make_graph(node), prefix, cuda_use=use), {})


def library(prefix, *names, file="lib/libapp.so"):
    return compile_c(kernel_source(*names), prefix / file, "-shared")


def archive(prefix, code):
    member = compile_c(code, prefix / "member.o", "-c")
    subprocess.run([require("ar"), "rc", prefix / "libapp.a", member], check=True)
    member.unlink()
    return prefix / "libapp.a"


def test_libraries_and_archives_are_read_alike(tmp_path):
    names = {"sm_70", "sm_90a", "sm_100f", "compute_80"}
    for file in (library(tmp_path, *names), archive(tmp_path, kernel_source(*names))):
        assert set(map(str, device_code(file))) == names


@pytest.mark.slow
@given(cut=st.integers(0, len(fatbin("sm_70", "sm_80")) - 1), noise=st.binary(max_size=8))
def test_a_damaged_fat_binary_hides_no_other(tmp_path_factory, cut, noise):
    file = tmp_path_factory.getbasetemp() / "damaged"
    damaged = fatbin("sm_70", "sm_80")[:cut]
    file.write_bytes(b"\x7fELF" + noise + fatbin("sm_90") + damaged)
    assert set(map(str, device_code(file))) == {"sm_90"}


def test_kernels_may_be_spread_over_files(tmp_path):
    library(tmp_path, "sm_70")
    library(tmp_path, "sm_80", file="plugins/other.so")
    assert findings(tmp_path, "kernels", "70,80") == []


@pytest.mark.parametrize(
    ("arch", "held"),
    [("70", "sm_52"), ("70", "compute_70"), ("86", "sm_80"), ("90a", "sm_90"), ("90", "sm_90a")],
)
def test_kernels_must_be_compiled_for_the_very_architecture(tmp_path, arch, held):
    library(tmp_path, held)
    expected = f"the prefix has no device code for cuda_arch={arch}, only {held}"
    assert findings(tmp_path, "kernels", arch) == [expected]


@pytest.mark.parametrize(
    ("arch", "held", "runs"),
    [
        ("86", "sm_80", True),
        ("80", "sm_86", False),
        ("90", "sm_80", False),
        ("90", "compute_80", True),
        ("70", "compute_75", False),
        ("90", "sm_90a", True),
        ("100", "compute_90a", False),
        ("103", "sm_100f", True),
        ("120", "compute_100f", False),
        ("none", "sm_80", True),
    ],
)
def test_prebuilt_code_must_run_on_the_gpu(tmp_path, arch, held, runs):
    library(tmp_path, held)
    assert (findings(tmp_path, "prebuilt", arch) == []) == runs


@pytest.mark.parametrize("use", ["kernels", "prebuilt", "link"])
def test_text_links_and_metadata_prove_nothing(tmp_path, use):
    prefix = tmp_path / "prefix"
    code = kernel_source("sm_70") + 'const char *driver = "libcuda.so.1";'
    elsewhere = compile_c(code, tmp_path / "other.so", "-shared")
    compile_c(code, prefix / ".hpcpkg/saved.so", "-shared")
    compile_c('const char *options = "--with-cuda=/opt/cuda";', prefix / "app.so", "-shared")
    (prefix / "link.so").symlink_to(elsewhere)
    (prefix / "help.txt").write_text("could not open libcuda.so.1")
    (prefix / "empty").touch()
    [finding] = findings(prefix, use)
    assert ("no CUDA link" if use == "link" else "no device code") in finding


def test_opening_the_driver_by_name_is_a_link(tmp_path):
    compile_c('const char *driver = "libcuda.so.1";', tmp_path / "mca.so", "-shared")
    assert findings(tmp_path, "link") == []


@pytest.mark.parametrize(("function", "proves"), [("cudaFree", True), ("current", False)])
def test_an_archive_links_cuda_if_it_calls_it(tmp_path, function, proves):
    archive(tmp_path, f"void {function}(void); void app(void) {{ {function}(); }}")
    assert (findings(tmp_path, "link") == []) == proves
