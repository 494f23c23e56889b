"""The kinds of GPU whose architecture a variant can choose with ``variant(..., gpu=KIND)``."""

from typing import NamedTuple


class GpuKind(NamedTuple):
    """How the architectures of one vendor's GPUs are written."""

    switch: str  # the usual variant that turns on support for them
    variant: str  # the usual variant for their architectures, which is also a machine's key
    pattern: str  # a regular expression that the start of every architecture matches
    code_prefix: str  # what compilers put before an architecture, as in sm_80
    suggested: str  # the architecture to suggest where the request names none
    naming: str  # what the vendor calls an architecture
    examples: str


GPU_KINDS = {
    "nvidia": GpuKind(
        switch="cuda",
        variant="cuda_arch",
        pattern=r"\d",
        code_prefix="sm_",
        suggested="80",
        naming="compute capability",
        examples="70 (V100), 80 (A100), 86 (A40), 89 (L40), 90 (H100, H200, GH200), 100 (B200)",
    ),
    "amd": GpuKind(
        switch="rocm",
        variant="amdgpu_target",
        pattern="gfx",
        code_prefix="",
        suggested="gfx90a",
        naming="LLVM target",
        examples="gfx90a (MI250), gfx942 (MI300)",
    ),
}
