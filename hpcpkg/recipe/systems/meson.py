"""Packages built by Meson."""

from __future__ import annotations

from hpcpkg.base.files import remove_tree
from hpcpkg.recipe.context import Context
from hpcpkg.recipe.directives import depends_on, variant
from hpcpkg.recipe.package import Package
from hpcpkg.recipe.systems.ninja import run_ninja


class MesonPackage(Package):
    """Builds outside the source tree, with ``meson_args``."""

    _revision = 1

    variant(
        "buildtype",
        default="release",
        values=("plain", "debug", "debugoptimized", "release", "minsize"),
        description="Meson's build type",
    )
    variant(
        "default_library",
        default="shared",
        values=("shared", "static"),
        multi=True,
        description="The kinds of library to build",
    )
    depends_on("meson", type="build")
    depends_on("ninja", type="build")

    def meson_args(self, ctx: Context) -> list[str]:
        """Arguments for ``meson setup``, beside the prefix and the variants above."""
        return []

    def configure(self, ctx: Context) -> None:
        shared, static = (ctx.spec.satisfies(f"default_library={k}") for k in ("shared", "static"))
        kind = "both" if shared and static else "shared" if shared else "static"
        remove_tree(ctx.build_dir)  # a second `meson setup` would keep the first one's options
        ctx.run(
            *("meson", "setup", ctx.build_dir, ctx.source),
            f"--prefix={ctx.prefix}",
            "--libdir=lib",
            f"--buildtype={ctx.spec.variants['buildtype']}",
            f"--default-library={kind}",
            "--wrap-mode=nodownload",
            *self.meson_args(ctx),
        )

    def build(self, ctx: Context) -> None:
        run_ninja(ctx)

    def install(self, ctx: Context) -> None:
        run_ninja(ctx, "install")
