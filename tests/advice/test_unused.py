"""What `install` and `doctor` say of an unused MPI, GPU or fabric. All of those are stand-ins."""

import os
import re
import shlex

import pytest

from hpcpkg.host.cluster_gpus import parse_sinfo
from support.programs import stand_in, write_script
from support.site import nodes_of
from support.site_stack import forget_site_stack, on_path, stand_in_openmpi

TRAINER = """
variant("cuda", default=False)
variant("cuda_arch", values=any_combination_of("70", "80"), when="+cuda")
"""
NETWORKED = """
provides("mpi")
variant("cuda", default=False)
variant("fabrics", values=any_combination_of("ucx"))
default_variants("fabrics=ucx", when="host_fabric=verbs")
default_variants("+cuda", under="+cuda")
"""


@pytest.fixture(autouse=True)
def recipes_and_profiles(site):
    site.recipe("trainer", TRAINER)
    site.recipe("app", TRAINER + 'depends_on("mpi")')
    site.recipe("quickmpi", NETWORKED)
    site.configure("machines", "machines: {ib: {fabric: verbs}, plain: {fabric: none}}")
    on_path(site)


def told(site, *args):
    """The warnings of `install`, which `doctor` has to give too."""
    warnings = site.run("install", "--dry-run", *args).stderr
    report = site.run("doctor", *args, status=None).stdout
    for text in re.findall(r"warning: (.*)", warnings):
        assert text in report
    return warnings


def suggested(warnings):
    """The arguments of the install that ``warnings`` suggest."""
    words = shlex.split(re.search(r"`hpcpkg ([^`]*install [^`]*)`", warnings)[1])
    return [word for word in words if word != "install"]


@pytest.mark.slow
def test_nothing_is_said_where_nothing_is_unused(site, tmp_path):
    forget_site_stack(site, stand_in_openmpi(tmp_path / "mpi"))
    assert "warning" not in told(site, "app")
    assert re.search(r"ok +unused", site.run("doctor", status=None).stdout)


def test_the_gpus_of_the_node(site, tmp_path):
    on_path(site, stand_in(tmp_path / "bin/nvidia-smi", "8.0, 550.54.15").parent)
    warnings = told(site, "trainer")
    assert "this node has GPUs (cuda_arch=80), and trainer is built without them" in warnings
    assert nodes_of(site, *suggested(warnings))["trainer"]["variants"]["cuda_arch"] == ["80"]
    assert "warning" not in told(site, "trainer~cuda")


@pytest.mark.slow
def test_the_amd_gpus_of_a_profile(site):
    rocm = TRAINER.replace("cuda_arch", "amdgpu_target").replace("cuda", "rocm")
    site.recipe("both", TRAINER + rocm.replace('"70", "80"', '"gfx90a", "gfx942"'))
    site.configure("machines", "machines: {mi: {amdgpu_target: GFX90A}, a100: {cuda_arch: 80}}")
    site.configure("config", "config: {machine: mi}")
    warnings = told(site, "both")
    assert warnings.count("warning") == 1
    assert "mi has GPUs (amdgpu_target=gfx90a), and both is built without them" in warnings
    assert nodes_of(site, *suggested(warnings))["both"]["variants"]["amdgpu_target"] == ["gfx90a"]
    assert "warning" not in told(site, "both~rocm")

    site.configure("machines", "machines:\n  mi: {amdgpu_target: MI250}")
    assert re.search(r"machines.yaml:2.*gfx90a", site.run("spec", "both", status=1).stderr, re.S)


@pytest.mark.slow
def test_the_gpus_of_a_profile_that_is_not_chosen(site):
    site.configure("machines", "machines: {volta: {cuda_arch: 70}}")
    command = suggested(told(site, "trainer"))
    assert nodes_of(site, *command)["trainer"]["variants"]["cuda_arch"] == ["70"]
    assert "config add config:machine:volta" in site.run("doctor", status=None).stdout


@pytest.mark.slow
def test_the_gpus_that_slurm_lists_are_asked_for_once(site, tmp_path):
    listing = "cpu (null) (null)\nbig gpu:a100:4(S:0-1) milan"
    sinfo = write_script(tmp_path / "bin/sinfo", f"echo >>{tmp_path}/calls; printf '{listing}\\n'")
    on_path(site, sinfo.parent)
    warnings = told(site, "trainer")
    assert "Slurm lists GPUs (a100 in big)" in warnings
    assert "srun --partition=big --gres=gpu:a100:1 hpcpkg machine detect gpu --save" in warnings
    assert nodes_of(site, *suggested(warnings))["trainer"]["variants"]["cuda_arch"] == ["80"]
    assert "Slurm lists GPUs" in site.run("doctor", status=None).stdout
    assert (tmp_path / "calls").read_text() == "\n"
    assert "warning" not in told(site, "--machine", "plain", "trainer")


