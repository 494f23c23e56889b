"""Resolves the tools that build a pip list's source distributions, so that they are locked too."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.fetch import MissingSources
from hpcpkg.fetch.retriever import Retriever
from hpcpkg.fetch.unpacking import unpack
from hpcpkg.model.pip import PREFIX, Distribution
from hpcpkg.model.source import Artifact
from hpcpkg.pip.projects import build_requirements
from hpcpkg.pip.resolver import NotResolved, Request, Resolver

# Slow to build, and known to need nothing of a graph but its Python and MPI.
MPI_BINDINGS = ("mpi4py",)

Tools = Mapping[Distribution, Sequence[Distribution]]  # for each distribution that is built


def resolve_tools(
    resolver: Resolver,
    retriever: Retriever,
    wanted: Sequence[Distribution],
    known: Tools,
    preferred: Mapping[str, str],
) -> Tools:
    """The tools for ``wanted``, and for those tools. What is ``known`` is not resolved again."""
    found: dict[Distribution, Sequence[Distribution]] = {}

    def add(distribution: Distribution, above: tuple[str, ...]) -> None:
        if distribution.is_wheel or distribution in found:
            return
        if distribution.project in above:
            chain = " needs ".join([*above, distribution.project])
            raise HpcpkgError(f"{distribution.project} has no wheel, and to be built, {chain}")
        if (tools := known.get(distribution)) is None:
            needs = _requirements(resolver, retriever, distribution)
            tools = _resolve(resolver, Request(needs, preferred=preferred), distribution)
        for tool in tools:
            add(tool, (*above, distribution.project))
        found[distribution] = tools

    for each in wanted:
        add(each, ())
    return found


def _resolve(resolver: Resolver, request: Request, built: Distribution) -> list[Distribution]:
    """Use the graph's packages as tools where they fit, and otherwise private copies."""
    single = {name: each for name, each in resolver.provided.items() if each.is_single}
    if built.project in MPI_BINDINGS:
        resolver = resolver._replace(provided=single)
    try:
        return resolver.resolve(request).distributions if request.requirements else []
    except NotResolved as error:
        if error.is_conflict and single != resolver.provided:
            return _resolve(resolver._replace(provided=single), request, built)
        cause = f"the tools that build {built.project} {built.version} cannot be resolved"
        raise error.replace(cause=cause) from None


def _requirements(resolver: Resolver, retriever: Retriever, built: Distribution) -> list[str]:
    with retriever.session.scratch() as folder:
        source = folder / (built.folder or "source")
        if not built.folder:
            artifact = Artifact(PREFIX + built.project, built.version, built.sources)
            fetched, missing = retriever.fetch_all([artifact])
            if missing:
                raise MissingSources(missing)
            unpack(fetched[artifact], source)
        constraints = resolver.write_build_constraints(folder)
        try:
            return build_requirements(
                source / built.subdirectory,
                built.editable,
                resolver.uv,
                folder,
                constraints,
                resolver.env,
            )
        except HpcpkgError as error:
            raise error.replace(cause=f"{built.project} {built.version}: {error.cause}") from None
