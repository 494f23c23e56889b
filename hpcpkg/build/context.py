"""Makes the context that a recipe's methods are given for a build."""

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


def build_context(job: BuildJob, package: Package, seat: Seat) -> Context:
    """What the recipe's methods are given, with the build's environment in it."""
    claim_stage(job.stage)
    ctx = Context(
        spec=job.spec,
        prefix=job.prefix,
        stage=job.stage,
        source=source_dir(job),
        receipts=job.receipts,
        env={**prepare_environment(job), **seat.mark},
        resources=resource_dirs(job),
        inherited_fds=seat.held_fds,
        archives=archives(job),
        twins=job.twins,
    )
    if job.twins:
        # Landlock refuses a link from another prefix, so a thread that it does not bind makes it.
        free = ThreadPoolExecutor(1)
        free.submit(int).result()
        ctx.link_from_twin = lambda origin, target: free.submit(os.link, origin, target).result()
    if seat.jobserver and package.parallel:
        # GNU Make before 4.4 aborts on "fifo:", so it inherits descriptors instead.
        ends = (os.open(seat.jobserver, os.O_RDWR), os.open(seat.jobserver, os.O_WRONLY))
        pair = "{},{}".format(*ends)
        ctx.env["MAKEFLAGS"] = f"-j --jobserver-fds={pair} --jobserver-auth={pair}"
        ctx.jobs, ctx.jobserver, ctx.inherited_fds = seat.jobs, seat.jobserver, seat.held_fds + ends
    else:
        ctx.jobs = seat.jobs if package.parallel else 1
        ctx.env["MAKEFLAGS"] = f"-j{ctx.jobs}"
    env = EnvChanges()
    seat.confined(lambda: package.build_environment(ctx, env))
    ctx.env = apply_ops(ctx.env, env.ops)
    return ctx
