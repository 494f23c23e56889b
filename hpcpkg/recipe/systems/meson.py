"""Packages built by Meson."""

from __future__ import annotations

import shlex

from hpcpkg.base.locations import is_system_path
from hpcpkg.base.ownership import remove_tree
from hpcpkg.model.envops import EnvChanges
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

    def build_environment(self, ctx: Context, env: EnvChanges) -> None:
        super().build_environment(ctx, env)
        # At install, Meson strips its dependencies' folders from run paths unless LDFLAGS has them.
        for node in ctx.spec.graph.closure([ctx.spec.node], ["link"])[:-1]:
            for folder in ctx.receipts[node.hash].offer.library_dirs:
                if not is_system_path(folder) and not folder.endswith("/stubs"):
                    env.append_path("LDFLAGS", shlex.quote(f"-Wl,-rpath,{folder}"), " ")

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

    def check(self, ctx: Context) -> None:
        options = ("--print-errorlogs", f"--num-processes={ctx.jobs}")
        ctx.run("meson", "test", *options, cwd=ctx.build_dir, env={"MAKEFLAGS": ""})
