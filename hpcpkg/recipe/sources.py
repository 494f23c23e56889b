"""Creates the ``Source`` values that recipes declare: URLs, git, Debian, PyPI and conda."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from hpcpkg.model.source import Source
from hpcpkg.model.version import Version
from hpcpkg.recipe.collector import DirectiveError

_DIGEST_LENGTHS = {"sha256": 64, "sha512": 128, "sha384": 96, "sha224": 56, "sha1": 40, "md5": 32}
_GIT_KEYS = ("git", "commit", "tag", "branch")
SOURCE_KEYS = frozenset([*_DIGEST_LENGTHS, *_GIT_KEYS, "tree", "url", "submodules", "expand"])


def archive(url: str, *, sha256: str, expand: bool = True) -> Source:
    """A file at a URL."""
    return upstream_source({"url": url, "sha256": sha256, "expand": expand})


def debian(package: str, filename: str, *, sha256: str, suite: str = "") -> Source:
    """The ``.orig`` archive of a Debian source package, from ``suite`` if the site's lacks it."""
    return Source("debian", package, _valid_digest("sha256", sha256), filename=filename, ref=suite)


def pypi(project: str, version: str, filename: str, *, sha256: str, expand: bool = True) -> Source:
    """A source archive or a wheel on PyPI."""
    digest = _valid_digest("sha256", sha256)
    return Source("pypi", project, digest, filename=filename, ref=version, expand=expand)


def conda(filename: str, *, sha256: str) -> Source:
    """A conda-forge package, by the name of its file: ``NAME-VERSION-BUILD.conda``."""
    parts = re.fullmatch(r"(.+)-([^-]+)-([^-]+)\.(?:conda|tar\.bz2)", filename)
    if not parts:
        raise DirectiveError(f"{filename} is not of the form NAME-VERSION-BUILD.conda")
    ref = f"{parts[2]}={parts[3]}"
    return Source("conda", parts[1], _valid_digest("sha256", sha256), filename=filename, ref=ref)


def expand_url(template: str, version: Version) -> str:
    """``template`` with ``{version}`` and ``{series}`` filled in."""
    return template.replace("{version}", version.text).replace("{series}", version.up_to(2).text)


def is_git_source(options: Mapping[str, Any]) -> bool:
    """Whether a directive's arguments ask for a git checkout."""
    has_file_digest = any(options.get(key) for key in _DIGEST_LENGTHS)
    return not has_file_digest and any(options.get(key) for key in _GIT_KEYS)


def upstream_source(options: Mapping[str, Any]) -> Source:
    """The source that ``url=``, ``sha256=``, ``git=``, ``commit=`` and the like describe."""
    if is_git_source(options):
        algorithm = "tree" if options.get("tree") and not options.get("commit") else "commit"
        submodules = options.get("submodules") or False
        return Source(
            "git",
            options.get("git", ""),
            _valid_digest(algorithm, options.get(algorithm) or ""),
            algorithm,
            ref=options.get("tag") or options.get("branch") or "",
            submodules=submodules if isinstance(submodules, bool) else tuple(submodules),
        )
    algorithm = next((key for key in (*_DIGEST_LENGTHS, "tree") if options.get(key)), "sha256")
    url = options.get("url", "")
    return Source(
        "url",
        url,
        _valid_digest(algorithm, options.get(algorithm) or ""),
        algorithm,
        filename=re.split(r"[?#]", url)[0].rstrip("/").rpartition("/")[2],
        expand=options.get("expand", True),
    )


def _valid_digest(algorithm: str, digest: str) -> str:
    length = {**_DIGEST_LENGTHS, "tree": 64, "commit": 40}[algorithm]
    if digest and not re.fullmatch(f"[0-9a-fA-F]{{{length}}}", digest):
        raise DirectiveError(f"{algorithm} must be {length} hexadecimal digits, not {digest!r}")
    return digest.lower()
