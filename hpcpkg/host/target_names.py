"""Looks up the names of CPU targets in archspec's table."""

from __future__ import annotations

from archspec.cpu import TARGETS


def generic_target(name: str) -> str:
    """The best target of no vendor whose code ``name`` runs: ``x86_64_v3`` for ``zen3``."""
    return str(TARGETS[name].generic.name)


def targets_by_vendor() -> dict[str, list[str]]:
    """Every target, the oldest first, under a heading such as ``AuthenticAMD - x86_64``."""
    groups: dict[tuple[bool, str], list[str]] = {}
    for target in sorted(TARGETS.values(), key=lambda each: (len(each.ancestors), each.name)):
        key = (target.vendor != "generic", f"{target.vendor} - {target.family.name}")
        groups.setdefault(key, []).append(target.name)
    return {key[1]: groups[key] for key in sorted(groups)}
