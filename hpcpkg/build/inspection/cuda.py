"""Checks in a prefix's files that ``+cuda`` took effect, in the way that its recipe declared."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from pathlib import Path

from hpcpkg.base.files import regular_files
from hpcpkg.build.inspection.fatbin import DeviceCode, binary_contents, device_code
from hpcpkg.model.receipt import Receipt
from hpcpkg.model.spec import value_words

# Matches a linked library, or one opened by name, as Open MPI and static cudart open the driver.
_CUDA_LIBRARY = re.compile(
    rb"lib(?:cuda|cudart|nvidia-ml|nvrtc|nvToolsExt|cupti|nccl"
    rb"|cu(?:blas|blasLt|dnn|fft|file|rand|solver|sparse|tensor))\.so"
)
# A static archive names no libraries, only the functions that it calls.
_CUDA_CALL = re.compile(rb"\0(?:cuda|cublas|cufft|nvml|cu)[A-Z][a-z]\w*\0")


def check_cuda(receipt: Receipt, receipts: Mapping[str, Receipt]) -> list[str]:
    """The problems with the prefix's CUDA code. ``receipts`` are its dependencies', by hash."""
    if not receipt.cuda_use or receipt.node.external:
        return []
    files = [file for file in regular_files(receipt.prefix) if os.access(file, os.R_OK)]
    files.sort(key=lambda file: -file.stat().st_size)  # large files tend to hold the kernels
    if receipt.cuda_use == "link":
        if any(map(_calls_cuda, files)):
            return []
        return [f"+cuda had no effect: the prefix has no CUDA link{_log_hint(receipt, receipts)}"]

    archs = [a for a in value_words(receipt.node.variants.get("cuda_arch", ())) if a != "none"]
    found: set[DeviceCode] = set()

    def is_supported(arch: str) -> bool:
        wanted = DeviceCode.for_arch(arch)
        if receipt.cuda_use == "prebuilt":
            return any(code.runs_on(wanted.capability) for code in found)
        return wanted in found

    for file in files:
        found |= device_code(file)
        if found and all(map(is_supported, archs)):
            return []
    if not found:
        return [f"+cuda had no effect: the prefix has no device code{_log_hint(receipt, receipts)}"]
    present = ", ".join(map(str, sorted(found, key=lambda code: (code.is_ptx, code))))
    missing = (arch for arch in archs if not is_supported(arch))
    return [
        f"the prefix has no device code for cuda_arch={arch}, only {present}" for arch in missing
    ]


def _calls_cuda(file: Path) -> bool:
    with binary_contents(file) as data:
        pattern = _CUDA_CALL if data[:7] == b"!<arch>" else _CUDA_LIBRARY
        return pattern.search(data) is not None


def _log_hint(receipt: Receipt, receipts: Mapping[str, Receipt]) -> str:
    cuda = receipt.spec.find("cuda")
    if cuda is None or cuda.node.hash not in receipts:
        return ""
    return f"; the log shows whether the build found {receipts[cuda.node.hash].prefix}"