@pytest.mark.parametrize(
    ("line", "gpus"),
    [
        ("p gpu:4 (null)", [("", "")]),
        ("p gpu:4(S:0) amd,v100-32g", [("", "70")]),
        ("p gpu:nvidia_h100_80gb_hbm3:8,shard:8 intel", [("nvidia_h100_80gb_hbm3", "90")]),
        ("p gpu:V100:2(S:0,1),gpu:l40s:1 (null)", [("V100", "70"), ("l40s", "89")]),
        ("p gpu:mi250x:8 (null)", []),
        ("p gpu:8 mi300a", []),
        ("p craynetwork:4,nogpu:1 a100", []),
    ],
)
def test_what_sinfo_prints(line, gpus):
    assert [(each.model, each.cuda_arch) for each in parse_sinfo(line)] == gpus


@pytest.mark.slow
def test_an_mpi_that_was_loaded_after_the_first_use(site, tmp_path):
    site.configure("packages", "packages: {all: {providers: {mpi: [quickmpi]}}}")
    on_path(site, stand_in_openmpi(tmp_path / "mpi"))
    warnings = told(site, "app")
    assert f"the shell's mpicc is another MPI's: {tmp_path}/mpi/bin/mpicc" in warnings
    assert "hpcpkg external find mpi" in warnings
    assert "hpcpkg external find mpi" in site.run("doctor", status=None).stdout
    site.run("install", "app")
    site.run("external", "find", "mpi")
    assert nodes_of(site, *suggested(warnings))["openmpi"]["external"]


@pytest.mark.slow
def test_a_faulty_mpi_in_the_shell_is_not_suggested(site, tmp_path):
    forget_site_stack(site, stand_in_openmpi(tmp_path / "mpi", "4.1.4"))
    warnings = site.run("doctor", "app", status=None).stdout
    assert "passed over: its version is faulty" in warnings and "^openmpi@4.1.4" not in warnings


@pytest.mark.slow
def test_a_cuda_that_was_loaded_after_the_first_use(site, tmp_path):
    site.recipe("cuda", 'executables = ("^nvcc$",)\ndef detect(self, probe): return Found("12.4")')
    site.recipe("kernel", 'depends_on("cuda")')
    on_path(site, stand_in(tmp_path / "cuda/bin/nvcc", "a stand-in").parent)
    assert "run `hpcpkg external find cuda`" in told(site, "kernel")
    site.run("external", "find", "cuda")
    assert "warning" not in told(site, "kernel") and nodes_of(site, "kernel")["cuda"]["external"]


@pytest.mark.slow
def test_a_found_mpi_that_is_away_for_a_while(site, tmp_path):
    forget_site_stack(site, stand_in_openmpi(tmp_path / "mpi"))
    site.run("install", "app")
    on_path(site)
    (tmp_path / "mpi").rename(tmp_path / "away")
    report = site.run("doctor", "app", status=None).stdout + site.run("doctor", status=1).stdout
    assert report.count(f"was found in {tmp_path}/mpi, and is not there now") == 2
    (tmp_path / "away").rename(tmp_path / "mpi")
    assert site.run("why", "app").stdout == "nothing would be built\n"


@pytest.mark.slow
def test_an_nvidia_smi_that_fails(site, tmp_path):
    on_path(site, write_script(tmp_path / "bin/nvidia-smi", "exit 18").parent)
    assert "shows no GPU, and so trainer is built without CUDA" in told(site, "trainer")


@pytest.mark.slow
def test_the_shells_mpicc_is_not_that_of_the_found_mpi(site, tmp_path):
    folders = stand_in_openmpi(tmp_path / "a"), stand_in_openmpi(tmp_path / "b", "5.0.8")
    forget_site_stack(site, *folders)
    site.run("spec", "app")
    on_path(site, folders[1])
    warnings = told(site, "app")
    assert f"app is built on openmpi@4.1.6 in {tmp_path}/a, and the shell's mpicc" in warnings
    assert nodes_of(site, *suggested(warnings))["openmpi"]["prefix"] == str(tmp_path / "b")


@pytest.mark.slow
def test_a_found_mpi_that_an_installed_one_comes_before(site, tmp_path):
    forget_site_stack(site, stand_in_openmpi(tmp_path / "mpi"))
    assert "not on the site's openmpi@4.1.6" in site.run("install", "quickmpi").stderr
    on_path(site)
    assert nodes_of(site, *suggested(told(site, "app")))["openmpi"]["external"]
    assert "warning" not in told(site, "app ^quickmpi")


