"""Finds which of the modules loaded in the user's shell provide an install."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from hpcpkg.base.locations import is_system_path
from hpcpkg.host.site_modules import SiteModuleError, load_in_fresh_shell, show_module


class LoadedModules:
    """The modules that ``environ`` has loaded, in their order."""

    def __init__(self, environ: Mapping[str, str]) -> None:
        self.environ = environ
        self.names = [name for name in environ.get("LOADEDMODULES", "").split(":") if name]

    def providing(self, prefix: str) -> list[str]:
        """The module that points to ``prefix``, after those that it cannot be loaded without."""
        if is_system_path(prefix):
            return []
        owner = next(
            (name for name in self.names if _has_path_in(self._show_output[name], prefix)), None
        )
        if owner is None:
            return []
        needed = self.names[: self.names.index(owner)]
        if self._provide([owner], prefix) or not self._provide([*needed, owner], prefix):
            return [owner]
        for name in reversed(needed):
            fewer = [each for each in needed if each != name]
            if self._provide([*fewer, owner], prefix):
                needed = fewer
        return [*needed, owner]

    @cached_property
    def _show_output(self) -> dict[str, str]:
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(8) as pool:
            texts = pool.map(lambda name: show_module(name, self.environ), self.names)
            return dict(zip(self.names, texts))

    def _provide(self, modules: Sequence[str], prefix: str) -> bool:
        with suppress(SiteModuleError):
            values = (op.value for op in load_in_fresh_shell(modules, self.environ))
            return _has_path_in(" ".join(values), prefix)
        return False


def _has_path_in(text: str, prefix: str) -> bool:
    """Whether ``text`` has a path that leads into ``prefix``."""
    paths = re.findall(r"/[^\s\"',:(){}]+", text)
    return any(Path(os.path.realpath(p)).is_relative_to(os.path.realpath(prefix)) for p in paths)
