"""Finds the site's MPI, CUDA and fabric libraries on first use, and infers its fabric."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from hpcpkg.externals.host_tools import COMPILER, Entry, HostRecord, Record, all_entries
from hpcpkg.host.commands import find_command
from hpcpkg.model.host import Host
from hpcpkg.model.policy import SITE_STACK, ExternalDecl, Policy
from hpcpkg.recipe.catalog import Catalog
from hpcpkg.workspace import Workspace

if TYPE_CHECKING:
    from hpcpkg.host.detection import DetectedInstall
    from hpcpkg.host.loaded_modules import LoadedModules

FABRIC_LIBRARIES = ("rdma-core", "ucx", "libfabric")
_FABRIC_OF_PROVIDER = {"cxi": "slingshot", "efa": "efa", "opx": "omnipath", "psm2": "omnipath"}


def stack_packages(catalog: Catalog) -> list[str]:
    """The packages of ``SITE_STACK`` whose recipes can recognise an install."""
    tags = catalog.detectable()
    names = (name for part in SITE_STACK for name in catalog.providers.get(part, [part]))
    return [name for name in names if name in tags and COMPILER not in tags[name]]


def found_stack(
    workspace: Workspace, declared: Mapping[str, Sequence[ExternalDecl]]
) -> dict[str, tuple[ExternalDecl, ...]]:
    """The installs that were found on first use, except those that are ``declared`` as well.

    A declared package is not searched for. Its earlier results are still listed, since installed
    packages may link to them.
    """
    if not workspace.config.settings.finds_stack:
        return {}
    names = stack_packages(workspace.catalog)
    found = _StackRecord(workspace).installs([name for name in names if name not in declared])

    def is_new(decl: ExternalDecl) -> bool:
        prefixes = (each.external.prefix for each in declared.get(decl.spec.name, ()))
        return os.path.realpath(decl.external.prefix) not in map(os.path.realpath, prefixes)

    return {name: tuple(filter(is_new, found[name])) for name in names if name in found}


def unavailable_stack(workspace: Workspace) -> list[ExternalDecl]:
    """The installs found on first use that are missing now, unless their package is declared."""
    if not workspace.config.settings.finds_stack:
        return []
    decls = _StackRecord(workspace).unavailable()
    return [decl for decl in decls if not workspace.config.packages.of(decl.spec.name).externals]


def owns_mpicc(name: str, prefix: Path | str, mpicc: Path) -> bool:
    """Whether ``mpicc`` belongs to the MPI ``name`` that is installed in ``prefix``."""
    # Debian has several MPIs in /usr, with commands such as mpicc.openmpi.
    own = Path(prefix, "bin", f"mpicc.{name}")
    return (own if own.exists() else own.with_name("mpicc")).resolve() == mpicc.resolve()


def with_declared_fabrics(host: Host, policy: Policy) -> Host:
    """``host`` with the fabrics of the declared libraries, unless it has some already.

    Libraries found on first use do not count, since distributions install them on any machine.
    """
    decls = (d for name in FABRIC_LIBRARIES for d in policy.of(name).externals)
    declared = {fabric for decl in decls if not decl.found for fabric in _fabrics_of(decl)}
    return host._replace(fabrics=host.fabrics or tuple(sorted(declared)))


def _fabrics_of(decl: ExternalDecl) -> Iterator[str]:
    if decl.spec.name != "libfabric":
        verbs = decl.spec.variant("verbs")
        if verbs is None or verbs.accepts(True):
            yield "verbs"
    elif providers := decl.spec.variant("fabrics"):
        yield from filter(None, map(_FABRIC_OF_PROVIDER.get, providers.values))
    else:
        yield "ofi"


class _StackRecord(HostRecord):
    """Also records each install's modules, and which install came first in the user's shell."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "-stack")

    def is_unavailable(self, entry: Entry) -> bool:
        # Its file system may be down, or mounted on other nodes only.
        return not all(map(os.path.exists, entry["files"]))

    @cached_property
    def _modules(self) -> LoadedModules:
        from hpcpkg.host.loaded_modules import LoadedModules

        return LoadedModules(self.workspace.environ)

    def declaration(self, entry: Entry) -> ExternalDecl:
        return super().declaration(entry)._replace(found=True, was_first=entry["first"])

    def entries(self, installs: Sequence[DetectedInstall], before: Sequence[Entry]) -> list[Entry]:
        entries = super().entries(installs, before)
        for install, entry in zip(installs, entries):
            # An upgrade in place may be noticed from any shell, so the old values are kept.
            old = next((each for each in before if each["prefix"] == entry["prefix"]), {})
            entry["modules"] = old.get("modules") or self._modules.providing(entry["prefix"])
            entry["first"] = old.get("first", self._is_first(install, installs))
        return entries

    def _is_first(self, install: DetectedInstall, installs: Sequence[DetectedInstall]) -> bool:
        name, mpicc = install.spec.name, find_command("mpicc", self.workspace.environ)
        if mpicc and name in self.workspace.catalog.providers.get("mpi", ()):
            return owns_mpicc(name, install.external.prefix, mpicc)
        return install is installs[0]

    def announce(self, found: Record) -> None:
        decls = [self.declaration(entry) for entry in all_entries(found)]
        if decls:
            self.workspace.reporter.note(
                f"found the site's {', '.join(map(_describe, decls))}\n"
                "  Packages are built on these where they fit.\n"
                "  For others, load their modules and run `hpcpkg external find`.\n"
                "  For none, `hpcpkg config add config:find_stack:false`."
            )


def _describe(decl: ExternalDecl) -> str:
    place = decl.external.modules[-1] if decl.external.modules else decl.external.prefix
    return f"{decl.spec.name}@{decl.spec.versions} ({place})"
