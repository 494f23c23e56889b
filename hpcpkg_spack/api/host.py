"""Properties of the host, log messages, and other small helpers."""

from __future__ import annotations

import getpass
import os
import re
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any, NoReturn

from hpcpkg.formats import is_system_path
from hpcpkg_spack.api.builder import recipe_modules
from hpcpkg_spack.api.errors import InstallError
from hpcpkg_spack.api.executable import ECHO
from hpcpkg_spack.api.version import Version


class HostPlatform:
    """What ``host_platform()`` returns."""

    name = "linux"

    @property
    def default(self) -> str:
        """The name of this machine's CPU."""
        from archspec.cpu import host

        return str(host().name)

    @property
    def default_os(self) -> str:
        """The distribution and its version, such as ``debian12`` or ``ubuntu22.04``."""
        try:
            with open("/etc/os-release", encoding="utf-8") as file:
                fields: dict[str, str] = dict(re.findall(r'(?m)^(\w+)="?([^"\n]*)', file.read()))
        except OSError:
            return "unknown"
        name, version = fields.get("ID", "unknown"), fields.get("VERSION_ID", "")
        return name + (version if name == "ubuntu" else version.partition(".")[0])

    def __str__(self) -> str:
        return self.name


def kernel_version() -> Version:
    """The version of Linux that is running."""
    return Version(re.split(r"[^\d.]", os.uname().release)[0].strip("."))


def get_user() -> str:
    """The user's login name."""
    return getpass.getuser()


def shared_library_suffix(spec: object) -> str:
    """The suffix of shared libraries on Linux."""
    return "so"


def static_library_suffix(spec: object) -> str:
    """The suffix of static libraries on Linux."""
    return "a"


def windows_sfn(path: Any) -> Any:
    """``path``, which needs no short form on Linux."""
    return path


def filter_system_paths(paths: Iterable[str]) -> list[str]:
    """``paths`` without the folders that tools search anyway."""
    return [path for path in paths if not is_system_path(path)]


def dedupe(sequence: Iterable[Any], key: Callable[[Any], Hashable] | None = None) -> Iterator[Any]:
    """``sequence`` without duplicates, in order."""
    firsts: dict[Hashable, Any] = {}
    for item in sequence:
        firsts.setdefault(key(item) if key else item, item)
    return iter(firsts.values())


def get_cmake_prefix_path(pkg: Any) -> list[str]:
    """Where CMake should look for the dependencies of ``pkg``; externals come last."""
    direct = pkg.spec.dependencies(deptype=("build", "test"))
    specs = dict.fromkeys([*direct, *pkg.spec.traverse(root=False, deptype="link")])
    ordered = sorted(specs, key=lambda spec: spec.external)
    paths = (path for spec in ordered for path in spec.package.cmake_prefix_paths)
    return filter_system_paths(dict.fromkeys(paths))


class ModuleChangePropagator:
    """Sets a global in the module of a recipe and in those of its base classes."""

    def __init__(self, package: object) -> None:
        vars(self)["_modules"] = recipe_modules(type(package))

    def __getattr__(self, name: str) -> Any:
        for module in self._modules[:1]:
            return getattr(module, name)
        raise AttributeError(name)

    def __setattr__(self, name: str, value: object) -> None:
        for module in self._modules:
            setattr(module, name, value)

    def propagate_changes_to_mro(self) -> None:
        """Do nothing: each global is propagated when it is set."""


class Messages:
    """``tty``. Messages go to the build's log, and are dropped outside a build."""

    def msg(self, message: object, *more: object, **_: Any) -> None:
        """Write to the log."""
        if ECHO.get():
            print(f"==> {message}", *more, sep="\n", flush=True)

    info = warn = error = msg

    def debug(self, message: object, *more: object, **_: Any) -> None:
        """Write nothing."""

    verbose = debug

    def die(self, message: object, *more: object, **_: Any) -> NoReturn:
        """Stop the build."""
        raise InstallError(message, "\n".join(map(str, more)))
