"""Creates the ``ctx`` that a recipe's methods receive during a build."""

from __future__ import annotations

import os
from concurrent.futures import ThreadPoolExecutor

from hpcpkg.build.environment import prepare_environment
from hpcpkg.build.job import BuildJob, Seat
from hpcpkg.build.stage import claim_stage
from hpcpkg.build.tree import archives, resource_dirs, source_dir
from hpcpkg.model.envops import EnvChanges, apply_ops
from hpcpkg.recipe.context import Context
from hpcpkg.recipe.package import Package


def build_context(job: BuildJob, package: Package, slot: Seat) -> Context:
    """Claim the stage, and return the recipe's context with the build environment set up."""
    claim_stage(job.stage)
    ctx = Context(
        spec=job.spec,
        prefix=job.prefix,
        stage=job.stage,
        source=source_dir(job),
        receipts=job.receipts,
        env={**prepare_environment(job), **slot.marker_env},
        resources=resource_dirs(job),
        inherited_fds=slot.lock_fds,
        archives=archives(job),
        twins=job.twins,
    )
    if job.twins:
        # Landlock refuses hard links from another prefix, so an unrestricted thread makes them.
        thread = ThreadPoolExecutor(1)
        thread.submit(int).result()  # starts it now, before any restriction
        ctx.link_from_twin = lambda origin, target: thread.submit(os.link, origin, target).result()
    ctx.jobs = slot.jobs if package.parallel else 1
    ctx.env["MAKEFLAGS"] = f"-j{ctx.jobs}"
    if slot.jobserver and package.parallel:
        # GNU Make before 4.4 aborts on "fifo:", so it inherits descriptors instead.
        ends = (os.open(slot.jobserver, os.O_RDWR), os.open(slot.jobserver, os.O_WRONLY))
        pair = "{},{}".format(*ends)
        ctx.env["MAKEFLAGS"] = f"-j --jobserver-fds={pair} --jobserver-auth={pair}"
        ctx.jobserver, ctx.inherited_fds = slot.jobserver, slot.lock_fds + ends
    env = EnvChanges()
    slot.run_confined(lambda: package.build_environment(ctx, env))
    ctx.env = apply_ops(ctx.env, env.ops)
    return ctx
