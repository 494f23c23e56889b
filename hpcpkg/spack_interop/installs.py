"""Converts Spack's installs to externals, each tied to the dependencies it was built with."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.report import Reporter
from hpcpkg.config import ConfigError
from hpcpkg.externals.finder import Finder
from hpcpkg.externals.host_tools import COMPILER
from hpcpkg.model.concrete import Concrete
from hpcpkg.model.graph import RUNTIME_TYPES, Graph, is_runtime
from hpcpkg.model.host import target_lineage
from hpcpkg.model.node import Dependency, External, Node
from hpcpkg.model.policy import ExternalDecl, ExternalEdge
from hpcpkg.model.spec import LANGUAGES, MachineRequest, Spec
from hpcpkg.recipe.formats import PLATFORM_PACKAGES
from hpcpkg.solver.candidates import why_incompatible
from hpcpkg.spack_interop.database import Record
from hpcpkg.spack_interop.declarations import external_id, spec_of
from hpcpkg.spack_interop.externals import is_same_install, validate_attributes
from hpcpkg.spack_interop.omissions import short_list
from hpcpkg.workspace import Workspace


def import_installs(
    workspace: Workspace,
    records: Mapping[str, Record],
    declared: Sequence[ExternalDecl],
    specs: Sequence[Spec] = (),
) -> list[ExternalDecl]:
    """The installs that match ``specs``, or all, and their dependencies beyond ``declared``."""
    converter = _Converter(workspace, records, declared)
    for node in _matching(records, specs):
        converter.convert(node.hash)
    for reason, labels in converter.left_out.items():
        workspace.reporter.warn(f"left out, since {reason}: {short_list(labels)}")
    return sorted(converter.added, key=lambda decl: (decl.spec.name, decl.id))


def _matching(records: Mapping[str, Record], specs: Sequence[Spec]) -> Iterator[Node]:
    nodes = {
        key: node._replace(dependencies=tuple(e for e in node.dependencies if e.hash in records))
        for key, (node, _, _) in records.items()
    }
    packages = (node for node in nodes.values() if node.name not in PLATFORM_PACKAGES)
    built = [node for node in packages if records[node.hash].is_built]
    for spec in specs or [Spec()]:
        found = [node for node in built if Concrete(Graph((), nodes), node).matches(spec)]
        if specs and not found:
            raise HpcpkgError(f"Spack has installed no {spec}", hint="`spack find` lists its store")
        yield from found


class _Converter:
    """Converts each record once, after its dependencies."""

    def __init__(
        self, workspace: Workspace, records: Mapping[str, Record], declared: Sequence[ExternalDecl]
    ) -> None:
        self.workspace, self.records, self.declared = workspace, records, declared
        self.added: list[ExternalDecl] = []
        self.left_out: dict[str, list[str]] = {}  # by reason
        self._converted: dict[str, ExternalDecl | None] = {}
        self._lineage = target_lineage(workspace.host.platform.target)
        self._tags = workspace.catalog.detectable()
        self._has_compilers = any("compilers" in decl.external.attributes for decl in declared)

    def convert(self, key: str) -> ExternalDecl | None:
        """The external for one of Spack's hashes; None if it cannot be used."""
        if key in self.records and key not in self._converted:
            record, self._converted[key] = self.records[key], None
            self._converted[key] = (
                self.convert(record.successor) if record.successor else self._convert_record(record)
            )
        return self._converted.get(key)

    def _convert_record(self, record: Record) -> ExternalDecl | None:
        node, place = record.node, record.node.external
        assert place, "every record has a prefix"
        decl = ExternalDecl(spec_of(node), place, id=external_id("spack", node))
        if known := self._find_declared(record, decl):
            return known
        edges = [edge for edge in node.dependencies if edge.name not in PLATFORM_PACKAGES]
        runtime = [edge for edge in edges if is_runtime(edge.types)]
        reason = self._why_unusable(node, place)
        try:
            place = place if reason else self._with_attributes(node, place)
        except ConfigError:
            reason = "its extra_attributes cannot be read"
        if not (reason or all(self.convert(edge.hash) for edge in runtime)):
            reason = "something that it links or runs is missing"
        if reason:
            self.left_out.setdefault(reason, []).append(node.label)
            return None
        needs = []
        for edge in (edge for edge in edges if edge in runtime or self._is_recorded_compiler(edge)):
            if other := self.convert(edge.hash):
                types = tuple(kind for kind in edge.types if kind in RUNTIME_TYPES) or ("build",)
                needs.append(ExternalEdge(Spec(other.spec.name), other.id, types, edge.virtuals))
        spec = decl.spec._replace(machine=self._machine_requirements(node))
        self.added.append(decl._replace(spec=spec, external=place, dependencies=tuple(needs)))
        return self.added[-1]

    def _find_declared(self, record: Record, decl: ExternalDecl) -> ExternalDecl | None:
        """The record's entry in Spack's settings. Before Spack 1.0, built compilers had one too."""
        same = (other for other in self.declared if is_same_install(decl, other))
        return next(
            (d for d in same if not record.is_built or "compilers" in d.external.attributes), None
        )

    def _why_unusable(self, node: Node, place: External) -> str:
        if not os.path.isdir(place.prefix):
            return "its prefix is gone"
        host, version = self.workspace.host, self._glibc(node)
        if not version:  # then the distribution has to be the same
            host = host._replace(platform=host.platform._replace(libc=""))
        built = node._replace(platform=node.platform._replace(libc=version))
        return why_incompatible(built, host, self._lineage)

    def _glibc(self, node: Node) -> str:
        libc = (self.records.get(edge.hash) for edge in node.dependencies if edge.name == "glibc")
        return next((record.node.version.text for record in libc if record), "")

    def _machine_requirements(self, node: Node) -> tuple[MachineRequest, ...]:
        """What the install needs of a machine, since a later solve may run on another one."""
        glibc = self._glibc(node)
        system = ("host_glibc", f"{glibc}:") if glibc else ("os", node.platform.os)
        return MachineRequest(*system), MachineRequest("target", f"{node.platform.target}:")

    def _is_recorded_compiler(self, edge: Dependency) -> bool:
        """Whether ``edge`` is a compiler to keep, for ``%gcc`` and the rule on runtimes."""
        record = self.records.get(edge.hash)
        if not (record and record.node.external and set(edge.virtuals) & set(LANGUAGES)):
            return False
        # A compiler that the site has removed from its settings must not be imported again.
        decl = ExternalDecl(spec_of(record.node), record.node.external)
        return record.is_built or not self._has_compilers or bool(self._find_declared(record, decl))

    def _with_attributes(self, node: Node, place: External) -> External:
        """Add what Spack does not record: a built compiler's commands, and Python's paths."""
        workspace, prefix = self.workspace, Path(place.prefix)
        if place.attributes:
            quiet = workspace.config.context._replace(reporter=Reporter())
            return place._replace(attributes=validate_attributes(place.attributes, quiet))
        if COMPILER in self._tags.get(node.name, ()):
            found = Finder(workspace).in_folders(node.name, [prefix])
            return place._replace(attributes=found[0].external.attributes) if found else place
        uses_python = any(edge.name == "python" for edge in node.dependencies)
        if uses_python and node.name not in workspace.catalog:
            folders = ":".join(map(str, sorted(prefix.glob("lib*/python*/site-packages"))))
            changes = {"prepend_path": {"PYTHONPATH": folders}}
            return place._replace(attributes={"environment": changes}) if folders else place
        return place
