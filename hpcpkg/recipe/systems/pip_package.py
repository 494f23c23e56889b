"""The one recipe of all the packages of a pip list."""

from __future__ import annotations

from dataclasses import replace
from typing import Literal

from hpcpkg.model.envops import EnvChanges
from hpcpkg.model.pip import distribution_of, is_pip
from hpcpkg.model.receipt import Offer
from hpcpkg.recipe.context import Context, RecipeError
from hpcpkg.recipe.systems.python import PythonPackage


class PipPackage(PythonPackage):
    """Installs the wheel that a node names, or builds its source against the node's graph."""

    # A wheel may use the libraries of any other, which Python will have loaded by then.
    optional_libraries = ("*",)
    strict_inspection = False

    def build_environment(self, ctx: Context, env: EnvChanges) -> None:
        """Put the locked build tools ahead of the graph's, and name its MPI and GPUs."""
        graph = ctx.spec.graph
        for tool in filter(is_pip, graph.children(ctx.spec.node)):
            for op in ctx.receipts[tool.hash].environment:
                if op.name in ("PYTHONPATH", "PATH"):
                    env.prepend_path(op.name, op.value)
        if ctx.spec.find("mpi"):
            commands = ctx.dependency("mpi").offer.commands
            for role in commands.keys() & {"mpicc", "mpicxx"}:
                env.set(role.upper(), commands[role])
        values = (node.variants.get("cuda_arch") for node in graph.nodes.values())
        archs = sorted({a for v in values if isinstance(v, tuple) for a in v if a[0].isdigit()})
        if archs and ctx.spec.find("cuda"):
            env.set("CUDA_HOME", ctx.dependency("cuda").prefix)
            env.set("CUDAARCHS", ";".join(archs))
            env.set("TORCH_CUDA_ARCH_LIST", ";".join(map(_dotted, archs)))

    def wheel_kind(self, ctx: Context) -> Literal["wheel", "editable"]:
        """Whether the backend builds a plain wheel or an editable one."""
        return "editable" if distribution_of(ctx.spec.node).editable else "wheel"

    def build(self, ctx: Context) -> None:
        """Build a wheel, unless the source is one."""
        distribution = distribution_of(ctx.spec.node)
        if distribution.is_wheel:
            return
        try:
            super().build(replace(ctx, source=ctx.source / distribution.subdirectory))
        except RecipeError as error:
            hint = "add the libraries that it needs to `specs`, or pin a release that has a wheel"
            raise error.replace(hint=hint) from None

    def install(self, ctx: Context) -> None:
        """Install the downloaded or the built wheel, and none that lies in a source tree."""
        is_wheel = distribution_of(ctx.spec.node).is_wheel
        super().install(ctx if is_wheel else replace(ctx, source=ctx.build_dir))

    def offer(self, ctx: Context) -> Offer:
        """Nothing links to these packages."""
        return Offer()

    def has_test(self) -> bool:
        """A project's name does not say which modules it has."""
        return False


def _dotted(arch: str) -> str:
    """``90a`` as ``9.0a``."""
    digits = arch.rstrip("af")
    return f"{digits[:-1]}.{arch[len(digits) - 1 :]}"
