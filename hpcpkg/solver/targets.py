"""The table of CPU targets that a solve uses, as plain data that can be cached."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from hpcpkg.base.suggest import did_you_mean
from hpcpkg.model.compilers import archspec_name, vendor_versions
from hpcpkg.model.host import UnknownTarget, target_lineage, target_matches
from hpcpkg.model.version import ANY_VERSION, VersionSet


class Targets(NamedTuple):
    """A copy of archspec's table, since importing archspec takes longer than a small solve."""

    lineages: Mapping[str, Sequence[str]]  # a target, then those whose code it runs, best first
    compilers: Mapping[str, Mapping[str, str]]  # for a target, the versions that can build for it
    generic: Sequence[str]  # the vendor-neutral targets, such as x86_64_v3

    @classmethod
    def from_archspec(cls) -> Targets:
        """Read the table from archspec."""
        from archspec.cpu import TARGETS

        compilers = {
            name: {
                compiler: ",".join(entry["versions"] for entry in entries)
                for compiler, entries in target.compilers.items()
            }
            for name, target in TARGETS.items()
        }
        generic = [name for name, target in TARGETS.items() if target.vendor == "generic"]
        return cls({name: target_lineage(name) for name in TARGETS}, compilers, generic)

    def lineage(self, name: str) -> Sequence[str]:
        """``name`` and the targets whose code it can run, the most specific first."""
        if name not in self.lineages:
            hint = did_you_mean(name, self.lineages)
            raise UnknownTarget(f"{name} is not a known CPU target", hint=hint)
        return self.lineages[name]

    def matches(self, target: str, wanted: str) -> bool:
        """Whether ``target`` is in ``wanted``: ``zen3``, ``x86_64:``, ``:haswell``, or a list."""
        return target_matches(target, wanted, self.lineage)

    def supporting(self, compiler: str, target: str) -> VersionSet:
        """The versions of the package ``compiler`` that can build for ``target``."""
        name, family = archspec_name(compiler), self.lineages[target][-1]
        if target == family or name not in self.compilers[family]:
            return ANY_VERSION
        versions = self.compilers[target].get(name)
        return vendor_versions(compiler, VersionSet.parse(versions)) if versions else VersionSet(())
