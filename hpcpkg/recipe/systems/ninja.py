"""Runs Ninja within the build's share of the cores."""

from __future__ import annotations

from hpcpkg.recipe.context import Context


def run_ninja(ctx: Context, *targets: str) -> None:
    """Run Ninja in the build folder."""
    # Ninja reads a jobserver from 1.13 on, and only by path.
    if ctx.jobserver and ctx.dependency("ninja").spec.satisfies("@1.13:"):
        flags = {"MAKEFLAGS": f"-j{ctx.jobs} --jobserver-auth=fifo:{ctx.jobserver}"}
        ctx.run("ninja", *targets, cwd=ctx.build_dir, env=flags)
    else:
        ctx.run("ninja", f"-j{ctx.jobs}", *targets, cwd=ctx.build_dir, env={"MAKEFLAGS": ""})
