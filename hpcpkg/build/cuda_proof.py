"""Shows from a prefix's files that ``+cuda`` took effect, in the way that its recipe declared."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from pathlib import Path

from hpcpkg.base.files import regular_files
from hpcpkg.build.fatbin import DeviceCode, binary_contents, device_code
from hpcpkg.model.receipt import Receipt
from hpcpkg.model.spec import value_words

# A library that is linked, or opened by name as Open MPI and the static runtime open the driver.
_CUDA_LIBRARY = re.compile(
    rb"lib(?:cuda|cudart|nvidia-ml|nvrtc|nvToolsExt|cupti|nccl"
    rb"|cu(?:blas|blasLt|dnn|fft|file|rand|solver|sparse|tensor))\.so"
)
# An archive names no library, only the functions that it calls.
_CUDA_CALL = re.compile(rb"\0(?:cuda|cublas|cufft|nvml|cu)[A-Z][a-z]\w*\0")


def check_cuda(receipt: Receipt, receipts: Mapping[str, Receipt]) -> list[str]:
    """What is wrong with the CUDA code in the prefix. ``receipts`` are those below, by hash."""
    if not receipt.cuda_use or receipt.node.external:
        return []
    files = _files(receipt.prefix)
    if receipt.cuda_use == "link":
        if any(map(_calls_cuda, files)):
            return []
        return [f"+cuda had no effect: the prefix has no CUDA link{_where(receipt, receipts)}"]

    archs = [a for a in value_words(receipt.node.variants.get("cuda_arch", ())) if a != "none"]
    serves = _can_run if receipt.cuda_use == "prebuilt" else _is_compiled_for
    found: set[DeviceCode] = set()
    for file in files:
        found |= device_code(file)
        if found and all(serves(arch, found) for arch in archs):
            return []
    if not found:
        return [f"+cuda had no effect: the prefix has no device code{_where(receipt, receipts)}"]
    held = ", ".join(map(str, sorted(found, key=lambda code: (code.is_ptx, code))))
    missing = (arch for arch in archs if not serves(arch, found))
    return [f"the prefix has no device code for cuda_arch={arch}, only {held}" for arch in missing]


def _files(prefix: Path) -> list[Path]:
    """The regular files, the largest first, since those tend to hold the kernels."""
    readable = (file for file in regular_files(prefix) if os.access(file, os.R_OK))
    return sorted(readable, key=lambda file: -file.stat().st_size)


def _calls_cuda(file: Path) -> bool:
    with binary_contents(file) as data:
        pattern = _CUDA_CALL if data[:7] == b"!<arch>" else _CUDA_LIBRARY
        return pattern.search(data) is not None


def _is_compiled_for(arch: str, found: set[DeviceCode]) -> bool:
    return DeviceCode.for_arch(arch) in found


def _can_run(arch: str, found: set[DeviceCode]) -> bool:
    return any(code.runs_on(DeviceCode.for_arch(arch).capability) for code in found)


def _where(receipt: Receipt, receipts: Mapping[str, Receipt]) -> str:
    cuda = receipt.spec.find("cuda")
    if cuda is None or cuda.node.hash not in receipts:
        return ""
    return f"; the log shows whether the build found {receipts[cuda.node.hash].prefix}"
