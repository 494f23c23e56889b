"""Detects the variants of a host's install that only its package's hidden recipe knows."""

from __future__ import annotations

from pathlib import Path

from hpcpkg.base.disk_cache import CacheEntry, stamps
from hpcpkg.base.report import Reporter
from hpcpkg.externals.host_tools import FOUND_HERE
from hpcpkg.model.parser import parse_spec
from hpcpkg.model.policy import ExternalDecl
from hpcpkg.model.spec import Spec
from hpcpkg.workspace import Workspace

_CACHE_FORMAT = 1


def with_hidden_variants(workspace: Workspace, decl: ExternalDecl) -> ExternalDecl:
    """``decl``, which the shipped recipe detected, with the variants that the hidden one detects.

    They would otherwise take their defaults, and a Python with no `python` would be +pythoncmd.
    An external of packages.yaml is taken at its word.
    """
    spec, catalog = decl.spec, workspace.catalog
    if decl.origin.key != FOUND_HERE or spec.name not in catalog.hidden[spec.name].detectable():
        return decl
    shipped = {variant.name for variant in catalog.info(spec.name).variants}
    found = parse_spec(_detected(workspace, decl)).variants
    more = (each for each in found if each.name not in shipped and not spec.variant(each.name))
    return decl._replace(spec=spec._replace(variants=tuple(sorted([*spec.variants, *more]))))


def _detected(workspace: Workspace, decl: ExternalDecl) -> str:
    """The spec that the hidden recipe gives the install; only its name if it finds none."""
    name, prefix = decl.spec.name, Path(decl.external.prefix)
    hidden = workspace.catalog.hidden[name]
    system = workspace.local_host.platform.os
    key = [_CACHE_FORMAT, str(hidden.root), str(decl.spec), str(prefix), system]
    entry = CacheEntry(workspace.cache_dir / "variants", key)
    if cached := entry.get():
        return str(cached)
    from hpcpkg.externals.finder import Finder

    finder = Finder(workspace, Reporter(), hidden.namespace)
    installs = [
        i for i in finder.in_folders(name, [prefix]) if i.spec.versions == decl.spec.versions
    ]
    text = str(Spec(name, variants=installs[0].spec.variants if installs else ()))
    if not finder.detector.hung:
        info, files = hidden.info(name), [file for each in installs for file in each.files]
        entry.put(text, stamps([prefix / "bin", *files, info.file, *info.inherited_files]))
    return text
