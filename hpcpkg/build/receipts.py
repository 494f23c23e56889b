"""Creates the receipt of a built or external package, by querying its recipe."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from hpcpkg.base.errors import Command, HpcpkgError
from hpcpkg.base.locations import is_system_path
from hpcpkg.base.secrets import MASK
from hpcpkg.build.job import BuildJob
from hpcpkg.model.envops import EnvChanges, EnvOp
from hpcpkg.model.node import External
from hpcpkg.model.receipt import Receipt
from hpcpkg.recipe.context import Context
from hpcpkg.recipe.layout import default_offer, search_path_ops
from hpcpkg.recipe.package import Package


def describe_prefix(job: BuildJob, package: Package, ctx: Context) -> Receipt:
    """The receipt of the package at ``ctx.prefix``."""
    env = EnvChanges()
    package.run_environment(ctx, env)
    return Receipt(
        graph=job.graph,
        prefix=ctx.prefix,
        environment=tuple(dict.fromkeys([*search_path_ops(ctx.prefix), *env.ops])),
        offer=package.offer(ctx),
        sources=tuple(job.fetched[artifact].source for artifact in job.sources.artifacts),
        installed_at=time.time(),
        cuda_use=package.cuda_use(ctx),
        optional_libraries=tuple(package.optional_libraries),
        strict_inspection=package.strict_inspection,
    )


def describe_external(
    job: BuildJob, package: Package, external: External, loaded: Sequence[EnvOp]
) -> Receipt:
    """The receipt of an external. ``loaded`` are the environment changes of its modules."""
    prefix = Path(external.prefix)
    if not prefix.is_dir():
        raise HpcpkgError(
            f"the external {job.node} is declared in {prefix}, but there is no such folder",
            command=Command("config", "blame", "packages"),
        )
    ctx = Context(job.spec, prefix, job.stage, prefix, job.receipts, dict(job.user_environ))
    receipt = describe_prefix(job, package, ctx)
    offer = receipt.offer
    if not offer.libraries and is_system_path(prefix):
        usual_name = "lib" + job.node.name.removeprefix("lib")
        offer = offer._replace(libraries=default_offer(prefix, [usual_name]).libraries)

    declared = declared_environment(external.attributes.get("environment", {}))
    own = (op for op in receipt.environment if op.action == "set" or not is_system_path(op.value))
    environment = tuple(dict.fromkeys([*own, *loaded, *declared]))
    return receipt._replace(environment=environment, offer=offer, cuda_use="")


def declared_environment(environment: Mapping[str, Any]) -> list[EnvOp]:
    """The environment changes that an external's ``extra_attributes:environment`` declares."""
    env = EnvChanges()
    for name in environment.get("unset", ()):
        env.unset(name)
    for change in (env.set, env.prepend_path, env.append_path):
        for name, value in environment.get(change.__name__, {}).items():
            if value != MASK:  # `Config.credentials_of` has the real one
                change(name, value)
    return env.ops
