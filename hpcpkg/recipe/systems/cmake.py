"""Packages built by CMake."""

from __future__ import annotations

import re
from pathlib import Path
from typing import ClassVar

from hpcpkg.base.programs import run_program
from hpcpkg.recipe.context import Context
from hpcpkg.recipe.directives import depends_on, variant
from hpcpkg.recipe.package import Package
from hpcpkg.recipe.systems.ninja import run_ninja


class CMakePackage(Package):
    """Builds outside the source tree, with ``cmake_args``."""

    root_cmakelists_dir: ClassVar[str] = "."
    build_targets: ClassVar[tuple[str, ...]] = ()
    install_targets: ClassVar[tuple[str, ...]] = ("install",)
    _revision = 1

    variant(
        "build_type",
        default="Release",
        values=("Debug", "Release", "RelWithDebInfo", "MinSizeRel"),
        description="CMake's build type",
    )
    variant("generator", default="make", values=("make", "ninja"), description="The build tool")
    depends_on("cmake", type="build")
    depends_on("gmake", type="build", when="generator=make")
    depends_on("ninja", type="build", when="generator=ninja")

    def cmake_args(self, ctx: Context) -> list[str]:
        """Arguments for ``cmake``, beside the prefix, the build type and the run paths."""
        return []

    def define(self, name: str, value: object) -> str:
        """``-DNAME=VALUE``: a bool becomes ON or OFF, and a list is joined by semicolons."""
        if isinstance(value, bool):
            return f"-D{name}:BOOL={'ON' if value else 'OFF'}"
        items = value if isinstance(value, (list, tuple)) else [value]
        return f"-D{name}:STRING={';'.join(map(str, items))}"

    def define_from_variant(self, ctx: Context, name: str, variant: str = "") -> str:
        """``define`` with a variant's value; OFF where the variant does not apply."""
        return self.define(name, ctx.spec.variants.get(variant or name.lower(), False))

    def configure(self, ctx: Context) -> None:
        ninja = ctx.spec.satisfies("generator=ninja")
        standard = {
            "CMAKE_INSTALL_PREFIX": ctx.prefix,
            "CMAKE_BUILD_TYPE": ctx.spec.variants["build_type"],
            "CMAKE_INSTALL_RPATH": [ctx.prefix / "lib", ctx.prefix / "lib64"],
            "CMAKE_FIND_USE_PACKAGE_REGISTRY": False,
            "FETCHCONTENT_FULLY_DISCONNECTED": True,
        }
        if ctx.dependency("cmake").spec.satisfies("@4:"):
            # CMake 4 refuses a project that asks for less than 3.5, as many releases still do.
            standard["CMAKE_POLICY_VERSION_MINIMUM"] = "3.5"
        ctx.build_dir.mkdir(exist_ok=True)
        ctx.run(
            "cmake",
            *("-G", "Ninja" if ninja else "Unix Makefiles"),
            *(self.define(name, value) for name, value in standard.items()),
            *self.cmake_args(ctx),
            ctx.source / self.root_cmakelists_dir,
            cwd=ctx.build_dir,
        )

    def build(self, ctx: Context) -> None:
        self._make(ctx, self.build_targets)

    def install(self, ctx: Context) -> None:
        self._make(ctx, self.install_targets)

    def check(self, ctx: Context) -> None:
        # A project's own target comes first: it builds tests that `all` leaves out.
        listing = ["cmake", "--build", ".", "--target", "help"]
        targets = run_program(listing, {**ctx.env, "MAKEFLAGS": ""}, cwd=ctx.build_dir).stdout
        if re.search(r"(?m)^(\.\.\. check$|check: )", targets):
            log = ctx.build_dir / "Testing/Temporary/LastTest.log"
            if log.exists():  # of an earlier try
                log.write_bytes(b"")
            self._make(ctx, ("check",))
            if _has_passed_all(log):
                return
        if (ctx.build_dir / "CTestTestfile.cmake").exists():
            ctx.run("ctest", "--output-on-failure", f"-j{ctx.jobs}", cwd=ctx.build_dir)

    def _make(self, ctx: Context, targets: tuple[str, ...]) -> None:
        if ctx.spec.satisfies("generator=ninja"):
            run_ninja(ctx, *targets)
        else:
            ctx.run("make", *targets, cwd=ctx.build_dir)


def _has_passed_all(log: Path) -> bool:
    """Whether ctest's ``log`` shows that every test of the project has run and passed."""
    text = log.read_bytes() if log.exists() else b""
    totals = re.findall(rb"(?m)^\d+/(\d+) Testing: ", text)
    passed = re.findall(rb"(?m)^Test Passed\.$", text)
    return bool(totals) and set(totals) == {b"%d" % len(totals)} and len(passed) == len(totals)
