"""Inspects the files of the site's MPI and GPU libraries, and corrects their declarations."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from hpcpkg.base.disk_cache import CacheEntry, stamps
from hpcpkg.externals.site_stack import stack_packages
from hpcpkg.externals.version_checks import is_misdeclared
from hpcpkg.model.parser import parse_spec
from hpcpkg.model.policy import ExternalDecl, ExternalFacts
from hpcpkg.model.spec import Spec, VariantRequest
from hpcpkg.recipe import cuda_table
from hpcpkg.recipe.catalog import Catalog
from hpcpkg.recipe.info import RecipeInfo
from hpcpkg.workspace import Workspace

if TYPE_CHECKING:
    from hpcpkg.build.inspection.fatbin import DeviceCode

_CACHE_FORMAT = 3


class _Inspection(NamedTuple):
    spec: str  # as the recipe detects it; empty if that is unknown, or was not asked
    compilers: list[str]  # that built an MPI
    cuda: str  # this and the rest are as in ExternalFacts
    device_code: str
    cuda_arch: list[str]


def with_facts(workspace: Workspace, decl: ExternalDecl) -> ExternalDecl:
    """``decl`` with ``facts`` set. What its files contradict is corrected, with a warning."""
    catalog, name = workspace.catalog, decl.spec.name
    stated = _declared_compiler(decl.spec, catalog)
    decl = decl._replace(facts=ExternalFacts(compiler=stated))
    if name not in catalog.detectable() or not os.path.isdir(decl.external.prefix):
        return decl
    info = catalog.info(name)
    if name not in stack_packages(catalog) and not _is_gpu_library(info):
        return decl
    found = _cached_inspection(workspace, decl, info)

    def warn_of_mismatch(given: object, actual: object) -> None:
        workspace.reporter.warn(
            f"{decl.origin}: {name} is declared {given}, and its files in {decl.external.prefix} "
            f"show {actual}, which is used instead"
        )

    variants = {request.name: request for request in decl.spec.variants}
    detected = parse_spec(found.spec) if found.spec and not decl.found else decl.spec
    if is_misdeclared(decl.spec, detected, info):
        warn_of_mismatch(f"@{decl.spec.versions}", f"@{detected.versions}")
        decl = decl._replace(spec=decl.spec._replace(versions=detected.versions))
    for declared, actual in _contradictions(decl.spec, detected, info):
        warn_of_mismatch(declared, actual)
        variants[declared.name] = actual
    compiler = stated or next(iter(found.compilers), "")
    if stated and _is_contradicted(stated, found.compilers):
        compiler = found.compilers[0]
        warn_of_mismatch(f"%{stated}", f"%{compiler}")
    facts = ExternalFacts(compiler, found.cuda, found.device_code, tuple(found.cuda_arch))
    return decl._replace(spec=decl.spec._replace(variants=tuple(variants.values())), facts=facts)


def _is_gpu_library(info: RecipeInfo) -> bool:
    return bool(info.libraries) and any(decl.spec.name == "cuda" for decl in info.dependencies)


def _declared_compiler(spec: Spec, catalog: Catalog) -> str:
    """The compiler that an MPI's ``spec`` names with ``%``; Fortran's, if it names several."""
    if spec.name not in catalog.providers.get("mpi", ()):
        return ""
    edges = [edge for edge in spec.edges if edge.direct and edge.spec.name in catalog.compilers]
    edges.sort(key=lambda edge: "fortran" not in edge.virtuals)
    return str(Spec(edges[0].spec.name, edges[0].spec.versions)) if edges else ""


def _is_contradicted(stated: str, found: list[str]) -> bool:
    name = parse_spec(stated).name
    if not found or name in (parse_spec(each).name for each in found):
        return False
    from hpcpkg.build.inspection.provenance import KNOWN_COMPILERS

    return name in KNOWN_COMPILERS


def _contradictions(
    spec: Spec, detected: Spec, info: RecipeInfo
) -> Iterator[tuple[VariantRequest, VariantRequest]]:
    """Each variant of ``spec`` that ``detected`` contradicts, paired with the detected one.

    In a multi-valued variant, only the values of ``default_variants`` are sure to be detected.
    """
    defaults = [request for decl in info.defaults for request in decl.variants]
    for actual in detected.variants:
        if declared := spec.variant(actual.name):
            detectable = {word for d in defaults if d.name == declared.name for word in d.values}
            absent = set(declared.values).difference(actual.values)
            if absent and (actual.is_boolean or absent & detectable):
                yield declared, actual


def _cached_inspection(workspace: Workspace, decl: ExternalDecl, info: RecipeInfo) -> _Inspection:
    """Inspect ``decl`` unless it is unchanged: reading gigabytes of kernels takes seconds."""
    prefix, system = decl.external.prefix, workspace.local_host.platform.os
    key = [_CACHE_FORMAT, info.name, str(decl.spec.versions), prefix, system]
    entry = CacheEntry(workspace.cache_dir / "externals", key)
    inspection: _Inspection | None = entry.get(_Inspection._make)
    if inspection is None:
        inspection, files = _inspect(workspace, decl, info)
        folders = (Path(prefix, part) for part in ("bin", "lib", "lib64"))
        entry.put(inspection, stamps([*files, info.file, *folders]))
    return inspection


def _inspect(
    workspace: Workspace, decl: ExternalDecl, info: RecipeInfo
) -> tuple[_Inspection, list[Path]]:
    """What the files of ``decl`` show, and which files were read."""
    from hpcpkg.build.inspection.fatbin import device_code
    from hpcpkg.build.inspection.provenance import compilers_of, cuda_major_of
    from hpcpkg.externals.finder import Finder
    from hpcpkg.host.search import Search

    prefix = Path(decl.external.prefix)
    installs = [] if decl.found else Finder(workspace).in_folders(info.name, [prefix])
    same = [each for each in installs if each.spec.versions & decl.spec.versions]
    detected = str((same or installs)[0].spec) if same or len(installs) == 1 else ""

    search, mpi_libraries, gpu_libraries = Search.of_prefixes([prefix]), [], []
    # Intel MPI has wrappers and modules for several compilers.
    is_mpi = info.name in workspace.catalog.providers.get("mpi", ())
    if is_mpi and not any(prefix.glob("bin/mpiif*")):
        mpi_libraries = _readable(search.matching((), [r"^libmpi\w*\.so"]))
    if not is_mpi and _is_gpu_library(info):
        for main in _readable(search.matching((), info.libraries)[:1]):
            # cuDNN keeps its kernels in other libraries of the same release.
            stem = re.sub(r"\.so((\.\d+)?).*", r"*.so\1*", main.name)
            gpu_libraries = [main] if device_code(main) else _readable(main.parent.glob(stem))
    # A GPU has to run every library, and the largest still has a few kernels for dropped GPUs.
    codes = filter(None, map(device_code, gpu_libraries))
    code = min(codes, key=lambda each: len(_gpus_that_run(each)), default=set())
    compilers, cuda = compilers_of(mpi_libraries), cuda_major_of(gpu_libraries)
    code_text = ", ".join(map(str, sorted(code)))
    files = [*(file for each in installs for file in each.files), *mpi_libraries, *gpu_libraries]
    return _Inspection(detected, compilers, cuda, code_text, _gpus_that_run(code)), files


def _gpus_that_run(code: set[DeviceCode]) -> list[str]:
    archs = (name for row in cuda_table.ARCHITECTURES for name in row[0].split())
    return [arch for arch in archs if any(each.runs_on(int(arch.rstrip("af"))) for each in code)]


def _readable(paths: Iterable[Path]) -> list[Path]:
    """The distinct files that ``paths`` resolve to and that this user may read."""
    files = sorted({path.resolve() for path in paths})
    return [file for file in files if file.is_file() and os.access(file, os.R_OK)]
