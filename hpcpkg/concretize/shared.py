"""What the solves of one command have in common, read once."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache, cached_property
from importlib.util import find_spec

from hpcpkg.base.disk_cache import CacheEntry, stamp
from hpcpkg.base.errors import HpcpkgError
from hpcpkg.buildcache.lookup import BinaryCaches
from hpcpkg.concretize.answers import Answers
from hpcpkg.config.entry import Entry
from hpcpkg.externals.dependencies import node_of
from hpcpkg.externals.site_policy import site_policy
from hpcpkg.model.concrete import Concrete
from hpcpkg.model.pip import is_pip
from hpcpkg.model.policy import ExternalDecl, Policy
from hpcpkg.model.source import Artifact
from hpcpkg.model.version import Version
from hpcpkg.recipe.selection import sources_of
from hpcpkg.solver.targets import Targets
from hpcpkg.workspace import Workspace


class SharedWork:
    """The site's policy, installs, sources and answers. It must not outlast a change to them."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.answers = Answers(workspace)
        self.caches = BinaryCaches(workspace)
        self.installed = cache(workspace.store.named)
        self.sourceless = cache(self._sourceless)
        self._buildable: set[str] = set()

    def recipe_change(self, spec: Concrete) -> str:
        """Why a node cannot be built from the commit that the lockfile is to pin, if it cannot.

        Keeping such a node would give a lockfile that installs only where it is installed already.
        """
        node, commit = spec.node, self._pinned_commits.get(spec.node.namespace)
        if commit and node.hash not in self._buildable:
            try:
                sources_of(self.workspace.catalog, spec.graph, node)
            except HpcpkgError:
                return f"its recipe has changed, at commit {commit[:7]} of {node.namespace}"
            self._buildable.add(node.hash)
        return ""

    def has_changed_recipes(self, spec: Concrete) -> bool:
        """Whether a node, or one that it needs, has a ``recipe_change``."""
        nodes = spec.graph.closure([spec.node]) if self._pinned_commits else ()
        return any(self.recipe_change(Concrete(spec.graph, node)) for node in nodes)

    @cached_property
    def _pinned_commits(self) -> dict[str, str]:
        """In an environment, the commit of each repository that is given by git, by namespace."""
        workspace = self.workspace
        commits = {each.path: each.commit for each in workspace.config.repo_entries if each.commit}
        if not (commits and workspace.remotes.choice.pins):
            return {}
        repositories = (each for each in workspace.catalog.repositories if each.path in commits)
        return {each.namespace: commits[each.path] for each in repositories}

    def _sourceless(self, name: str, namespace: str) -> frozenset[Version]:
        decls = self.workspace.catalog.info(name, namespace).versions
        might_have = self.workspace.sources.might_have
        return frozenset(
            decl.version
            for decl in {each.version: each for each in reversed(decls)}.values()
            if not might_have(Artifact(name, decl.version.text, decl.sources))
        )

    @cached_property
    def policy(self) -> Policy:
        """The site's policy, without the externals that ``concretizer:reuse`` filters out."""
        catalog, reuse = self.workspace.catalog, self.workspace.config.concretizer.reuse
        policy = site_policy(self.workspace)
        if all(each.source != "external" for each in reuse.filters):
            return policy

        def allowed(decls: Iterable[ExternalDecl]) -> tuple[ExternalDecl, ...]:
            return tuple(
                d for d in decls if reuse.allows("external", node_of(d, catalog).satisfies)
            )

        return policy._replace(
            packages={
                n: p._replace(externals=allowed(p.externals)) for n, p in policy.packages.items()
            },
            installs={name: allowed(decls) for name, decls in policy.installs.items()},
        )

    @cached_property
    def locked_elsewhere(self) -> dict[str, list[Concrete]]:
        """By name, the nodes of the environments that ``concretizer:reuse:from`` lists."""
        found: dict[str, list[Concrete]] = {}
        for source in (f for f in self.workspace.config.concretizer.reuse.filters if f.environment):
            with Entry(origin=source.origin).locating_errors():
                graph = (
                    self.workspace.in_environment(source.environment).require_environment().graph
                )
            for node in (n for n in graph.nodes.values() if not (n.external or is_pip(n))):
                if source.allows((spec := Concrete(graph, node)).satisfies):
                    found.setdefault(node.name, []).append(spec)
        return found

    @cached_property
    def targets(self) -> Targets:
        """archspec's table, from the cache for as long as archspec is not replaced."""
        module = find_spec("archspec")
        key = stamp(module.origin or "", exact=True) if module else ""
        entry = CacheEntry(self.workspace.cache_dir, key, name="targets")
        targets: Targets | None = entry.get(lambda table: Targets(*table))
        if targets is None:
            entry.put(targets := Targets.from_archspec())
        return targets
