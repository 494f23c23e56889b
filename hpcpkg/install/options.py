"""The options of an install."""

from __future__ import annotations

from typing import Literal, NamedTuple


class InstallOptions(NamedTuple):
    """The options of `hpcpkg install`. None of them changes what is installed under a hash."""

    jobs: int = 0  # 0: config:build_jobs, or what the machine allows
    only: Literal["dependencies"] | None = None
    executor: str = "local"
    keep_going: bool = False  # build what can be built when sources are missing
    fail_fast: bool = False
    keep_stage: bool = False
    explicit: bool = True  # whether gc has to keep the roots
    modules: bool = True  # whether module files are written
    cache: Literal["auto", "never", "only"] = "auto"  # whether binary caches are used
    test: Literal["root", "all"] | None = None  # the packages that are built with their tests
