"""Translates the words of a request that were written for pip or conda, and leaves the others."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.suggest import NEAR_MISS, nearest
from hpcpkg.cli.hints.names import is_known, pypi_name, recipe_for
from hpcpkg.cli.hints.requirements import LONGEST_REQUEST, OPERATOR, Requirement, read_requirement
from hpcpkg.model.parser import join_arguments, parse_spec
from hpcpkg.model.spec import FLAG_NAMES, MACHINE_KEYS, Spec, value_words
from hpcpkg.model.version import VersionSet
from hpcpkg.recipe.info import IMPLICIT_GPU_VARIANTS, RecipeInfo
from hpcpkg.workspace import Workspace

_TOKEN = r"""(?:[^\s'"]|'[^']*'|"(?:[^"\\]|\\.)*"|['"])+"""
_LOCATION = r"(?:git\+)?(?:https?|ssh|file)://\S+|\S+\.whl|\.|\.\.?/\S*"
_FLAGS = {"-r": "-r", "-e": "--editable"}  # as `add` takes them, since its -e is the environment
_NEVER_PACKAGES = {*FLAG_NAMES, *MACHINE_KEYS, *IMPLICIT_GPU_VARIANTS, "arch", "commit"}


class Word(NamedTuple):
    """One word of a request, and what it stands for."""

    typed: str
    spec: str  # as a spec, or a part of one; empty if no recipe has it
    pip: tuple[str, ...] = ()  # the arguments of `add --pip`, if only pip can supply it
    name: str = ""  # the name that was typed, if that is all that is wrong
    notes: tuple[str, ...] = ()  # what the spec leaves out
    lacking: str = ""  # the package, if it has none of the versions

    @property
    def is_foreign(self) -> bool:
        """Whether it has to be typed in another way."""
        return self.spec != self.typed


def translate(workspace: Workspace, arguments: Sequence[str]) -> list[Word]:
    """The words of ``arguments``; none if they are too long."""
    if sum(len(each) + 1 for each in arguments) > LONGEST_REQUEST:
        return []
    translator = _Translator(workspace)
    return [translator.word(token) for token in _tokens(arguments)]


def _tokens(arguments: Sequence[str]) -> list[str]:
    """The arguments split at spaces, except those inside quotes and inside ``numpy >= 2``."""
    tokens: list[str] = []
    for argument in map(str.strip, arguments):
        is_whole = read_requirement(argument) or re.match(r"-[re] +\S+$", argument)
        for token in [argument] if is_whole else re.findall(_TOKEN, join_arguments([argument])):
            goes_on = tokens and (re.match(OPERATOR, token) or tokens[-1][-1] in "<>=,")
            comma = "," if goes_on and re.search(rf"{OPERATOR}.*[\d*]$", tokens[-1]) else ""
            tokens.append(tokens.pop() + comma + token if goes_on else token)
    return tokens


class _Translator:
    """Reads words in order, since ``a=1`` means a variant if the package before it has one."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._catalog = workspace, workspace.catalog
        self._package = ""

    def word(self, token: str) -> Word:
        if option := re.fullmatch(r"(-[re]) +(\S+)|(\S+\.txt)", token):
            return Word(token, "", (_FLAGS[option[1] or "-r"], option[2] or option[3]))
        if re.fullmatch(_LOCATION, token):
            return Word(
                token, "", (_FLAGS["-e"], token) if re.match(r"\.(?!.*\.whl$)", token) else (token,)
            )
        sigil = token[:1] if token[:1] in "^%" else ""
        wanted = read_requirement(token.removeprefix(sigil))
        if not wanted or (not sigil and self._is_variant(wanted)):
            return Word(token, token)
        name = wanted.name.lower()
        if sigil == "%" or (wanted.is_name and self._exists(name)):
            word, self._package = Word(token, token), name.rpartition(".")[2]
        elif recipe := recipe_for(self._catalog, name):
            word, self._package = self._as_spec(token, wanted, recipe), recipe.name
            word = word._replace(spec=sigil + word.spec, pip=() if sigil else word.pip)
        elif sigil or not re.fullmatch(r"(@=?\d[\w.]*)?", wanted.suffix):
            word, self._package = Word(token, token), ""
        else:
            word, self._package = Word(token, "", (wanted.for_pip(pypi_name(name)),), name), ""
        # A dependency in the same word takes the variants that follow.
        if later := re.findall(r"[\^%](\w[\w-]*)", wanted.suffix):
            self._package = later[-1].lower()
        return word

    def _exists(self, name: str) -> bool:
        """Whether hpcpkg knows the name. An install may outlive its recipe."""
        namespace = name.rpartition(".")[0]
        return (
            is_known(self._catalog, name)
            or any(each.namespace == namespace for each in self._catalog.repositories)
            or bool(self._workspace.store.homes(name))
        )

    def _as_spec(self, token: str, wanted: Requirement, recipe: Spec) -> Word:
        own = {decl.name for info in self._recipes(recipe.name) for decl in info.variants}
        switches = [f"+{extra}" for extra in wanted.extras if extra in own]
        if wanted.local and "cuda" in own and not recipe.variants:
            switches.append("~cuda" if wanted.local == "+cpu" else "+cuda")
        notes = [f"{recipe.name} has no variant {e}" for e in wanted.extras if e not in own]
        notes += ["there are no channels"] * bool(wanted.channel)
        versions, for_pip = wanted.versions, (wanted.for_pip(pypi_name(wanted.name)),)
        if versions is None:
            notes.append("choose the versions with @, as in @1.2:1.4")
        versions = self._as_declared(recipe.name, versions or Spec().versions)
        spec = str(recipe._replace(versions=versions)) + "".join(switches) + wanted.suffix
        with suppress(HpcpkgError):
            parsed = parse_spec(spec)
            spec, versions = str(parsed), parsed.versions
        word = Word(token, spec, name=wanted.name if wanted.is_name else "", notes=tuple(notes))
        if self._has_version(recipe.name, versions):
            return word
        is_python = recipe.name.startswith("py-")
        return word._replace(lacking=recipe.name, pip=for_pip if is_python else ())

    def _as_declared(self, name: str, versions: VersionSet) -> VersionSet:
        """``versions``, as 2.1 if it is 2.1.0 and that is how the recipe writes it."""
        short = re.sub(r"(\.0)+$", "", str(versions)) if versions.single else ""
        if short and not self._has_version(name, versions):
            exact = VersionSet.parse(f"={short.lstrip('=')}")
            return exact if self._has_version(name, exact) else versions
        return versions

    def _has_version(self, name: str, versions: VersionSet) -> bool:
        declared = [decl.version for info in self._recipes(name) for decl in info.versions]
        if versions.is_any or not declared or any(each in versions for each in declared):
            return True
        return any(each.node.version in versions for each in self._workspace.store.named(name))

    def _is_variant(self, wanted: Requirement) -> bool:
        """Whether a word such as ``api=2`` or ``cuda_arch==80`` is what it reads as in a spec."""
        operator, value = wanted.clauses[0] if len(wanted.clauses) == 1 else ("", "")
        if operator not in ("=", "==") or wanted.channel or wanted.extras or wanted.marker:
            return False
        if wanted.name in _NEVER_PACKAGES:
            return True
        if not recipe_for(self._catalog, wanted.name):
            # A misspelt variant is likelier, unless this looks like a pin of pip's.
            own = (d.name for info in self._recipes(self._package) for d in info.variants)
            is_pin = "." in value and (operator == "==" or not self._package)
            if not is_pin or nearest(wanted.name, own, cutoff=NEAR_MISS):
                return True
        if not self._package:  # such a spec picks among the installs
            found = (each.node.variants.get(wanted.name) for each in self._workspace.store.all())
            return any(each is not None and value in value_words(each) for each in found)
        return any(
            decl.name == wanted.name
            and (decl.values is None or value in (each.value for each in decl.values))
            for info in self._reach(self._package, with_dependencies=operator == "==")
            for decl in info.variants
        )

    def _reach(self, name: str, with_dependencies: bool) -> Iterator[RecipeInfo]:
        """The recipes that a variant may apply to, if it is given for ``name``."""
        names, seen = [name], {name}
        for each in names:
            below = set(self._catalog.providers.get(each, ()))
            for info in self._recipes(each):
                yield info
                below.update(
                    decl.spec.name
                    for decl in (info.dependencies if with_dependencies else ())
                    if decl.types != ("build",)
                )
            names += sorted(below - seen)
            seen |= below

    def _recipes(self, name: str) -> list[RecipeInfo]:
        """The recipes of that name that can be read, from every repository."""
        found = []
        for repository in self._catalog.repositories:
            with suppress(HpcpkgError):
                found += [repository.info(name)] if name and name in repository else []
        return found
