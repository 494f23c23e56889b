"""Reads installs.json: the installs that were imported from another tool, as externals.

There may be thousands, so this is JSON, not a YAML section, and each package's are decoded lazily.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.limits import JSON_BYTES
from hpcpkg.base.records import read_record, reading_fields
from hpcpkg.model.node import External
from hpcpkg.model.origin import Origin
from hpcpkg.model.parser import parse_spec
from hpcpkg.model.policy import ExternalDecl, ExternalEdge, providers_used_by
from hpcpkg.model.spec import Spec

FORMAT = 1
FILE_NAME = "installs.json"
_HINT = "import again, or remove it"


class ImportedInstalls(Mapping[str, Sequence[ExternalDecl]]):
    """The installs in some files, by package. Those whose prefixes are gone are skipped."""

    def __init__(self, files: Iterable[Path]) -> None:
        self.providers: dict[str, dict[str, str]] = {}  # as ``Policy.external_providers``
        self._stored: dict[str, list[tuple[Path, Any]]] = {}
        self._decoded: dict[str, list[ExternalDecl]] = {}
        for file in filter(os.path.lexists, files):
            with read_record(file, FORMAT, hint=_HINT, max_bytes=JSON_BYTES) as document:
                for name, items in document["installs"].items():
                    self._stored.setdefault(name, []).append((file, items))
                for virtual, names in document["providers"].items():
                    named = {key: _text(name) for key, name in names.items()}
                    self.providers.setdefault(virtual, {}).update(named)

    def __getitem__(self, name: str) -> Sequence[ExternalDecl]:
        if name not in self._decoded:
            decls = []
            for file, items in self._stored[name]:
                origin = Origin(str(file), 0, "imported")
                with reading_fields(file, _HINT):
                    decls += [_declaration(item, origin) for item in items]
            self._decoded[name] = [decl for decl in decls if os.path.isdir(decl.external.prefix)]
        return self._decoded[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._stored)

    def __len__(self) -> int:
        return len(self._stored)


def stored_installs(decls: Sequence[ExternalDecl]) -> dict[str, Any]:
    """The content of installs.json for ``decls``. Each dependency must have a name and an id."""
    installs: dict[str, list[dict[str, Any]]] = {}
    for decl in decls:
        needs = [[need.spec.name, need.id, need.types, need.virtuals] for need in decl.dependencies]
        item = {"id": decl.id, "spec": str(decl.spec), **decl.external._asdict(), "needs": needs}
        installs.setdefault(decl.spec.name, []).append({k: v for k, v in item.items() if v})
    return {"format": FORMAT, "providers": providers_used_by(decls), "installs": installs}


def _declaration(item: Mapping[str, Any], origin: Origin) -> ExternalDecl:
    try:
        spec = parse_spec(item["spec"])
    except HpcpkgError as error:
        raise ValueError(error.cause) from error
    if spec.versions.single is None:
        raise ValueError("an install must have one version")
    modules = tuple(map(_text, item.get("modules", ())))
    needs = tuple(
        ExternalEdge(Spec(_text(name)), _text(key), (*map(_text, types),), (*map(_text, virtuals),))
        for name, key, types, virtuals in item.get("needs", ())
    )
    external = External(_text(item["prefix"]), modules, {**item.get("attributes", {})})
    return ExternalDecl(spec, external, origin, _text(item["id"]), needs)


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError("a name is not text")
    return value
