"""The nodes of an environment's pip list. Each says all that is needed to install it."""

from __future__ import annotations

import re
from typing import NamedTuple

from hpcpkg.model.host import Platform
from hpcpkg.model.node import DIGEST_SCHEME, SHORT_HASH_LENGTH, Dependency, Inputs, Node
from hpcpkg.model.source import Source
from hpcpkg.model.spec import VariantValue
from hpcpkg.model.version import Version

NAMESPACE = "pip"
PREFIX = "pip-"
# Stands for the code that installs them. Raise the number when what it produces changes.
RECIPE_DIGEST = f"pip1{DIGEST_SCHEME}"


class Distribution(NamedTuple):
    """One release of a Python project, as a file, a git commit or a folder."""

    project: str  # normalised
    version: str  # as Python writes it
    digest: str = ""  # the file's sha256, or the commit
    file: str = ""
    indexes: str = ""  # pip's options for places to look beside the site's index
    url: str = ""  # of a file that is not from an index, or of the git repository
    subdirectory: str = ""  # where the project is, in an archive or a repository
    folder: str = ""
    editable: bool = False

    @property
    def is_wheel(self) -> bool:
        """Whether it installs without a build."""
        return self.file.endswith(".whl")

    @property
    def is_from_git(self) -> bool:
        """Whether it is a commit of a repository."""
        return bool(self.url and not self.file)

    @property
    def version_text(self) -> str:
        """Its version as users see it: with the commit, if it is from git."""
        return self.version + (f"@{self.digest[:SHORT_HASH_LENGTH]}" if self.is_from_git else "")

    @property
    def sources(self) -> tuple[Source, ...]:
        """Where to download it from. A folder has none."""
        if not self.file:
            git = Source("git", self.url, self.digest, "commit", submodules=True)
            return (git,) if self.url else ()
        file = Source("url", self.url, self.digest, filename=self.file, expand=not self.is_wheel)
        if self.url:
            return (file,)
        file = file._replace(ref=self.version)
        # uv is quick. pip also knows the site's certificates and keyring.
        by_uv = file._replace(kind="uv", location=f"{self.project} {self.indexes}".strip())
        return by_uv, file._replace(kind="pypi", location=self.project)

    def node(self, platform: Platform, edges: list[Dependency], environment: str = "") -> Node:
        """The node that installs it. ``environment`` is as in ``Inputs``."""
        version = Version(re.sub("[+!]", "-", self.version))
        variants: dict[str, VariantValue] = {
            name: value for name in _VARIANTS if (value := getattr(self, name))
        }
        if version.text != self.version:
            variants["release"] = self.version
        return Node(
            PREFIX + self.project,
            version,
            platform,
            NAMESPACE,
            variants,
            dependencies=tuple(edges),
            inputs=Inputs(RECIPE_DIGEST, self.digest, environment=environment),
            dev_path=self.folder,
        ).with_hash()


_VARIANTS = ("file", "indexes", "url", "subdirectory", "editable")


def is_pip(node: Node) -> bool:
    """Whether ``node`` comes from a pip list, and not from a recipe."""
    return names_pip_package(node.name, node.namespace)


def is_pip_wheel(node: Node) -> bool:
    """Whether ``node`` comes from a pip list, and installs without a build."""
    return is_pip(node) and distribution_of(node).is_wheel


def names_pip_package(name: str, namespace: str) -> bool:
    """As ``is_pip``, for a node's name and namespace."""
    return namespace == NAMESPACE and name.startswith(PREFIX)


def distribution_of(node: Node) -> Distribution:
    """The inverse of ``Distribution.node``."""
    text = {name: str(value) for name, value in node.variants.items()}
    return Distribution(
        node.name.removeprefix(PREFIX),
        text.get("release", node.version.text),
        node.inputs.source,
        file=text.get("file", ""),
        indexes=text.get("indexes", ""),
        url=text.get("url", ""),
        subdirectory=text.get("subdirectory", ""),
        folder=node.dev_path,
        editable="editable" in text,
    )


def normalized(project: str) -> str:
    """A project's name as package indexes compare it."""
    return re.sub(r"[-_.]+", "-", project).lower()
