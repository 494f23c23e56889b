"""Runs the tests that a builder lists for a phase, under ``install --test``."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from hpcpkg_spack.api.errors import InstallError, SkipTest


def phase_tests(builder: Any, phase_name: str, method_names: Iterable[str]) -> None:
    """Call each named method of the package, or else of its builder. The first failure ends it."""
    for name in method_names or ():
        method = getattr(builder.pkg, name, None) or getattr(builder, name, None)
        if method is None:
            raise InstallError(f"the {phase_name}-time test {name} is not a method of the recipe")
        print(f"==> {phase_name}-time test: {name}", flush=True)
        try:
            method()
        except SkipTest as reason:
            print(f"skipped: {reason}", flush=True)
