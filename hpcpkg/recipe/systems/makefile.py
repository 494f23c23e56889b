"""Packages built by a hand-written Makefile."""

from __future__ import annotations

from typing import ClassVar

from hpcpkg.recipe.context import Context
from hpcpkg.recipe.directives import depends_on
from hpcpkg.recipe.package import Package
from hpcpkg.recipe.systems.checks import TEST_TARGETS, make_if_present


class MakefilePackage(Package):
    """Runs ``edit``, then ``make`` and ``make install`` with ``make_args``."""

    phases: ClassVar[tuple[str, ...]] = ("edit", "build", "install")
    build_directory: ClassVar[str] = "."
    build_targets: ClassVar[tuple[str, ...]] = ()
    install_targets: ClassVar[tuple[str, ...]] = ("install",)
    _revision = 1

    depends_on("gmake", type="build")

    def make_args(self, ctx: Context) -> list[str]:
        """Arguments for every ``make``. By default, ``PREFIX`` in both spellings."""
        return [f"PREFIX={ctx.prefix}", f"prefix={ctx.prefix}"]

    def edit(self, ctx: Context) -> None:
        """Adjust the Makefile, where arguments are not enough."""

    def build(self, ctx: Context) -> None:
        folder = ctx.source / self.build_directory
        ctx.run("make", *self.make_args(ctx), *self.build_targets, cwd=folder)

    def install(self, ctx: Context) -> None:
        folder = ctx.source / self.build_directory
        ctx.run("make", *self.make_args(ctx), *self.install_targets, cwd=folder)

    def check(self, ctx: Context) -> None:
        make_if_present(ctx, ctx.source / self.build_directory, TEST_TARGETS, *self.make_args(ctx))

    def installcheck(self, ctx: Context) -> None:
        folder = ctx.source / self.build_directory
        make_if_present(ctx, folder, ["installcheck"], *self.make_args(ctx))
