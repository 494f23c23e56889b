"""The ``wheels`` directive, which selects a wheel for a build by the tags in its file name."""

from __future__ import annotations

import re
from typing import NamedTuple

from hpcpkg.model.source import Source
from hpcpkg.recipe.collector import DirectiveError
from hpcpkg.recipe.directives import conflicts, depends_on, requires, resource, version
from hpcpkg.recipe.sources import pypi

_FILENAME = re.compile(
    r"(?P<project>[^-]+)-(?P<version>[^-]+)(-\d[^-]*)?"
    r"-(?P<python>[^-]+)-(?P<abi>[^-]+)-(?P<platform>[^-]+)\.whl"
)
_MANYLINUX = re.compile(r"manylinux(1|2010|2014|_2_\d+)_(x86_64|aarch64|ppc64le)")
_LEGACY_GLIBC = {"1": "5", "2010": "12", "2014": "17"}


class Wheel(NamedTuple):
    """A wheel and the platform that its name requires. An empty field means no restriction."""

    source: Source
    python: str  # as in a spec: "3.11", or "3.9:" for the stable ABI
    family: str  # of CPUs
    glibc: int  # the oldest N of glibc 2.N

    @property
    def machine(self) -> str:
        """The condition on the CPU."""
        return f"target={self.family}:" if self.family else ""

    @property
    def condition(self) -> str:
        """The condition on the CPU and on Python."""
        return f"{self.machine} ^python@{self.python}" if self.python else self.machine


def parse_wheel(filename: str, sha256: str) -> Wheel:
    """The wheel that PyPI has under ``filename``."""
    name = _FILENAME.fullmatch(filename)
    if not name:
        raise DirectiveError(f"{filename} is not the name of a wheel")
    project = name["project"].replace("_", "-").lower()
    source = pypi(project, name["version"], filename, sha256=sha256, expand=False)
    python = _python_versions(name["python"], name["abi"])
    tags = _MANYLINUX.findall(name["platform"])
    if python is None or not (tags or name["platform"] == "any"):
        raise DirectiveError(f"{filename} is not for CPython 3 on Linux with glibc")
    glibc = (int(_LEGACY_GLIBC.get(tag, tag[len("_2_") :])) for tag, _ in tags)
    return Wheel(source, python, tags[0][1] if tags else "", min(glibc, default=0))


def _python_versions(tag: str, abi: str) -> str | None:
    if "py3" in tag.split("."):
        return ""
    minor = re.fullmatch(r"cp3(\d+)", tag)
    if minor and abi in (tag, "none", "abi3"):
        return f"3.{minor[1]}:" if abi == "abi3" else f"3.{minor[1]}"
    return None


def wheels(listing: str, when: str | None = None, preferred: str = "") -> None:
    """Declare a version for each release in ``listing``: a wheel's name, then its sha256.

    With ``when``, they are not versions, but extra wheels to install beside the package's own.
    """
    words = listing.split()
    if not words or len(words) % 2:
        raise DirectiveError("wheels() takes each file's name, followed by its sha256")
    releases: dict[tuple[str, str], list[Wheel]] = {}
    for wheel in map(parse_wheel, words[::2], words[1::2]):
        releases.setdefault((wheel.source.location, wheel.source.ref), []).append(wheel)
    for (_, number), files in releases.items():
        if when is not None:
            _declare_resources(files, when)
        elif not any(wheel.condition for wheel in files):
            version(number, preferred=number == preferred, sources=[files[0].source])
        else:
            version(number, preferred=number == preferred)
            _declare_resources(files, f"@={number}")
            _require_supported_platform(files, f"@={number}")


def _declare_resources(files: list[Wheel], when: str) -> None:
    for wheel in files:
        condition, name = f"{when} {wheel.condition}", wheel.source.location
        resource(name=name, sources=[wheel.source], destination="wheels", when=condition)
    for machine, glibc in sorted({(wheel.machine, wheel.glibc) for wheel in files if wheel.glibc}):
        message = f"the wheel of {files[0].source.location} needs glibc 2.{glibc} or newer"
        conflicts(f"host_glibc=:2.{glibc - 1}", when=f"{when} {machine}", msg=message)


def _require_supported_platform(files: list[Wheel], when: str) -> None:
    machines = list(dict.fromkeys(wheel.machine for wheel in files))
    if all(machines):
        families = " and ".join(dict.fromkeys(wheel.family for wheel in files))
        requires(*machines, when=when, msg=f"upstream has wheels only for {families}")
    for machine in machines:
        pythons = [wheel.python for wheel in files if wheel.machine == machine]
        if all(pythons):
            depends_on(
                f"python@{','.join(pythons)}",
                when=f"{when} {machine}",
                type=("build", "run"),
                reason="upstream has no wheel for another Python",
            )
