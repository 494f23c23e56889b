"""Completes a half-typed spec for the shell. It reads the index, and imports no recipe."""

from __future__ import annotations

import re
from collections.abc import Iterable

from hpcpkg.model.spec import value_words
from hpcpkg.workspace import Workspace

_BOOLEAN = {"true", "false"}


class SpecCompleter:
    """Completes names, versions and variants, from the recipes or the ``installed`` packages."""

    def __init__(self, workspace: Workspace, installed: bool) -> None:
        self._workspace, self._installed = workspace, installed

    def complete(self, earlier: str, word: str) -> list[str]:
        """The completions of ``word``, which follows the text ``earlier`` on the command line."""
        start = re.search(r"(?:[\w-]+:?==?[\w.,-]*|[+~@%^/]?[\w.:,-]*)$", word)
        head, tail = (word[: start.start()], start[0]) if start else (word, "")
        names = re.findall(r"(?:^|[\s^%])(\w[\w-]*)(?![\w-]*:?=)", f"{earlier} {head}")
        name = names[-1].lower() if names else ""
        return [head + each for each in self._endings(name, tail)]

    def _endings(self, name: str, tail: str) -> Iterable[str]:
        sigil = tail[:1]
        # The text up to the last operator or comma is kept as typed.
        typed = re.sub(r"[^@=,:]*$", "", tail)
        if sigil in ("+", "~"):
            return (sigil + v for v, values in self._variants(name).items() if values & _BOOLEAN)
        if sigil == "@":
            return (typed + version for version in self._versions(name))
        if sigil == "/":
            return (f"/{home.hash[:7]}" for home in self._workspace.store.homes(name))
        if sigil == "%":
            self._workspace.catalog.begin_quick_checks()
            return (f"%{name}" for name in self._workspace.catalog.compilers)
        if sigil == "^":
            return (f"^{each}" for each in self._names())
        if "=" in tail:
            values = self._variants(name).get(re.split("[:=]", tail)[0], set())
            return (typed + value for value in values)
        valued = (f"{v}=" for v, values in self._variants(name).items() if not values & _BOOLEAN)
        return [*self._names(), *valued]

    def _names(self) -> Iterable[str]:
        if self._installed:
            return {home.name for home in self._workspace.store.homes()}
        catalog = self._workspace.catalog
        catalog.begin_quick_checks()
        return [*catalog.names(), *catalog.all_providers]

    def _versions(self, name: str) -> Iterable[str]:
        if self._installed:
            return {home.version for home in self._workspace.store.homes(name)}
        recipes = self._workspace.catalog.recipes(name)
        return {decl.version.text: None for info in recipes for decl in info.versions}

    def _variants(self, name: str) -> dict[str, set[str]]:
        found: dict[str, set[str]] = {}
        if name and self._installed:
            for receipt in self._workspace.store.named(name):
                for variant, value in receipt.node.variants.items():
                    found.setdefault(variant, set()).update(value_words(value))
        elif name and name in self._workspace.catalog:
            recipes = self._workspace.catalog.recipes(name)
            for decl in (decl for info in recipes for decl in info.variants):
                found.setdefault(decl.name, set()).update(each.value for each in decl.values or ())
        return found
