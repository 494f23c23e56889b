"""Reads machines.yaml: what the compute nodes are, for solving on a node that differs."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.suggest import did_you_mean
from hpcpkg.config.entry import ConfigError, Entry
from hpcpkg.model.host import Host, UnknownTarget, target_lineage
from hpcpkg.model.origin import Origin
from hpcpkg.model.parser import parse_spec

LOCAL = "local"  # names the node that hpcpkg runs on


class UnknownMachine(HpcpkgError):
    """No profile has that name."""


class Machine(NamedTuple):
    """A profile. The target, os and glibc that it leaves out are those of the local node."""

    name: str
    description: str = ""
    target: str = ""
    os: str = ""
    glibc: str = ""
    cuda_arch: tuple[str, ...] = ()
    cuda_driver: str = ""
    origin: Origin = Origin()

    def seen_from(self, local: Host) -> Host:
        """The host that this profile describes."""
        here = local.platform
        if self.target:
            try:
                target_lineage(self.target)
            except UnknownTarget as error:
                raise ConfigError(self.origin, error.cause, hint=error.hint) from None
        platform = here._replace(
            os=self.os or here.os, libc=self.glibc or here.libc, target=self.target or here.target
        )
        return Host(platform, self.cuda_arch, self.cuda_driver, self.name)


def read_machines(section: Entry) -> dict[str, Machine]:
    """Every profile, by name."""
    readers: dict[str, Callable[[Entry], Any]] = {
        "description": Entry.text,
        "target": lambda entry: _matching(entry, r"\w+", "an archspec target, such as zen3"),
        "os": lambda entry: _matching(entry, r"[\w.]+", "a name such as rhel9"),
        "glibc": lambda entry: _matching(entry, r"\d+(\.\d+)+", "a version such as 2.34"),
        "cuda_arch": _cuda_arch,
        "cuda_driver": lambda entry: _matching(
            entry, r"\d{3,4}(\.\d+)*", "the driver's version, such as 535.104.05, not CUDA's"
        ),
    }
    machines = {}
    for name, entry in section.mapping().items():
        if name == LOCAL or not re.fullmatch(r"\w[\w.-]*", name):
            hint = f"a name is letters, digits and . _ -, and {LOCAL!r} means this node"
            raise entry.error(f"{name!r} cannot name a machine", hint)
        given = {key: readers[key](value) for key, value in entry.fields(readers).items()}
        machines[name] = Machine(name, origin=entry.origin, **given)
    return machines


def machine_named(name: str, machines: Mapping[str, Machine]) -> Machine:
    """The profile ``name``."""
    if name not in machines:
        raise UnknownMachine(
            f"there is no machine named {name!r} in machines.yaml",
            hint=did_you_mean(name, [*machines, LOCAL]),
            command="hpcpkg machine list",
        )
    return machines[name]


def _matching(entry: Entry, pattern: str, wanted: str) -> str:
    if not re.fullmatch(pattern, entry.text(), re.ASCII) or len(entry.text()) > 100:
        raise entry.expected(wanted)
    return entry.text().lower()


def _cuda_arch(entry: Entry) -> tuple[str, ...]:
    pattern, wanted = r"(?i)(sm_?|compute_)?\d{1,2}\.?\d[a-z]?", "a compute capability, such as 80"
    words = [_matching(entry._replace(value=word), pattern, wanted) for word in entry.words()]
    return parse_spec(f"cuda_arch={','.join(words)}").variants[0].values if words else ()
