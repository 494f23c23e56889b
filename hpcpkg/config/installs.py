"""installs.json: the installs of another tool's, which an import offers as externals.

There may be thousands, so it is JSON and no section, and a package's are read when asked for.
"""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hpcpkg.base.documents import read_bounded
from hpcpkg.base.errors import FormatError, HpcpkgError, check_format
from hpcpkg.model.node import External
from hpcpkg.model.origin import Origin
from hpcpkg.model.parser import parse_spec
from hpcpkg.model.policy import ExternalDecl, ExternalNeed, providers_in
from hpcpkg.model.spec import Spec

FORMAT = 1
FILE_NAME = "installs.json"


class ImportedInstalls(Mapping[str, Sequence[ExternalDecl]]):
    """The installs in some files, by package. One whose prefix has gone since is passed over."""

    def __init__(self, files: Iterable[Path]) -> None:
        self.providers: dict[str, dict[str, str]] = {}  # as ``Policy.external_providers``
        self._stored: dict[str, list[tuple[Path, Any]]] = {}
        self._read: dict[str, list[ExternalDecl]] = {}
        for file in filter(os.path.lexists, files):
            with _reading(file):
                document = json.loads(read_bounded(file))
                number = document["format"]
            check_format(str(file), number, FORMAT)
            with _reading(file):
                for name, items in document["installs"].items():
                    self._stored.setdefault(name, []).append((file, items))
                for virtual, names in document["providers"].items():
                    named = {key: _text(name) for key, name in names.items()}
                    self.providers.setdefault(virtual, {}).update(named)

    def __getitem__(self, name: str) -> Sequence[ExternalDecl]:
        if name not in self._read:
            decls = []
            for file, items in self._stored[name]:
                with _reading(file):
                    decls += [
                        _declaration(item, Origin(str(file), 0, "imported")) for item in items
                    ]
            self._read[name] = [decl for decl in decls if os.path.isdir(decl.external.prefix)]
        return self._read[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._stored)

    def __len__(self) -> int:
        return len(self._stored)


def stored_installs(decls: Sequence[ExternalDecl]) -> dict[str, Any]:
    """The content of the file that holds ``decls``, whose needs each have a name and an id."""
    installs: dict[str, list[dict[str, Any]]] = {}
    for decl in decls:
        needs = [[need.spec.name, need.id, need.types, need.virtuals] for need in decl.dependencies]
        item = {"id": decl.id, "spec": str(decl.spec), **decl.external._asdict(), "needs": needs}
        installs.setdefault(decl.spec.name, []).append({k: v for k, v in item.items() if v})
    return {"format": FORMAT, "providers": providers_in(decls), "installs": installs}


def _declaration(item: Mapping[str, Any], origin: Origin) -> ExternalDecl:
    spec = parse_spec(item["spec"])
    if spec.versions.single is None:
        raise ValueError("an install has one version")
    modules = tuple(map(_text, item.get("modules", ())))
    needs = tuple(
        ExternalNeed(Spec(_text(name)), _text(key), (*map(_text, types),), (*map(_text, virtuals),))
        for name, key, types, virtuals in item.get("needs", ())
    )
    external = External(_text(item["prefix"]), modules, {**item.get("attributes", {})})
    return ExternalDecl(spec, external, origin, _text(item["id"]), needs)


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError("a name is text")
    return value


@contextmanager
def _reading(file: Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError, HpcpkgError):
        raise FormatError(f"{file} is damaged", hint="import again, or remove it") from None
