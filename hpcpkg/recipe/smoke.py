"""Compiles and runs the small programs that recipes keep beside them as smoke tests."""

from __future__ import annotations

from pathlib import Path

from hpcpkg.base.locations import is_system_path
from hpcpkg.model.envops import Text
from hpcpkg.model.graph import RUNTIME_TYPES
from hpcpkg.recipe.context import Context, Installed
from hpcpkg.recipe.digest import source_file
from hpcpkg.recipe.package import Package

# By suffix: the language, its usual compiler, and the role of its MPI wrapper.
_LANGUAGES = {
    ".c": ("c", "cc", "mpicc"),
    ".cpp": ("cxx", "c++", "mpicxx"),
    ".f90": ("fortran", "gfortran", "mpifc"),
}

# A test has to pass on a login node, on one core and as root, and must not touch the network.
# Open MPI 5's launcher is given no interface: it refuses the loopback where a host has another.
ON_THIS_HOST = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_plm_rsh_agent": "false",  # it looks for ssh even if it does not need it
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "HYDRA_IFACE": "lo",
    "FI_SOCKETS_IFACE": "lo",
    "FI_TCP_IFACE": "lo",
    "UCX_TLS": "self,sm",
}


def run_program(recipe: Package, ctx: Context, name: str, *flags: Text, ranks: int = 0) -> str:
    """Link the program ``name``, from the recipe's folder, to the package; return what it prints.

    With ``ranks``, it is compiled and started by the package's MPI.
    """
    package = Installed(ctx.spec, ctx.prefix, recipe.offer(ctx))
    source = Path(source_file(type(recipe)) or "").parent / name
    program = ctx.source / source.stem
    language, usual, wrapper = _LANGUAGES[source.suffix]
    launcher: list[Text] = []
    if ranks:
        mpi = package if "mpi" in ctx.spec.node.provides else ctx.dependency("mpi")
        compiler: Text = mpi.command(wrapper)
        launcher = [mpi.command("mpirun"), "-n", ranks]
    else:
        compiler = _compiler(ctx, language) or usual
    ctx.run(compiler, source, "-o", program, *flags, *_search_flags(ctx, package))
    return ctx.output(*launcher, program, env=ON_THIS_HOST)


def _compiler(ctx: Context, language: str) -> str:
    """The compiler that built the package. An external, or a package of headers, has none."""
    found = ctx.spec.find(language)
    receipt = ctx.receipts.get(found.node.hash) if found else None
    return receipt.offer.commands.get(language, "") if receipt else ""


def _search_flags(ctx: Context, package: Installed) -> list[str]:
    below = ctx.spec.graph.closure([ctx.spec.node], RUNTIME_TYPES)[:-1]
    offers = [package.offer, *(ctx.receipts[node.hash].offer for node in below)]
    includes = [folder for offer in offers for folder in offer.include_dirs]
    folders = [folder for offer in offers for folder in offer.library_dirs]
    flags = [f"-I{folder}" for folder in includes if not is_system_path(folder)]
    for folder in folders:
        if not is_system_path(folder):
            flags += [f"-L{folder}", f"-Wl,-rpath,{folder}"]
    return flags + package.link_flags
