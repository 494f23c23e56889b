"""Open MPI's recipe mends what newer compilers refuse.

The source files are stand-ins of a few lines, with the constructs of Open MPI 5.0.7 that those
compilers refuse. Options make the host's gcc as strict.
"""

import subprocess

import pytest

from hpcpkg.recipe.context import Context
from support import require
from support.shipped_recipes import Solved, declare_externals

pytestmark = pytest.mark.slow

REFUSED = {
    "ompi/mca/part/persist/part_persist.h": """
        #define __opal_attribute_always_inline__ __attribute__((always_inline))
        __opal_attribute_always_inline__ static inline int
        mca_part_persist_start(int count) { return count < 2 ? 1 : mca_part_persist_start(0) + 1; }
        int start(int count) { return mca_part_persist_start(count); }
    """,
    "oshmem/mca/sshmem/base/sshmem_base_open.c": """
        #include <stdint.h>
        void *start_address = UINTPTR_MAX;
    """,
    "oshmem/mca/memheap/base/memheap_base_frame.c": """
        struct { void *segments; int count; } map = {{{{0}}}};
    """,
}
OTHERS = {
    "ompi/op/op.c": "map[MPI_OFFSET] = OMPI_OP_BASE_TYPE_UINT64_T;",
    "ompi/datatype/ompi_datatype_module.c": "TYPE(UINT64_T, OFFSET, 0)",
    "ompi/mca/op/avx/op_avx_functions.c": "".join(
        f"(sum, i, {bits}, {sign}int{bits}_t, adds)" for bits in (8, 16) for sign in ("", "u")
    ),
    "ompi/mca/pml/ob1/pml_ob1_recvreq.h": "_pckt->bml_btl = NULL; \\\n",
}


def compiles(file):
    command = [require("gcc"), "-Werror", "-S", "-o", "-", "-x", "c", file]
    return subprocess.run(command, capture_output=True).returncode == 0


@pytest.mark.parametrize(
    ("gcc", "variant"),
    [("14.2.0", "+openshmem"), ("16.1.0", "+openshmem"), ("16.1.0", "~openshmem")],
)
def test_open_mpi_is_patched_for_a_new_gcc(site, tmp_path, gcc, variant):
    declare_externals(site, f"gcc@{gcc} languages:=c,c++")
    graph = Solved(site, f"openmpi@5.0.7{variant}")
    assert graph.holds(f"openmpi %gcc@{gcc}")
    ctx = Context(graph.specs["openmpi"], tmp_path, tmp_path, tmp_path, {})
    files = {name: ctx.write(name, text) for name, text in {**REFUSED, **OTHERS}.items()}
    assert not any(compiles(files[name]) for name in REFUSED)
    graph.workspace.catalog.load("openmpi").patch(ctx)
    compiled = [name for name in REFUSED if variant == "+openshmem" or name.startswith("ompi/")]
    assert all(compiles(files[name]) for name in compiled)
