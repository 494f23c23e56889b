"""Runs `checksum`, which finds a package's versions upstream and pins them in its recipe."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from hpcpkg.authoring.downloading import download
from hpcpkg.authoring.editing import NotEditable, with_version
from hpcpkg.authoring.upstream_versions import listed_versions, tagged_versions, tags_of
from hpcpkg.authoring.urls import url_template
from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.files import write_atomically
from hpcpkg.fetch.errors import FetchError
from hpcpkg.fetch.retriever import Retriever
from hpcpkg.fetch.urls import local_path
from hpcpkg.model.source import Source
from hpcpkg.model.version import Version
from hpcpkg.recipe.info import RecipeInfo
from hpcpkg.recipe.sources import upstream_source
from hpcpkg.workspace import Workspace


class Pin(NamedTuple):
    """The result of checking one version upstream."""

    version: Version
    arguments: Mapping[str, str] = {}  # of version(...), if the recipe lacks them
    fault: str = ""  # why it is not available, or how it differs from the recipe


class Upstream:
    """The server or git repository that a recipe's code comes from."""

    def __init__(self, workspace: Workspace, info: RecipeInfo) -> None:
        self.workspace, self.info = workspace, info
        self.package = workspace.catalog.load(info.name, info.namespace)
        self.session = Retriever(workspace.sources).session
        self.declared = {
            decl.version: decl.sources[0]
            for decl in sorted(info.versions, key=lambda decl: decl.version, reverse=True)
            if decl.sources and decl.sources[0].kind in ("url", "git")
        }
        releases = [version for version in self.declared if not version.is_branch]
        if not releases:
            raise HpcpkgError(
                f"{info.name} has no release with a URL or a git repository to start from",
                hint=f'give {info.file} a url, and a line such as version("1.0")',
            )
        self.newest = releases[0]
        self.example = self.declared[self.newest]  # the sources of new versions follow its form

    def listed(self) -> set[Version]:
        """The versions that upstream has. It is an error if none is found."""
        self._check_allowed(self.example.location)
        if self.example.kind == "git":
            found = set(self._tags)
        else:
            template, separator = self._template
            page = self.package.list_url or self.info.homepage
            listed = listed_versions(self.session, template, page)
            found = {Version(version.text.replace(separator, ".")) for version in listed}
        if not found:
            raise HpcpkgError(
                f"no version of {self.info.name} is listed beside {self.example.location}",
                hint=f"name the versions: hpcpkg checksum {self.info.name} VERSION...",
            )
        return found

    def undeclared(self, *, older: bool = False) -> list[Version]:
        """The newer versions that the recipe lacks, or with ``older`` all; newest first."""
        lacking = (version for version in self.listed() if not self.info.declared(version))
        return sorted((v for v in lacking if older or self.newest < v), reverse=True)

    def to_pin(self, *, older: bool = False) -> list[Version]:
        """The versions that lack a checksum, and the newer releases; newest first."""
        new = self.undeclared(older=older)
        unpinned = {v for v, source in self.declared.items() if not (source.digest or v.is_branch)}
        return sorted(unpinned | set(filter(_is_release, new)), reverse=True)

    def pins(self, versions: Sequence[Version]) -> Iterator[Pin]:
        """Download each version. One that the recipe has pinned is compared, never replaced."""
        for version in dict.fromkeys(versions):
            self._check_allowed(self.declared.get(version, self.example).location)
            try:
                yield self._pin(version)
            except FetchError as error:
                yield Pin(version, fault=error.cause)

    def _pin(self, version: Version) -> Pin:
        source = self.declared.get(version)
        if (source or self.example).kind == "git":
            arguments = self._commit_arguments(version, source)
        else:
            arguments = self._checksum_arguments(version, source)
        if source is None or not source.digest:
            return Pin(version, arguments)
        actual = arguments.get(source.algorithm, source.digest)
        fault = f"the recipe has {source.algorithm} {source.digest}, and upstream now has {actual}"
        return Pin(version) if actual == source.digest else Pin(version, fault=fault)

    def _checksum_arguments(self, version: Version, declared: Source | None) -> dict[str, str]:
        if declared and declared.algorithm == "tree":
            raise FetchError("its checksum is that of a tree, which `hpcpkg install` verifies")
        url = recipe_url = self.package.url_for_version(version)
        if url == self.package.url_for_version(self.newest):  # it does not vary with the version
            template, separator = self._template
            url = template.replace("{version}", version.text.replace(".", separator))
            url = url.replace("{series}", version.up_to(2).text.replace(".", separator))
            if url == self.example.location and not declared:
                raise FetchError(f"the recipe's url has no place for a version: {url}")
        source = declared or upstream_source({"url": url})
        found = {source.algorithm: download(self.workspace, self.session, source).source.digest}
        return found if declared or url == recipe_url else {**found, "url": url}

    def _commit_arguments(self, version: Version, declared: Source | None) -> dict[str, str]:
        if declared is None and version in self._tags:
            tag, commit = self._tags[version]
            found, location = {"tag": tag, "commit": commit}, self.example.location
            return found if location == self.package.git else {"git": location, **found}
        if declared and declared.ref in (tags := tags_of(self.session, declared.location)):
            return {"commit": tags[declared.ref]}
        if declared and declared.digest:
            return {}  # a commit needs no other checksum
        raise FetchError(f"{(declared or self.example).location} has no tag for it")

    @cached_property
    def _template(self) -> tuple[str, str]:
        """The newest version's URL as a template, and its separator of a version's numbers."""
        forms = [(url_template(self.example.location, self.newest, s), s) for s in "._-"]
        return next((form for form in forms if "{version}" in form[0]), forms[0])

    @cached_property
    def _tags(self) -> dict[Version, tuple[str, str]]:
        form = url_template(self.example.ref, self.newest) or "v{version}"
        return tagged_versions(self.session, self.example.location, form)

    def _check_allowed(self, url: str) -> None:
        if self.workspace.sources.offline and local_path(url) is None:
            raise HpcpkgError(
                f"new versions of {self.info.name} come from upstream, which config:sources lacks",
                hint="where upstream can be reached, run this with HPCPKG_SOURCES=upstream",
            )


def write_pins(info: RecipeInfo, pins: Sequence[Pin]) -> None:
    """Put ``pins`` in the recipe: all of them, or none."""
    file = Path(os.path.realpath(info.file))
    text = file.read_bytes()
    try:
        for pin in pins:
            text = with_version(text, pin.version, pin.arguments)
        if not (os.access(file, os.W_OK) and os.access(file.parent, os.W_OK)):
            raise NotEditable("it is read-only")
    except NotEditable as error:
        raise NotEditable(
            f"cannot add versions to {file}: {error.cause}",
            hint="paste the printed lines into the recipe, or into a copy in your own repository",
        ) from None
    write_atomically(file, text)


def _is_release(version: Version) -> bool:
    return not (version.is_prerelease or re.search(r"\d[ab]\d+$", version.text))
