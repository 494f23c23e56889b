"""Works out which version a spec's ``@git.REF`` or ``commit=`` counts as."""

from __future__ import annotations

import re

from hpcpkg.base.errors import Command
from hpcpkg.model.node import Checkout
from hpcpkg.model.spec import Spec, is_commit
from hpcpkg.model.version import Version
from hpcpkg.recipe.info import RecipeInfo, VersionDecl
from hpcpkg.solver.errors import InvalidRequest

# v2, v2_1 or 2.1rc1. A bare number may be anything, such as the start of a commit.
_NUMBER = r"(?:[vV]|(?=\d+[._]\d))(\d[A-Za-z0-9_.-]{0,199})"


def git_version(info: RecipeInfo, spec: Spec, has_site_url: bool = False) -> VersionDecl:
    """The recipe's version that is what ``spec`` asks for, or else a new one with its checkout."""
    wanted = Checkout(*spec.git_names)
    for decl in sorted(info.versions, key=lambda decl: decl.version.key, reverse=True):
        if decl.version in spec.versions and offers_git(decl, spec):
            return decl
    if info.versions and not (info.git or any(decl.sources for decl in info.versions)):
        raise InvalidRequest(
            f"{_written(info, spec)} cannot be built: the recipe would not use the checkout",
            details=[info.file] if info.file else [],
            hint="its versions have no source of their own, as with wheels and vendors' binaries",
        )
    if not (has_site_url or info.repository(Version("0")).location):
        raise InvalidRequest(
            f"{_written(info, spec)} needs a git repository, and the recipe names none",
            details=[info.file] if info.file else [],
            hint=f'add `git = "URL"` to it, or set packages:{info.name}:package_attributes:git',
        )
    if wanted.commit and not is_commit(wanted.commit):
        raise InvalidRequest(
            f"commit={wanted.commit} is too short to build from",
            hint="give all 40 digits, as `git rev-parse` prints them",
        )
    version = spec.versions.single or _inferred(info, spec)
    if version is None:
        releases = [d.version for d in info.versions if not d.is_unreleased]
        example = _written(info, spec._replace(ref=spec.ref or spec.commit, commit=""))
        raise InvalidRequest(
            f"it is not known which version {_written(info, spec)} counts as",
            hint=f"write {example}=VERSION"
            + (f", as in {example}={max(releases)}" if releases else ""),
            command=Command("info", info.name),
        )
    return VersionDecl((info.declared(version) or VersionDecl(version)).version, requested=wanted)


def offers_git(decl: VersionDecl, spec: Spec) -> bool:
    """Whether a node of the version ``decl`` has the ref and the commit that ``spec`` asks for."""
    if checkout := decl.checkout:
        return spec.accepts_git(checkout.ref, checkout.commit)
    return any(s.algorithm == "commit" and spec.accepts_git("", s.digest) for s in decl.sources[:1])


def _inferred(info: RecipeInfo, spec: Spec) -> Version | None:
    decls = [decl for decl in info.versions if decl.version in spec.versions]
    if not spec.ref:  # a commit is most likely one of the development branch
        best = max(decls, key=lambda decl: (decl.follows_branch, decl.version.key), default=None)
        return best.version if best else None
    for decl in decls:
        # The tip of a branch has moved on from a version that is one of its commits.
        has_ref = any(each.kind == "git" and each.ref == spec.ref for each in decl.sources[:1])
        if has_ref and (decl.follows_branch or not decl.from_branch):
            return decl.version
    project = re.escape(info.name.removeprefix("py-"))
    named = re.fullmatch(rf"(?i:{project}[-_])?{_NUMBER}", spec.ref.removeprefix("refs/tags/"))
    return Version(named[1].replace("_", ".")) if named else None


def _written(info: RecipeInfo, spec: Spec) -> str:
    return str(Spec(info.name, spec.versions, ref=spec.ref, commit=spec.commit))
