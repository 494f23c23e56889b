"""A stand-in for the CUDA toolkit and for its device code, and machines with made-up GPUs."""

import json
import re
import struct
import subprocess
import textwrap

from support.programs import compile_c
from support.site import nodes_of

NVCC = """\
#!/bin/sh
echo "Cuda compilation tools, release 12.4, V12.4.131"
echo "#\\$ _HERE_=$(dirname "$0")" >&2
"""


def fatbin(*names):
    """A fat binary with an empty entry for each name, such as ``sm_70`` or ``compute_80``."""
    entries = b""
    for name in names:
        kind, _, arch = name.partition("_")
        flags = {"a": 0x100000, "f": 0x200000}.get(arch[-1], 0)
        fields = (2 if kind == "sm" else 1, 64, 8, int(arch.rstrip("af")), flags)
        entries += struct.pack("<H2xIQ12xI8xQ16x", *fields) + bytes(8)
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entries)) + entries


def kernel_source(*names):
    """C code that holds ``fatbin(*names)`` where nvcc would put it."""
    data = ",".join(map(str, fatbin(*names)))
    return f'__attribute__((section(".nv_fatbin"))) const unsigned char kernels[] = {{{data}}};\n'


def stand_in_toolkit(prefix):
    """A folder laid out as CUDA 12.4 is, with a runtime, the driver's stub and a stand-in nvcc."""
    runtime = prefix / "lib64/libcudart.so.12"
    compile_c("int cudaFree(void *p) { return 0; }", runtime, "-shared", f"-Wl,-h,{runtime.name}")
    (prefix / "lib64/libcudart.so").symlink_to(runtime.name)
    stub = prefix / "lib64/stubs/libcuda.so"
    compile_c("int cuInit(int flags) { return 34; }", stub, "-shared", "-Wl,-h,libcuda.so.1")
    for name, text in {"include/cuda_runtime.h": "", "bin/nvcc": NVCC}.items():
        (prefix / name).parent.mkdir()
        (prefix / name).write_text(text)
    (prefix / "bin/nvcc").chmod(0o755)
    return prefix


def listed_by_cuobjdump(toolkit, file):
    """The device code that a real toolkit finds in ``file``, as in ``{"sm_70", "compute_70"}``."""
    command = [f"{toolkit}/bin/cuobjdump", "--list-elf", "--list-ptx", file]
    found = re.findall(r"sm_(\w+)\.(cubin|ptx)", subprocess.check_output(command, text=True))
    return {f"{'sm' if kind == 'cubin' else 'compute'}_{arch}" for arch, kind in found}


def describe_machine(site, **facts):
    """Write the profile ``nodes``, and return the options that select it."""
    facts = {"target": "x86_64", "glibc": "2.36", **facts}
    site.configure("machines", json.dumps({"machines": {"nodes": facts}}))
    return ("--machine", "nodes")


def solve(site, spec, **facts):
    """The nodes that ``spec`` is solved to on such a machine, by name."""
    return nodes_of(site, *describe_machine(site, **facts), spec)


def solve_error(site, spec, **facts):
    """The message with which ``spec`` is refused on such a machine, as one line."""
    printed = site.run(*describe_machine(site, **facts), "spec", spec, status=1).stderr
    return " ".join(textwrap.dedent(printed).split())
