"""Stand-ins for a site's MPI, CUDA and NCCL, and for its GPUs and Slurm."""

import struct

from support.cuda import fatbin
from support.programs import compile_c, stand_in, write_script


def stand_in_openmpi(prefix, version="4.1.6", components=("pml:ucx",), comment=""):
    """Commands that answer as Open MPI's do, and an empty library. Returns its ``bin``."""
    lines = [f"ompi:version:full:{version}", "bindings:mpif.h:yes (all)"]
    stand_in(prefix / "bin/ompi_info", "\n".join([*lines, *(f"mca:{c}:x" for c in components)]))
    write_script(prefix / "bin/mpicc", "exit 1")
    (prefix / "include").mkdir(exist_ok=True)
    (prefix / "include/mpi.h").write_text("#define OPEN_MPI 1\n")
    signature = f'__asm__(".ident \\"{comment}\\"");' if comment else ""
    compile_c(f"{signature} int MPI_Init;", prefix / "lib/libmpi.so", "-shared")
    return prefix / "bin"


def stand_in_cuda(prefix, version):
    """An nvcc that prints its version, beside empty headers and libraries. Returns its ``bin``."""
    release = version.rpartition(".")[0]
    stand_in(prefix / "bin/nvcc", f"Cuda compilation tools, release {release}, V{version}")
    for name in ("include/cuda_runtime.h", "include/cublas_v2.h"):
        (prefix / name).parent.mkdir(exist_ok=True)
        (prefix / name).touch()
    for name in ("cudart", "cublas"):
        compile_c("int stand_in;", prefix / f"lib64/lib{name}.so", "-shared")
    return prefix / "bin"


def stand_in_nccl(prefix, version, cuda, *archs):
    """A library with NCCL's header and empty kernels, as that major release of CUDA marks them."""
    kernels = bytearray(fatbin(f"compute_{archs[-1]}", *(f"sm_{arch}" for arch in archs)))
    struct.pack_into("<H", kernels, 16 + 26, cuda - 4)
    code = f"const unsigned char kernels[] = {{{','.join(map(str, kernels))}}};"
    compile_c(code, prefix / "lib/libnccl.so.2", "-shared")
    (prefix / "lib/libnccl.so").symlink_to("libnccl.so.2")
    numbers = zip(("MAJOR", "MINOR", "PATCH"), version.split("."))
    (prefix / "include").mkdir()
    (prefix / "include/nccl.h").write_text("".join(f"#define NCCL_{k} {n}\n" for k, n in numbers))
    return prefix


def forget_site_stack(site, *folders):
    """Make the next run look for the site's stack, with only ``folders`` on the PATH."""
    for record in site.root.glob("host-tools/*-stack.json"):
        record.unlink()
    on_path(site, *folders)


def on_path(site, *folders):
    site.environ = {n: v for n, v in site.environ.items() if n.startswith(("HPCPKG", "PYTHON"))}
    site.environ["PATH"] = ":".join(map(str, folders))
