"""The directives that MPI recipes share, to choose libfabric's providers."""

from __future__ import annotations

from hpcpkg.recipe.directives import requires

# For each fabric, the providers that support it, fastest first.
_PROVIDERS = {"slingshot": ["cxi"], "efa": ["efa"], "omnipath": ["opx", "psm2", "verbs"]}


def prefer_fabric_provider(when: str) -> None:
    """Where ``when`` holds, prefer a libfabric with a provider for the machine's fabric."""
    for fabric, providers in _PROVIDERS.items():
        choices = [f"^libfabric fabrics={name}" for name in providers]
        requires(*choices, "^libfabric", policy="any_of", when=f"{when} host_fabric={fabric}")
