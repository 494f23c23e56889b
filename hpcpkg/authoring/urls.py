"""Reads a package's name and version from the URL of its archive."""

from __future__ import annotations

import re
from urllib.parse import unquote, urlsplit

from hpcpkg.model.version import Version

_EXTENSION = r"(\.orig)?\.(tar(\.\w+)?|t[gbx]z2?|zip)$"
_SUFFIX = r"[-_.](src|source|sources|stable|release)$"
_STAGE = r"(?:[-_.]?(?:alpha|beta|rc|pre|post|dev|patch|[a-z])\d*(?![a-z]))?"
_VERSION = rf"\d+(?:[._-]\d+)*{_STAGE}"
_FORGE = r"(https?://[^/]+/.+?)/(?:-/)?(?:archive|releases/download)/"


def guess_from(url: str) -> tuple[str, str]:
    """The name and the version in ``url``. Either may be empty."""
    *folders, filename = unquote(urlsplit(url).path).rstrip("/").split("/")
    if filename.endswith(".whl"):
        project, version, *_ = [*filename.split("-"), ""]
        return package_name(project), version.partition("+")[0]
    stem = re.sub(_SUFFIX, "", re.sub(_EXTENSION, "", filename))
    forms = (
        rf"()[vV]?({_VERSION})",
        rf"(.+?)[-_][vV]?({_VERSION})",
        rf"(.+?)[-_][vV]?(\d+(?:\.\d+)+{_STAGE})[-_.+].*",
        rf"(.*?[A-Za-z])\.?(\d+(?:\.\d+)+{_STAGE})",
    )
    found = next(filter(None, (re.fullmatch(form, stem) for form in forms)), None)
    name, version = found.groups() if found else (stem, "")
    if not version and folders and (folder := re.fullmatch(r"v?(\d+(\.\d+)+)", folders[-1])):
        version = folder[1]
    # A forge names an archive after its tag, which need not hold the project's name.
    if (repository := forge_repository(url)) and (not name or "/archive/" in url):
        name = repository.rpartition("/")[2]
    return package_name(name), re.sub(r"(?<=\d)_(?=\d)", ".", version)


def package_name(text: str) -> str:
    """``text`` normalised to the characters that a package's name may have."""
    return re.sub(r"[^a-z0-9]+", "-", text.lower().replace("++", "pp")).strip("-")


def forge_repository(url: str) -> str:
    """The repository of a download whose URL is laid out as on GitHub or GitLab; or else empty."""
    found = re.match(_FORGE, url)
    return found[1] if found and found[1].count("/") >= 4 else ""


def url_template(url: str, version: Version, separator: str = ".") -> str:
    """``url`` with ``{version}`` and ``{series}`` wherever its path holds them."""
    start = re.match(r"(\w+://[^/]*)?", url)
    server = start[0] if start else ""
    path = url[len(server) :]
    # A version of one number could match anywhere in a path, so only the file's name is searched.
    folder = "" if "." in version.text else path[: path.rfind("/") + 1]
    path = path[len(folder) :]
    for field, text in (("{version}", version.text), ("{series}", version.up_to(2).text)):
        spelt = re.escape(text.replace(".", separator))
        path = re.sub(rf"(?<!\d)(?<!\d\.)(?<!\.[bg]z){spelt}(?!\.?\d)", field, path)
    return server + folder + path
