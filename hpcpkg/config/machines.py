"""Reads machines.yaml: profiles of compute nodes, for solving on a different kind of node."""

from __future__ import annotations

import re
import shlex
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from hpcpkg.base.errors import Command, HpcpkgError
from hpcpkg.base.suggest import did_you_mean
from hpcpkg.config.entry import ConfigError, Entry
from hpcpkg.model.host import Host, UnknownTarget, target_lineage
from hpcpkg.model.origin import Origin
from hpcpkg.model.parser import parse_spec
from hpcpkg.model.spec import FABRICS

LOCAL = "local"  # names the node that hpcpkg runs on
# Options of sbatch that hpcpkg gives itself, or with which it could not track a job.
_RESERVED = (
    r"--(array|chdir|clusters?|dependency|error|export|job-name|kill-on-invalid-dep|nodes|ntasks"
    r"|open-mode|output|quiet|test-only|wait|wrap)"
)


class SlurmSettings(NamedTuple):
    """The resources that each build job requests. Empty fields take Slurm's defaults."""

    partition: str = ""
    account: str = ""
    qos: str = ""
    time: str = ""
    cpus: int = 0
    memory: str = ""
    gres: str = ""
    constraint: str = ""
    sbatch: tuple[str, ...] = ()  # more arguments
    batch: int = 16  # the most tiny packages in one job


class Machine(NamedTuple):
    """A machine profile. A missing target, os, glibc or fabric is taken from the local node."""

    name: str
    description: str = ""
    target: str = ""
    os: str = ""
    glibc: str = ""
    cuda_arch: tuple[str, ...] = ()
    cuda_driver: str = ""
    origin: Origin = Origin()
    slurm: SlurmSettings = SlurmSettings()
    fabric: tuple[str, ...] | None = None
    amdgpu_target: tuple[str, ...] = ()

    def as_host(self, local: Host) -> Host:
        """The host that this profile describes, completed from ``local``."""
        here = local.platform
        if self.target:
            try:
                target_lineage(self.target)
            except UnknownTarget as error:
                raise ConfigError(self.origin, error.cause, hint=error.hint) from None
        platform = here._replace(
            os=self.os or here.os, libc=self.glibc or here.libc, target=self.target or here.target
        )
        fabrics = local.fabrics if self.fabric is None else self.fabric
        return Host(
            platform, self.cuda_arch, self.cuda_driver, self.name, fabrics, self.amdgpu_target
        )


def read_machines(section: Entry) -> dict[str, Machine]:
    """Every profile, by name."""
    readers: dict[str, Callable[[Entry], Any]] = {
        "description": Entry.text,
        "target": lambda entry: _validated(entry, r"\w+", "an archspec target, such as zen3"),
        "os": lambda entry: _validated(entry, r"[\w.]+", "a name such as rhel9"),
        "glibc": lambda entry: _validated(entry, r"\d+(\.\d+)+", "a version such as 2.34"),
        "cuda_arch": _cuda_arch,
        "cuda_driver": lambda entry: _validated(
            entry, r"\d{3,4}(\.\d+)*", "the driver's version, such as 535.104.05, not CUDA's"
        ),
        "amdgpu_target": _amdgpu_target,
        "fabric": _fabric,
        "slurm": _slurm,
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
        raise HpcpkgError(
            f"there is no machine named {name!r} in machines.yaml",
            hint=did_you_mean(name, [*machines, LOCAL]),
            command=Command("machine", "list"),
        )
    return machines[name]


def _validated(entry: Entry, pattern: str, wanted: str) -> str:
    if not re.fullmatch(pattern, entry.text(), re.ASCII) or len(entry.text()) > 100:
        raise entry.expected(wanted)
    return entry.text().lower()


def _cuda_arch(entry: Entry) -> tuple[str, ...]:
    pattern, wanted = r"(?i)(sm_?|compute_)?\d{1,2}\.?\d[a-z]?", "a compute capability, such as 80"
    words = [_validated(entry._replace(value=word), pattern, wanted) for word in entry.words()]
    return parse_spec(f"cuda_arch={','.join(words)}").variants[0].values if words else ()


def _amdgpu_target(entry: Entry) -> tuple[str, ...]:
    pattern, wanted = r"(?i)gfx\d[\da-f]{2,3}(:xnack[+-])?", "an LLVM target, such as gfx90a"
    words = {_validated(entry._replace(value=word), pattern, wanted) for word in entry.words()}
    return tuple(sorted(words))


def _fabric(entry: Entry) -> tuple[str, ...]:
    names = (*FABRICS, "none")
    pattern, wanted = f"(?i){'|'.join(names)}", f"one of {', '.join(names)} (InfiniBand is verbs)"
    words = {_validated(entry._replace(value=word), pattern, wanted) for word in entry.words()}
    return tuple(sorted(words - {"none"}))


def _slurm(section: Entry) -> SlurmSettings:
    time = r"(\d+-)?\d+(:\d+){0,2}|(?i:infinite|unlimited)"
    readers: dict[str, Callable[[Entry], Any]] = {
        "partition": lambda entry: ",".join(entry.words()),
        "account": Entry.text,
        "qos": Entry.text,
        "time": lambda entry: _validated(entry, time, "minutes, or a time such as 4:00:00 or 1-12"),
        "cpus": _count,
        "memory": lambda entry: _validated(entry, r"\d+([kKmMgGtT][bB]?)?", "a size such as 64G"),
        "gres": lambda entry: ",".join(entry.words()),
        "constraint": Entry.text,
        "sbatch": _sbatch_arguments,
        "batch": _count,
    }
    return SlurmSettings(**{key: readers[key](e) for key, e in section.fields(readers).items()})


def _count(entry: Entry) -> int:
    if not entry.number():
        raise entry.expected("a number above 0")
    return entry.number()


def _sbatch_arguments(entry: Entry) -> tuple[str, ...]:
    """A list has one argument in each item; a single value is split as a shell would."""
    items = entry.items()
    if isinstance(entry.value, str):
        try:
            items = [entry._replace(value=word) for word in shlex.split(entry.value)]
        except ValueError:
            raise entry.error("a quote is not closed") from None
    for item in items:
        option = item.text().partition("=")[0]
        # sbatch would take a bare word for the script to run.
        if not re.fullmatch(r"--\w[\w-]*", option):
            raise item.expected("a long option, as --NAME or --NAME=VALUE")
        if re.fullmatch(_RESERVED, option):
            raise item.error(f"{option} cannot be given: hpcpkg could not track its jobs")
    return tuple(item.text() for item in items)