@pytest.mark.slow
def test_an_mpi_module_that_is_not_loaded(site, tmp_path):
    (tmp_path / "modules/OpenMPI").mkdir(parents=True)
    site.run("install", "app ^quickmpi")
    site.environ["MODULEPATH"] = f"{site.root}/modules/tcl:{tmp_path}/absent"
    assert "warning" not in told(site, "app")
    site.environ["MODULEPATH"] += f":{tmp_path}/modules"
    assert "`module load OpenMPI` and `hpcpkg external find mpi`" in told(site, "app")


@pytest.mark.slow
def test_an_mpi_installed_by_name_without_the_fabric_or_cuda(site):
    site.run("--machine", "plain", "install", "quickmpi")
    warnings = told(site, "--machine", "ib", "app")
    assert "cannot use the machine's verbs fabric without quickmpi fabrics=ucx" in warnings
    assert "hpcpkg external find rdma-core" in warnings
    assert nodes_of(site, *suggested(warnings))["quickmpi"]["variants"]["fabrics"] == ["ucx"]
    assert "warning" not in told(site, "--machine", "ib", "app ^quickmpi fabrics=none")
    warnings = told(site, "--machine", "plain", "app+cuda cuda_arch=70")
    assert "cannot take GPU buffers" in warnings
    assert nodes_of(site, *suggested(warnings))["quickmpi"]["variants"]["cuda"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fabric", "lacking", "library"),
    [("verbs", "ucx+verbs", "rdma-core"), ("slingshot", "libfabric fabrics=cxi", "libfabric")],
)
def test_a_fabric_whose_library_the_site_does_not_show(site, fabric, lacking, library):
    site.configure("machines", f"machines: {{nodes: {{fabric: {fabric}}}}}")
    report = site.run("--machine", "nodes", "doctor", "openmpi", status=None).stdout
    assert f"fabric without {lacking}\n" in report and f"external find {library}" in report
    report = site.run("--machine", "nodes", "doctor", status=None).stdout
    assert f"no library for the machine's {fabric} fabric is known" in report


def test_an_environment_is_told_what_to_write(site, tmp_path):
    on_path(site, stand_in(tmp_path / "bin/nvidia-smi", "8.0, 550.54.15").parent)
    (tmp_path / "env").mkdir()
    (tmp_path / "env/hpcpkg.yaml").write_text("hpcpkg: {specs: [trainer]}")
    assert "write `trainer+cuda` in the env" in site.run("-e", tmp_path / "env", "install").stderr


@pytest.mark.slow
@pytest.mark.parametrize("by_patch", [True, False])
def test_an_install_from_before_a_fix_is_named_and_not_reused(site, by_patch):
    site.environ["PATH"] = os.defpath
    recipe = site.recipe("lib", files={"sum": "wrong\n"})
    site.run("install", "lib")
    old = nodes_of(site, "lib")["lib"]
    recipe.with_name("sum.patch").write_text("--- a/sum\n+++ b/sum\n@@ -1 +1 @@\n-wrong\n+right\n")
    fix = 'patch("sum.patch", fixes="sums are wrong")'
    if not by_patch:
        fix = f'faulty("@1", msg="sums are wrong", built_by="{old["inputs"]["recipe"][:16]}")\n'
        fix += 'def patch(self, ctx): ctx.replace("sum", "wrong", "right")'
    site.recipe("lib", fix, files={"sum": "wrong\n"})
    assert f"{old['hash'][:7]} is faulty: sums are wrong" in site.run("doctor", status=1).stdout
    assert "faulty" not in site.run("install", "lib@1.0").stderr
    assert site.installed() == ["lib", "lib"]


@pytest.mark.slow
def test_doctor_names_the_installs_of_a_faulty_version(site, tmp_path):
    site.recipe("lib", versions=("2.0", "1.0"))
    site.recipe("user", 'depends_on("lib")')
    (tmp_path / "env").mkdir()
    (tmp_path / "env/hpcpkg.yaml").write_text("hpcpkg: {specs: [user ^lib@1]}")
    site.run("-e", tmp_path / "env", "install")
    site.recipe("lib", 'faulty("@1", msg="sums are wrong")', versions=("2.0", "1.0"))
    report = site.run("doctor", status=1).stdout
    assert re.search(r"lib@1.0/\w+ is faulty: sums are wrong\n +used by user@1.0/", report)
    assert "lib@1.0 is faulty" in site.run("-e", tmp_path / "env", "install").stderr
    assert nodes_of(site, "user")["lib"]["version"] == "2.0"
