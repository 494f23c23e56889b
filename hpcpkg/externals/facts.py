"""Completes and corrects the site's MPI and GPU libraries with what their files show."""

from __future__ import annotations

import json
import os
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hpcpkg.base.files import write_atomically
from hpcpkg.externals.site_stack import stack_packages
from hpcpkg.host.commands import stamp
from hpcpkg.model.parser import parse_spec
from hpcpkg.model.policy import ExternalDecl, ExternalFacts
from hpcpkg.model.spec import LANGUAGES, Spec, VariantRequest
from hpcpkg.recipe import cuda_table
from hpcpkg.recipe.catalog import Catalog
from hpcpkg.recipe.info import RecipeInfo
from hpcpkg.workspace import Workspace

if TYPE_CHECKING:
    from hpcpkg.build.fatbin import DeviceCode

_CACHE_FORMAT = 2


def with_facts(workspace: Workspace, decl: ExternalDecl) -> ExternalDecl:
    """``decl`` with its facts. What its files contradict is corrected, with a warning."""
    catalog, name = workspace.catalog, decl.spec.name
    stated = _stated_compiler(decl.spec, catalog)
    decl = decl._replace(facts=ExternalFacts(compiler=stated))
    if name not in catalog.detectable() or not os.path.isdir(decl.external.prefix):
        return decl
    info = catalog.info(name)
    if name not in stack_packages(catalog) and not _is_gpu_library(info):
        return decl
    shown = _cached_reading(workspace, decl, info)

    def correct(claim: object, truth: object) -> None:
        workspace.reporter.warn(
            f"{decl.origin}: {name} is declared {claim}, and its files in {decl.external.prefix} "
            f"show {truth}, which is used instead"
        )

    variants = {request.name: request for request in decl.spec.variants}
    detected = parse_spec(shown["spec"]) if shown["spec"] and not decl.found else decl.spec
    if _is_another_version(decl.spec, detected, info):
        correct(f"@{decl.spec.versions}", f"@{detected.versions}")
        decl = decl._replace(spec=decl.spec._replace(versions=detected.versions))
    for claim, truth in _contradictions(decl.spec, detected, info):
        correct(claim, truth)
        variants[claim.name] = truth
    compiler = stated or next(iter(shown["compilers"]), "")
    if stated and _is_contradicted(stated, shown["compilers"]):
        compiler = shown["compilers"][0]
        correct(f"%{stated}", f"%{compiler}")
    facts = ExternalFacts(compiler, shown["cuda"], shown["device_code"], tuple(shown["cuda_arch"]))
    return decl._replace(spec=decl.spec._replace(variants=tuple(variants.values())), facts=facts)


def _is_gpu_library(info: RecipeInfo) -> bool:
    return bool(info.libraries) and any(decl.spec.name == "cuda" for decl in info.dependencies)


def _stated_compiler(spec: Spec, catalog: Catalog) -> str:
    """The compiler that an MPI's ``spec`` names with ``%``; Fortran's, if it names several."""
    if spec.name not in catalog.providers.get("mpi", ()):
        return ""
    compilers = {name for language in LANGUAGES for name in catalog.providers.get(language, ())}
    edges = [edge for edge in spec.edges if edge.direct and edge.spec.name in compilers]
    edges.sort(key=lambda edge: "fortran" not in edge.virtuals)
    return str(Spec(edges[0].spec.name, edges[0].spec.versions)) if edges else ""


def _is_contradicted(stated: str, shown: list[str]) -> bool:
    name = parse_spec(stated).name
    if not shown or name in (parse_spec(each).name for each in shown):
        return False
    from hpcpkg.build.provenance import KNOWN_COMPILERS

    return name in KNOWN_COMPILERS


def _is_another_version(declared: Spec, detected: Spec, info: RecipeInfo) -> bool:
    """Whether the files are of another series or hide a fault. (CUDA 12.8.1 says 12.8.93.)"""
    stated, real = declared.versions.single, detected.versions.single
    if not stated or not real or declared.versions & detected.versions:
        return False
    return stated.up_to(2) != real.up_to(2) or info.fault_of(real) != info.fault_of(stated)


def _contradictions(
    spec: Spec, detected: Spec, info: RecipeInfo
) -> Iterator[tuple[VariantRequest, VariantRequest]]:
    """Each variant of ``spec`` that is not as ``detected``, with what it should be.

    Of a list of values, a recipe need only detect those that it makes a machine's default.
    """
    defaults = [request for decl in info.defaults for request in decl.variants]
    for truth in detected.variants:
        if claim := spec.variant(truth.name):
            detectable = {word for d in defaults if d.name == claim.name for word in d.values}
            untrue = set(claim.values).difference(truth.values)
            if untrue and (truth.is_boolean or untrue & detectable):
                yield claim, truth


def _cached_reading(workspace: Workspace, decl: ExternalDecl, info: RecipeInfo) -> dict[str, Any]:
    """Reading gigabytes of kernels takes seconds, so it is done again only after a change."""
    prefix, system = decl.external.prefix, workspace.local_host.platform.os
    key = [_CACHE_FORMAT, info.name, str(decl.spec.versions), prefix, system]
    path = workspace.cache_dir / "externals" / f"{zlib.crc32(json.dumps(key).encode()):08x}.json"
    with suppress(OSError, ValueError, TypeError, LookupError, AttributeError):
        cached: dict[str, Any] = json.loads(path.read_bytes())
        if cached["key"] == key and all(stamp(f) == old for f, old in cached["files"].items()):
            return cached
    reading, files = _read(workspace, decl, info)
    watched = [*files, Path(info.file), *(Path(prefix, part) for part in ("bin", "lib", "lib64"))]
    reading.update(key=key, files={str(file): stamp(file) for file in watched})
    with suppress(OSError):
        write_atomically(path, json.dumps(reading))
    return reading


def _read(
    workspace: Workspace, decl: ExternalDecl, info: RecipeInfo
) -> tuple[dict[str, Any], list[Path]]:
    """What the files of ``decl`` show, and which files were read."""
    from hpcpkg.build.fatbin import device_code
    from hpcpkg.build.provenance import compilers_of, cuda_major_of
    from hpcpkg.externals.finding import Finder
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
    # A GPU needs all of them, and the largest keeps some kernels for GPUs that were dropped.
    codes = filter(None, map(device_code, gpu_libraries))
    code = min(codes, key=lambda each: len(_gpus_that_run(each)), default=set())
    reading = {
        "spec": detected,
        "compilers": compilers_of(mpi_libraries),
        "cuda": cuda_major_of(gpu_libraries),
        "device_code": ", ".join(map(str, sorted(code))),
        "cuda_arch": _gpus_that_run(code),
    }
    return reading, [*(f for each in installs for f in each.files), *mpi_libraries, *gpu_libraries]


def _gpus_that_run(code: set[DeviceCode]) -> list[str]:
    archs = (name for row in cuda_table.ARCHITECTURES for name in row[0].split())
    return [arch for arch in archs if any(each.runs_on(int(arch.rstrip("af"))) for each in code)]


def _readable(paths: Iterable[Path]) -> list[Path]:
    """The distinct files behind ``paths`` that this user may read."""
    files = sorted({path.resolve() for path in paths})
    return [file for file in files if file.is_file() and os.access(file, os.R_OK)]
