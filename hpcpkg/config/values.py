"""The configuration's sections as typed values. ``packages`` is a ``Policy``, in the model."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from hpcpkg.model.envops import EnvOp
from hpcpkg.model.source import Source


class BuildSettings(NamedTuple):
    """What a site adds to a build's clean environment, and allows in the build's result."""

    environment: tuple[EnvOp, ...] = ()  # config:build_environment
    keep_variables: tuple[str, ...] = ()  # patterns of the user's variables to let through
    modules: tuple[str, ...] = ()  # config:build_modules, such as a Cray PrgEnv
    host_libraries: tuple[str, ...] = ()  # patterns of sonames that belong to the host
    ccache: bool = False
    unhashed_variables: tuple[str, ...] = ()  # patterns of variables that do not affect builds
    keep_werror: str = "none"  # config:flags:keep_werror
    writable: tuple[Path, ...] = ()  # config:build_writable
    unconfined: tuple[str, ...] = ()  # config:unconfined_builds: names of packages


DEBIAN_SUITES = ("local", "stable", "testing", "unstable", "oldstable", "oldoldstable")


class Settings(NamedTuple):
    """config.yaml."""

    install_tree: Path
    build_stage: tuple[Path, ...]  # the first usable one is taken
    sources: tuple[str, ...] = ("cache", "mirror", "upstream", "index")
    equivalent_sources: Mapping[str, tuple[Source, ...]] = {}  # by Artifact.key
    debian_suites: tuple[str, ...] = DEBIAN_SUITES  # whose lists are searched by checksum
    connect_timeout: float = 30.0  # seconds; also the longest stall
    build_jobs: int = 0  # 0: as many as the CPU affinity and cgroup limits allow
    locks: str = "flock"
    solve_time_limit: float = 300.0  # seconds
    solve_cache: bool = True
    lazy_expansion: bool = True
    build: BuildSettings = BuildSettings()
    find_tools: bool = True  # whether compilers and build tools are looked for on first use
    find_stack: bool = True  # whether the site's MPI, CUDA and fabric libraries are too
    machine: str = "local"  # the profile in machines.yaml to build for
    deprecated: bool = False  # whether deprecated versions may be built
    rollback_states: int = 3  # how many earlier states of an environment are kept
    allow_sgid: bool = True

    @property
    def finds_stack(self) -> bool:
        """Whether the site's MPI, CUDA and fabrics are detected, which needs both settings."""
        return self.find_tools and self.find_stack


class Mirror(NamedTuple):
    """An entry of mirrors.yaml."""

    name: str
    url: str  # a folder is given as a file:// URL
    source: bool = True
    binary: bool = True
    push_url: str = ""  # where binaries are pushed, if that is not `url`
