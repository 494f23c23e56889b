"""Detects externals through a recipe's ``determine_*`` methods."""

from __future__ import annotations

import os
import re
from functools import lru_cache
from pathlib import Path
from typing import Any

from hpcpkg.formats import LANGUAGES
from hpcpkg.formats import Spec as Request
from hpcpkg.package import Found, Probe
from hpcpkg_spack.api.errors import InvalidSpecDetected, ProcessError
from hpcpkg_spack.api.executable import TIMEOUT
from hpcpkg_spack.api.spec import Spec

_TIME_LIMIT = 20.0  # seconds; a compiler on a cold parallel file system can need several
# Distributions ship these tools' commands apart from what most dependents need: one of these files.
_NEEDED_FILES = {
    "curl": ("include/curl/curl.h", "include/*-linux-*/curl/curl.h"),
    "gettext": ("bin/msgfmt",),
}


def detection_patterns(recipe: Any) -> dict[str, tuple[str, ...]]:
    """The recipe's ``executables`` and ``libraries``; empty without a ``determine_*`` method."""
    can_detect = hasattr(recipe, "determine_version") or hasattr(recipe, "determine_spec_details")
    patterns = {}
    for kind in ("executables", "libraries"):
        given = getattr(recipe, kind, ()) if can_detect else ()
        patterns[kind] = tuple(given) if isinstance(given, (list, tuple)) else ()
    return patterns


def detect_install(recipe: Any, probe: Probe) -> Found | None:
    """The install that the probed file belongs to, if the recipe recognises it."""
    prefix, probed = str(probe.prefix), str(probe.path)
    needed = _NEEDED_FILES.get(recipe.name)
    if needed and not any(any(probe.prefix.glob(pattern)) for pattern in needed):
        return None
    files = _matching_files(recipe, probe.path)
    token = TIMEOUT.set(_TIME_LIMIT)
    try:
        if hasattr(recipe, "filter_detected_exes"):
            files = list(recipe.filter_detected_exes(prefix, files))
        spec = _detected_spec(recipe, prefix, probed, files) if probed in files else None
        if spec and hasattr(recipe, "validate_detected_spec"):
            recipe.validate_detected_spec(spec, spec.extra_attributes)
    except (AssertionError, InvalidSpecDetected, ProcessError):
        return None
    finally:
        TIMEOUT.reset(token)
    if spec is None:
        return None
    attributes = dict(spec.extra_attributes)
    own_prefix = attributes.pop("prefix", None)
    compilers = attributes.pop("compilers", {})  # rust and gcc also list other languages
    if known := {language: compilers[language] for language in LANGUAGES if language in compilers}:
        attributes["compilers"] = known
    variants = str(Request(variants=spec.request.variants))
    return Found(str(spec.version), variants, Path(own_prefix) if own_prefix else None, attributes)


def _matching_files(recipe: Any, path: Path) -> list[str]:
    """The matching files in the folder of ``path``, since recipes examine them together."""
    kind = "executables" if path.parent.name.endswith("bin") else "libraries"
    patterns = detection_patterns(recipe)[kind]
    listed = os.listdir(path.parent)
    names = (name for each in patterns for name in filter(re.compile(each).search, listed))
    return sorted({str(path), *(str(path.parent / name) for name in names)})


@lru_cache(maxsize=256)
def _version(recipe: Any, file: str, modified: int) -> Any:
    try:
        return recipe.determine_version(file)
    except ProcessError:
        return None


def _version_of(recipe: Any, file: str) -> Any:
    return _version(recipe, file, os.stat(file).st_ctime_ns) if os.path.isfile(file) else None


def _detected_spec(recipe: Any, prefix: str, probed: str, files: list[str]) -> Spec | None:
    if hasattr(recipe, "determine_spec_details"):
        return _first(recipe.determine_spec_details(prefix, files))  # type: ignore[no-any-return]
    version = _version_of(recipe, probed)
    if not version:
        return None
    details = None
    if hasattr(recipe, "determine_variants"):
        same = [file for file in files if _version_of(recipe, file) == version]
        details = _first(recipe.determine_variants(same, version))
    variants, attributes = details if isinstance(details, tuple) else (details, {})
    text = f"{recipe.name}@{version} {variants or ''}"
    return Spec.from_detection(text, extra_attributes=attributes)


def _first(answer: Any) -> Any:
    return next(iter(answer), None) if isinstance(answer, list) else answer
