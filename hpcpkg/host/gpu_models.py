"""The CUDA architecture of NVIDIA's data-centre GPUs, by the name of the model."""

from __future__ import annotations

import re

_MODELS = {
    "37": "k80",
    "60": "p100",
    "70": "v100s?",
    "75": "t4",
    "80": "a100|a30|a800",
    "86": "a40|a10g?|a[456]000",
    "89": "l4|l40s?",
    "90": "g?h[12]00|h800",
    "100": "g?b200",
}
_OTHER_MAKERS = r"mi\d+[a-z]?|instinct|radeon|pvc|max\d+"


def cuda_arch_of(text: str) -> str:
    """``70`` for ``Tesla V100-SXM2`` or ``v100_32g``; empty if ``text`` names no known model."""
    return next((arch for arch, models in _MODELS.items() if _has_word(text, models)), "")


def names_another_maker(text: str) -> bool:
    """Whether ``text`` names a GPU of AMD's or Intel's."""
    return _has_word(text, _OTHER_MAKERS)


def _has_word(text: str, pattern: str) -> bool:
    return re.search(rf"(?i)(?<![a-z\d])({pattern})(?![a-z\d])", text) is not None
