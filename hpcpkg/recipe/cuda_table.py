"""Which GPUs, host compilers, glibc releases and drivers each CUDA toolkit supports."""

from __future__ import annotations

# The values of cuda_arch, the toolkits that compile for them, and the GPUs.
ARCHITECTURES = (
    ("35 37",               ":11.8",     "Kepler"),
    ("50 52 53",            ":12.9",     "Maxwell"),
    ("60 61 62",            "8.0:12.9",  "Pascal"),
    ("70 72",               "9.0:12.9",  "Volta"),
    ("75",                  "10.0:",     "Turing"),
    ("80",                  "11.0:",     "Ampere"),
    ("86",                  "11.1:",     "Ampere"),
    ("87",                  "11.4:",     "Ampere"),
    ("89",                  "11.8:",     "Ada"),
    ("90",                  "11.8:",     "Hopper"),
    ("90a",                 "12.0:",     "Hopper"),
    ("100 100a 120 120a",   "12.8:",     "Blackwell"),
    ("101",                 "12.8:12.9", "the name sm_101, for sm_110"),
    ("100f 103 103a",       "12.9:",     "Blackwell"),
    ("120f 121",            "12.9:",     "Blackwell"),
    ("110",                 "13.0:",     "Blackwell"),
)  # fmt: skip

# A release of the compiler, and the first toolkit whose crt/host_config.h accepts it. The last
# row of each is a release that no toolkit in the recipe accepts.
HOST_COMPILERS = {
    "gcc": (
        ("10",   "11.1"),
        ("11",   "11.5"),
        ("11.2", "11.6"),  # nvcc 11.5 accepts it, and then cannot parse its <functional>
        ("12",   "12.0"),
        ("13",   "12.4"),
        ("14",   "12.8"),
        ("15",   "13.0"),
        ("16",   "13.4"),
    ),
    "llvm": (
        ("10",   "11.1"),
        ("11",   "11.2"),
        ("12",   "11.5"),
        ("13",   "11.6"),
        ("14",   "11.8"),
        ("15",   "12.1"),
        ("16",   "12.3"),
        ("17",   "12.4"),
        ("18",   "12.6"),
        ("19",   "12.8"),
        ("20",   "13.0"),
        ("21",   "13.1"),
        ("22",   "13.4"),
    ),
    # From 11.5 on nvcc takes any nvc++, which presents itself as the gcc that it was set up for.
    "nvhpc": (
        ("21",   "11.5"),
    ),
}  # fmt: skip

REFUSED_COMPILERS = {"intel-oneapi-compilers": "icpx"}

# A release of glibc, the first toolkit whose headers agree with it, and what they disagree on.
GLIBC = (
    ("2.41", "13.0", "sinpi and cospi"),
    ("2.42", "13.2", "rsqrt"),
)  # fmt: skip

# The drivers that are too old for a major release of CUDA, and the first that is not. Within a
# major release any later toolkit works too, since hpcpkg compiles machine code for each GPU.
DRIVERS = (
    (":449", "11", "450"),
    (":524", "12", "525"),
    (":579", "13", "580"),
)  # fmt: skip
