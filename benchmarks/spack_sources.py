"""Compares the address and checksum of every shipped download with those in Spack's recipe.

It exits with 1 if a difference has no reason in spack_sources.txt, or a reason fits no difference.
It uses no network, and does not run Spack.
"""

import argparse
import re
import sys
import tempfile
from collections import Counter
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from hpcpkg.base.locations import shipped
from hpcpkg.base.report import Reporter
from hpcpkg.recipe.repository import Repository
from hpcpkg_spack.format import SpackFormat
from hpcpkg_spack.importer import temporary_import
from hpcpkg_spack.reading import read_recipe, version_sources

SPACK_NAMES = {"horovod": "py-horovod"}
# A resource of ours may be a package of its own in Spack.
RESOURCES_AS_PACKAGES = {"openblas": "netlib-lapack", "pmix": "openmpi"}
# Some of Spack's recipes declare only the files for the CPU on which they are read.
FAMILIES = ("x86_64", "aarch64", "ppc64le")
KINDS = ("checksum", "address", "file", "absent")


class Download(NamedTuple):
    """A version's code, a resource or a patch, with its equivalent sources."""

    name: str  # PACKAGE@VERSION for code, and otherwise PACKAGE/FILE
    sources: tuple


class Difference(NamedTuple):
    kind: str
    name: str
    ours: str
    theirs: str


def downloads(info, package):
    """All that a recipe can download."""
    found = [Download(f"{package}@{decl.version}", decl.sources) for decl in info.versions]
    others = [resource.sources for resource in info.resources]
    others += [(patch.source,) for patch in info.patches if patch.source]
    found += [Download(f"{package}/{each[0].filename or each[0].digest}", each) for each in others]
    return [each for each in dict.fromkeys(found) if each.sources]


def spack_downloads(location, package, versions):
    """What Spack's recipe can download, and where it would look for each of ``versions``."""
    found, guesses = [], {}
    for family in FAMILIES:
        with (
            mock.patch("platform.machine", return_value=family),
            temporary_import(location, SPACK_NAMES.get(package, package)) as recipe,
        ):
            found += downloads(read_recipe(recipe), package)
            for version in versions:
                guesses.setdefault(f"{package}@{version}", version_sources(recipe, version))
        sys.modules.pop(recipe.__module__, None)
    return found, guesses


def addresses(sources):
    """Where ``sources`` are, spelled so that the same place compares equal."""
    return [
        f"{source.kind}:{re.sub('[-_.]+', '-', source.location.lower())}/{source.filename}"
        if source.kind in ("pypi", "debian", "conda")
        else re.sub(r"(?<!:)//+", "/", address).removesuffix(".git")
        for source in sources
        for address in (source.location, *source.alternates)
    ]


def compare(ours, theirs, guess=()):
    """How the download ``ours`` differs from its counterpart among ``theirs``, if it does."""
    own = ours.sources
    places, digests = addresses(own), {source.digest for source in own}
    same_bytes = [s for each in theirs for s in each.sources if s.digest in digests]
    same_name = [s for each in theirs if each.name == ours.name for s in each.sources]
    for source in (s for each in theirs for s in each.sources):
        for rival in own:
            is_same_file = source.filename == rival.filename if source in same_name else False
            is_same_place = rival.filename and set(addresses([source])) & set(addresses([rival]))
            is_comparable = source.digest and source.algorithm == rival.algorithm
            if (is_same_file or is_same_place) and is_comparable and source.digest != rival.digest:
                return Difference("checksum", ours.name, rival.digest, source.digest)
    if same_name and same_bytes and not set(same_name) & set(same_bytes):
        return Difference("checksum", ours.name, own[0].digest, "that of another version")
    if counterparts := same_bytes or same_name:
        if same_bytes and set(places) & set(addresses(same_bytes)):
            return None
        kind = "address" if same_bytes else "file"
        return Difference(kind, ours.name, places[0], addresses(counterparts)[0])
    guess = [source for source in guess if source.kind == "url"]
    if own[0].kind == "url" and guess and not set(places) & set(addresses(guess)):
        return Difference("address", ours.name, places[0], f"{addresses(guess)[0]} (by pattern)")
    return Difference("absent", ours.name, places[0], "nothing")


def compare_all(repository, checkout):
    """The difference, or None, for each download of the recipes in ``repository``."""
    location = SpackFormat().locate(checkout)
    if location is None:
        sys.exit(f"{checkout} is not a checkout of spack-packages")
    in_spack = {name for name, _ in SpackFormat().recipe_files(location)}
    with tempfile.TemporaryDirectory() as index:
        recipes = Repository(repository, Path(index), Reporter(), (repository,))
        for package in sorted(recipes.names()):
            info, theirs, guesses = recipes.info(package), [], {}
            ours = downloads(info, package)
            if ours and SPACK_NAMES.get(package, package) in in_spack:
                versions = [decl.version for decl in info.versions]
                theirs, guesses = spack_downloads(location, package, versions)
            if RESOURCES_AS_PACKAGES.get(package) in in_spack:
                theirs += spack_downloads(location, RESOURCES_AS_PACKAGES[package], ())[0]
            yield from (compare(each, theirs, guesses.get(each.name, ())) for each in ours)


def read_reasons(path):
    """The kind and pattern of each name in the entries ``KIND NAME ...: REASON``."""
    text = re.sub(r"(?m)^#.*", "", path.read_text())
    reasons = []
    for entry in filter(str.strip, re.sub(r"\n +", " ", text).splitlines()):
        subject, _, reason = entry.partition(": ")
        kind, *patterns = subject.split()
        if kind not in KINDS or not patterns or not reason.strip():
            sys.exit(f"{path}: not of the form KIND NAME ...: REASON: {entry}")
        if kind == "checksum" and re.search(r"[*?[]", subject):
            sys.exit(f"{path}: a reason for a checksum must name its download exactly: {entry}")
        reasons += [(kind, pattern) for pattern in patterns]
    return reasons


def fits(reason, difference):
    return reason[0] == difference.kind and fnmatchcase(difference.name, reason[1])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipes", type=Path, help="a checkout of spack-packages")
    parser.add_argument("--repository", type=Path, default=shipped("repo"), help="our recipes")
    parser.add_argument("--reasons", type=Path, default=Path(__file__).with_suffix(".txt"))
    parser.add_argument("--all", action="store_true", help="also show what has a reason")
    args = parser.parse_args()
    reasons = read_reasons(args.reasons)
    results = list(compare_all(args.repository.resolve(), args.recipes.resolve()))
    differences = [each for each in results if each]
    unexplained = [each for each in differences if not any(fits(r, each) for r in reasons)]
    outdated = [reason for reason in reasons if not any(fits(reason, d) for d in differences)]
    for each in differences if args.all else unexplained:
        label = "no reason: " * (each in unexplained)
        print(f"{label}{each.kind} {each.name}\n  here:  {each.ours}\n  Spack: {each.theirs}")
    for kind, pattern in outdated:
        print(f"no longer applies: {kind} {pattern}")
    counts = Counter(each.kind for each in differences)
    summary = ", ".join(f"{counts[kind]} {kind}" for kind in KINDS)
    print(f"{results.count(None)} of {len(results)} downloads agree; differences: {summary}")
    return int(bool(unexplained or outdated))


if __name__ == "__main__":
    sys.exit(main())
