"""The files that a build needs, and the places to get them from."""

from typing import NamedTuple, Union


class Source(NamedTuple):
    """One way to get a file or a tree, with the checksum that verifies it."""

    kind: str  # "url", "git", "debian", "pypi", "conda", "manual", or a plugin's
    location: str  # a URL; for an index, the package's name there; for "manual", a web page
    digest: str  # in hex; empty where the recipe gives none, and then nothing is built
    algorithm: str = "sha256"  # a name in hashlib; "commit" for git; "tree" for unpacked files
    filename: str = ""  # as published; empty for git
    ref: str = ""  # git: the tag or branch; pypi: the version; conda: VERSION=BUILD; debian: suite
    submodules: Union[bool, tuple[str, ...]] = False
    expand: bool = True  # whether the file is an archive to unpack
    alternates: tuple[str, ...] = ()  # more URLs of the same file


class Artifact(NamedTuple):
    """One thing that a build needs: a version's code, a resource or a downloaded patch."""

    package: str
    version: str
    sources: tuple[Source, ...]  # equivalent; the first is the primary one, which the hash covers
    name: str = ""  # of the resource or patch; empty for the version's code

    @property
    def key(self) -> str:
        """This artifact's name in ``config:equivalent_sources``."""
        return f"{self.package}@{self.version}" + (f"/{self.name}" if self.name else "")


class Fetched(NamedTuple):
    """An artifact that has been fetched and verified."""

    source: Source  # the one that was used, with no credentials in it
    path: str  # a file, or for a tree a folder
