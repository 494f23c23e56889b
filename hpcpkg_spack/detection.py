"""Recognises externals through a recipe's ``determine_*`` methods."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from hpcpkg.host.commands import TIME_LIMIT
from hpcpkg.model.spec import Spec as Request
from hpcpkg.recipe.detection import Found, Probe
from hpcpkg_spack.api.errors import InvalidSpecDetected, ProcessError
from hpcpkg_spack.api.executable import TIMEOUT
from hpcpkg_spack.api.spec import Spec


def detection_patterns(recipe: Any) -> dict[str, tuple[str, ...]]:
    """``executables`` and ``libraries``, if the recipe can examine what they match."""
    able = hasattr(recipe, "determine_version") or hasattr(recipe, "determine_spec_details")
    patterns = {}
    for kind in ("executables", "libraries"):
        given = getattr(recipe, kind, ()) if able else ()
        patterns[kind] = tuple(given) if isinstance(given, (list, tuple)) else ()
    return patterns


def recognise(recipe: Any, probe: Probe) -> Found | None:
    """The install that the probe's file belongs to, if the recipe knows it."""
    prefix, files = str(probe.prefix), [str(probe.path)]
    token = TIMEOUT.set(TIME_LIMIT)
    try:
        if hasattr(recipe, "filter_detected_exes"):
            files = list(recipe.filter_detected_exes(prefix, files))
        spec = _examined(recipe, prefix, files) if files else None
        if spec and hasattr(recipe, "validate_detected_spec"):
            recipe.validate_detected_spec(spec, spec.extra_attributes)
    except (AssertionError, InvalidSpecDetected, ProcessError):
        return None
    finally:
        TIMEOUT.reset(token)
    if spec is None:
        return None
    attributes = dict(spec.extra_attributes)
    elsewhere = attributes.pop("prefix", None)
    variants = str(Request(variants=spec.request.variants))
    return Found(str(spec.version), variants, Path(elsewhere) if elsewhere else None, attributes)


def _examined(recipe: Any, prefix: str, files: list[str]) -> Spec | None:
    if hasattr(recipe, "determine_spec_details"):
        return _first(recipe.determine_spec_details(prefix, files))  # type: ignore[no-any-return]
    version = recipe.determine_version(files[0])
    if not version:
        return None
    details = None
    if hasattr(recipe, "determine_variants"):
        details = _first(recipe.determine_variants(files, version))
    variants, attributes = details if isinstance(details, tuple) else (details, {})
    text = f"{recipe.name}@{version} {variants or ''}"
    return Spec.from_detection(text, extra_attributes=attributes)


def _first(answer: Any) -> Any:
    return next(iter(answer), None) if isinstance(answer, list) else answer
