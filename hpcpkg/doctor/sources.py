"""Checks that sources are available, without downloading them."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.secrets import redact
from hpcpkg.doctor.findings import CheckContext, Finding, ok, problem, warning
from hpcpkg.fetch.errors import title_of
from hpcpkg.fetch.kinds import KINDS, kind_named
from hpcpkg.fetch.layout import filename_of
from hpcpkg.fetch.locations import SourceLocations
from hpcpkg.fetch.probing import Located
from hpcpkg.fetch.retriever import Retriever
from hpcpkg.fetch.urls import local_path
from hpcpkg.fetch.verification import verify
from hpcpkg.model.source import Artifact


def check(ctx: CheckContext) -> Iterator[Finding]:
    """Check the places that sources come from, and each source that the plan needs."""
    locations = ctx.workspace.sources
    for mirror in locations.mirrors if "mirror" in locations.settings.sources else ():
        if (folder := local_path(mirror.url)) and not os.path.isdir(folder):
            fix = f"mount it, or run `hpcpkg mirror remove {mirror.name}`"
            yield warning(f"the mirror {mirror.name} is missing: {folder}", fix)
    if ctx.plan is None:
        yield ok(f"allowed: {_describe_places(locations)}; give a spec to check its sources")
        return
    retriever = ctx.retriever or Retriever(locations)
    located, missing = retriever.locate_all(ctx.plan.artifacts)
    yield from (_check_located(retriever, artifact, place) for artifact, place in located.items())
    yield from (_missing_finding(locations, each.artifact, each.failures) for each in missing)
    if not (located or missing):
        yield ok("no source is needed")


def _describe_places(locations: SourceLocations) -> str:
    indexes = (name for name, kind in KINDS.items() if kind.place == "index")
    clients = ", ".join(name for name in indexes if KINDS[name].has_client(locations.environ))
    index = f"index (clients: {clients or 'none'})"
    return ", ".join(index if place == "index" else place for place in locations.settings.sources)


def _check_located(retriever: Retriever, artifact: Artifact, located: Located) -> Finding:
    title, (place, source, url, _) = title_of(artifact), located.candidate
    path = local_path(url)
    if not path:
        where = f"in the {source.kind} index" if place == "index" else f"at {url}"
        return ok(redact(f"{title} is offered {where}"))
    try:
        if source.kind == "git" and path.is_dir():
            kind_named("git").probe(source._replace(location=url), retriever.session)
            return ok(f"{title} is in the repository {path}")
        verify(path, source, retriever.session)
    except HpcpkgError as error:
        return _missing_finding(retriever.locations, artifact, [f"{path}: {error.cause}"])
    return ok(f"{title} is on disk, with the right checksum: {path}")


def _missing_finding(
    locations: SourceLocations, artifact: Artifact, failures: Sequence[str]
) -> Finding:
    title, primary = title_of(artifact), artifact.sources[0]
    if not any(source.digest for source in locations.sources_of(artifact)):
        return problem(f"{title} has no checksum, so it is never built", "pin it in its recipe")
    fix = "run `hpcpkg mirror create` on a machine that can reach it"
    if primary.kind != "git":
        fix = f"put {filename_of(primary)} in {locations.by_hand}, or {fix}"
    details = [redact(f"it is published at {primary.location}"), *failures]
    return problem(f"{title} is not available", fix, details)
