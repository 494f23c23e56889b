"""Turns uv's failure to resolve a pip list into an error with a checked way out."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from hpcpkg.base.errors import Command, HpcpkgError
from hpcpkg.base.report import Reporter
from hpcpkg.concretize.options import SolveOptions
from hpcpkg.concretize.solving import concretize
from hpcpkg.environment_files.lockfile import Lockfile
from hpcpkg.environments.errors import SpecsNeeded
from hpcpkg.model.graph import Graph
from hpcpkg.model.parser import parse_spec
from hpcpkg.pip.clashes import Clash
from hpcpkg.pip.list_resolver import ListResolver
from hpcpkg.pip.python import python_for
from hpcpkg.pip.resolver import NotResolved, Resolution

_SHOWN_LINES = 16
_TRIED = 3  # of each kind of suggestion


def explained(
    error: NotResolved, listed: ListResolver, specs: Lockfile, options: SolveOptions
) -> HpcpkgError:
    """The error to show for ``error``. ``specs`` is the lockfile without the pip list."""
    environment, lines = listed.workspace.require_environment(), error.details
    if error.is_build_failure and not listed.is_graph_installed:
        return SpecsNeeded(
            environment, Graph.union([listed.graph, listed.python]), _abridged(lines)
        )
    if error.is_unreachable:
        return error.replace(
            cause="the pip list cannot be resolved, as the Python index is out of reach",
            details=[line for line in lines if not line.startswith(("client error", "tcp "))],
            hint="check pip's index-url, or lock the environment where the index can be reached",
        )
    if not error.is_conflict:
        return error.replace(details=_abridged(lines))
    clash = Clash(reasoning := " ".join(lines[1:]), listed.pip_list, listed.provided)
    command = next(_suggestions(clash, listed, specs, options), None)
    if clash.unmet:
        cause = "the pip list cannot be satisfied with the packages of `specs`"
        need, provided = clash.unmet[0]
        hint = f"`specs` needs a {provided.node.name} that fits {need.project}{need.versions}"
        return error.replace(
            cause=cause,
            details=clash.lines(listed.graph),
            hint="" if command else f"relax the pip list, or {hint}",
            command=command,
        )
    asked = [
        f"you asked for {item.line()}  ({item.origin._replace(key='')})" for item in clash.items
    ]
    hint = ""
    if "index" not in listed.workspace.config.settings.sources:
        hint = "only local mirrors and earlier downloads were searched: config:sources lacks index"
    elif re.search(r"(depends? on|requires?) Python\b|Python (ABI|version)", reasoning):
        hint = f"the environment has Python {listed.target.python}; add another to `specs`"
    own = [line for line in lines[1:] if not line.startswith("hint: The `--python-version`")]
    return error.replace(details=[*asked, *_abridged(own)], hint=hint, command=command)


def _abridged(lines: Sequence[str]) -> list[str]:
    half = _SHOWN_LINES // 2
    return [*lines[:half], "...", *lines[-half:]] if lines[_SHOWN_LINES + 1 :] else list(lines)


def _suggestions(
    clash: Clash, listed: ListResolver, specs: Lockfile, options: SolveOptions
) -> Iterator[Command]:
    """Changes under which the list resolves: to a package of the graph, then to a requirement."""
    environment = listed.workspace.require_environment()
    quiet = listed.workspace.replace(reporter=Reporter())
    for need, provided in clash.unmet[:1]:
        node = provided.node
        with suppress(HpcpkgError):
            declared = quiet.catalog.info(node.name, node.namespace).versions
            versions = sorted((d.version for d in declared if not d.deprecated), reverse=True)
            for version in [each for each in versions if need.allows(each.text)][:_TRIED]:
                wanted = parse_spec(f"{node.name}@{version}")
                others = [root.spec for root in specs.roots if root.spec.name != node.name]
                with suppress(HpcpkgError):
                    graph = concretize(quiet, [*others, wanted], options)
                    python = python_for(graph, lambda requests: listed.python)
                    _resolution(ListResolver(quiet, listed.pip_list, graph, python))
                    yield environment.command("add", specs=[wanted])
    for item in [item for item in clash.items if item.project and not item.hashes][:_TRIED]:
        bare = item._replace(text=re.sub(r"(?<=[\w\]])\s*[<>=!~(].*", "", item.text))
        items = tuple(bare if each == item else each for each in listed.pip_list.items)
        is_own = item.origin.file == str(environment.manifest_path)
        with suppress(HpcpkgError):
            if bare != item and is_own and item.project not in listed.provided:
                pip_list = listed.pip_list._replace(items=items)
                found = _resolution(ListResolver(quiet, pip_list, listed.graph, listed.python))
                pins = (f"=={d.version}" for d in found.distributions if d.project == item.project)
                yield environment.command("add", "--pip", bare.text + next(pins, ""))


def _resolution(listed: ListResolver) -> Resolution:
    return listed.run(lambda resolver: resolver.resolve(listed.request({})))
