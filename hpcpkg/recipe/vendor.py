"""Base classes for compilers and MPI libraries that only a vendor or the site installs."""

from __future__ import annotations

import re
from pathlib import Path
from typing import ClassVar

from hpcpkg.model.envops import EnvChanges
from hpcpkg.model.spec import LANGUAGES
from hpcpkg.recipe.context import Context
from hpcpkg.recipe.package import Found, Package, Probe

_PROGRAM = '#include <stdio.h>\nint main(void) { printf("%d", 6 * 7); }\n'
_MPI_PROGRAM = "#include <mpi.h>\nint main(void) { MPI_Init(0, 0); return MPI_Finalize(); }\n"


class VendorPackage(Package):
    """Software that is used as an external, and recognised by what a command prints."""

    has_code = False
    buildable = False

    version_arguments: ClassVar[tuple[str, ...]] = ("--version",)
    version_pattern: ClassVar[str] = ""  # its first group is the version

    def detect(self, probe: Probe) -> Found | None:
        found = re.search(self.version_pattern, probe.output(*self.version_arguments), re.MULTILINE)
        return Found(found[1]) if found else None


class VendorCompiler(VendorPackage):
    """A compiler suite."""

    tags = ("compiler",)

    # The commands for C, C++ and Fortran. A version may follow the name, after a dash.
    drivers: ClassVar[tuple[str, ...]] = ()

    def commands(self, ctx: Context) -> dict[str, Path]:
        return {role: ctx.prefix / "bin" / name for role, name in zip(LANGUAGES, self.drivers)}

    def detect(self, probe: Probe) -> Found | None:
        found = super().detect(probe)
        name = probe.path.name.partition("-")[0]
        compilers = {
            role: probe.path for role, driver in zip(LANGUAGES, self.drivers) if driver == name
        }
        return found._replace(attributes={"compilers": compilers}) if found else None

    def test(self, ctx: Context) -> None:
        ctx.run(self.offer(ctx).commands["c"], ctx.write("answer.c", _PROGRAM), "-o", "answer")
        ctx.expect("42", ctx.output("./answer"))


class VendorMpi(VendorPackage):
    """An MPI library."""

    link_libraries: ClassVar[tuple[str, ...]] = ("libmpi",)

    def commands(self, ctx: Context) -> dict[str, Path]:
        names = {"mpicc": "mpicc", "mpicxx": "mpicxx", "mpifc": "mpif90", "mpirun": "mpirun"}
        paths = {role: ctx.prefix / "bin" / name for role, name in names.items()}
        return {role: path for role, path in paths.items() if path.exists()}

    def run_environment(self, ctx: Context, env: EnvChanges) -> None:
        for role, command in self.commands(ctx).items():
            if role != "mpirun":
                env.set(role.upper(), command)

    def test(self, ctx: Context) -> None:
        # Linked but not run: a vendor's launcher may work only inside a job.
        ctx.run(self.commands(ctx)["mpicc"], ctx.write("init.c", _MPI_PROGRAM), "-o", "init")
