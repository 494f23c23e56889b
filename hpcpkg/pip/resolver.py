"""Resolves requirements with uv, against the projects that a graph provides."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urldefrag

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.secrets import redact
from hpcpkg.fetch.checksums import file_digest
from hpcpkg.fetch.python_index.uv import File, Uv, failure_lines, files_of, packages_in
from hpcpkg.fetch.urls import local_path
from hpcpkg.model.pip import Distribution, normalized
from hpcpkg.pip.projects import stated_version
from hpcpkg.pip.provided import Provided, write_stand_in
from hpcpkg.pip.target import Target


class NotResolved(HpcpkgError):
    """uv found no answer. The details are its own words."""

    @property
    def is_conflict(self) -> bool:
        """Whether uv had all that it asked for, and no versions fit."""
        return self.details[0].startswith("No solution")

    @property
    def is_build_failure(self) -> bool:
        """Whether a project's build backend failed to tell its requirements."""
        return any("build backend" in line.lower() for line in self.details)

    @property
    def is_unreachable(self) -> bool:
        """Whether an index did not answer."""
        return any(line.startswith("error sending request") for line in self.details)


class Request(NamedTuple):
    """What to resolve. Requirements and constraints are lines of a requirements file."""

    requirements: Sequence[str]
    constraints: Sequence[str] = ()
    preferred: Mapping[str, str] = {}  # versions to keep where they fit, by project
    hashes: Mapping[str, Sequence[str]] = {}  # the digests that a project's file may have
    refresh: bool = False  # whether to ask the index even for what uv has cached


class Resolution(NamedTuple):
    """The answer to a request."""

    distributions: list[Distribution]  # to install
    via: Mapping[str, tuple[str, ...]]  # as in PipPin, for the provided projects too


class Resolver(NamedTuple):
    """Resolves requests for one target and one graph."""

    uv: Uv
    target: Target
    provided: Mapping[str, Provided]
    extras_of: Callable[[Provided], Sequence[str]]  # as `extras_metadata`
    indexes: str  # as in Distribution
    env: Mapping[str, str]  # more variables, for the build backends that uv runs
    warn: Callable[[str], None]

    def resolve(self, request: Request) -> Resolution:
        """The best files for ``request``. Raises ``NotResolved``."""
        with self.uv.session.scratch() as folder:
            listing = self._listing(request, folder)
            pins = re.findall(r"(?m)^([\w.-]+)(?:\[.*\])?(==\S+)", listing)
            with open(folder / "constraints.txt", "a", encoding="utf-8") as file:
                file.writelines(f"{project}{version}\n" for project, version in pins)
            # The listing says what needs each package, and only this format names their files.
            pylock, _ = self._compile(request, folder, "--format=pylock.toml")
            packages = packages_in(pylock)
            own = (each for each in packages if each["name"] not in self.provided)
            found = [self._distribution(each, request, folder) for each in own]
        # Both formats are sorted by name, but the listing leaves a folder's project unnamed.
        editable = (each.project for each in found if each.editable)
        via = {}
        for line, notes in re.findall(r"(?m)^(\S.*)\n((?: +#.*\n)*)", listing):
            project = next(editable) if line.startswith("-e") else re.split(r"[^\w.-]", line)[0]
            needers = re.findall(r"(?m)# +(?:via )?(-r|(?!via$)\w[\w.-]*)(?: \S*[./(].*)?$", notes)
            via[project] = tuple("" if each == "-r" else each for each in needers)
        return Resolution(found, via)

    def write_build_constraints(self, folder: Path) -> str:
        """Write the file that keeps a second PyTorch or MPI out of a backend's tools; name it."""
        (wheels := folder / "for-builds").mkdir(exist_ok=True)
        lines = [write_stand_in(wheels, each) for each in self.provided.values() if each.is_single]
        (folder / "build-constraints.txt").write_text("\n".join(["", *lines]), encoding="utf-8")
        return "build-constraints.txt"

    def _listing(self, request: Request, folder: Path) -> str:
        """uv's answer as a requirements file with comments."""
        extras: dict[str, Sequence[str]] = {}
        while True:
            # uv caches a wheel's metadata by its path.
            (wheels := folder / f"graph-{len(extras)}").mkdir()
            lines = [write_stand_in(wheels, p, extras.get(n, ())) for n, p in self.provided.items()]
            constraints = "\n".join([*request.constraints, *lines, ""])
            (folder / "constraints.txt").write_text(constraints, encoding="utf-8")
            preferred = (f"{name}=={version}\n" for name, version in request.preferred.items())
            (folder / "answer.txt").write_text("".join(preferred), encoding="utf-8")
            options = ["--output-file=answer.txt", "--no-strip-extras", "--no-header"]
            options += ["--refresh"] if request.refresh and not extras else []
            listing, messages = self._compile(request, folder, *options)
            with_extras = self.provided.keys() & re.findall(r"(?m)^([\w.-]+)\[", listing)
            if not (new := sorted(with_extras - extras.keys())):
                for text in re.findall(r"(?m)^warning: (.*(?:extra named|yanked).*)", messages):
                    self.warn(re.sub(r" @ file://[^`]+", "", text))
                return listing
            extras |= {project: self.extras_of(self.provided[project]) for project in new}

    def _compile(self, request: Request, folder: Path, *options: str) -> tuple[str, str]:
        arguments = ["compile", *self.target.uv_options, "--constraints=constraints.txt", *options]
        arguments += [f"--build-constraints={self.write_build_constraints(folder)}"]
        for file in self.uv.settings.get("constraint", "").split():
            arguments.append(f"--constraints={file if '://' in file else Path(file).absolute()}")
        # pip does not read a project's [tool.uv.sources] either.
        outcome = self.uv.run(folder, [*arguments, "--no-sources"], request.requirements, self.env)
        if outcome.status:
            raise NotResolved("the pip list cannot be resolved", details=failure_lines(outcome))
        return outcome.stdout, outcome.stderr

    def _distribution(
        self, package: Mapping[str, Any], request: Request, folder: Path
    ) -> Distribution:
        found = Distribution(normalized(package["name"]), package.get("version", ""))
        if directory := package.get("directory"):
            path = (folder / directory["path"]).resolve()
            editable = directory.get("editable", False)
            return found._replace(version=stated_version(path), folder=str(path), editable=editable)
        place = package.get("vcs") or package.get("archive") or {}
        found = found._replace(subdirectory=place.get("subdirectory", ""))
        if "vcs" in package:
            return found._replace(digest=place["commit-id"], url=_public(place["url"]))
        file = self._choose_file(found, files_of(package, folder), request, folder)
        found = found._replace(file=file.name, digest=file.sha256)
        return (
            found._replace(url=_public(file.url)) if place else found._replace(indexes=self.indexes)
        )

    def _choose_file(
        self, release: Distribution, files: list[File], request: Request, folder: Path
    ) -> File:
        allowed = request.hashes.get(release.project)
        while file := self.target.best_file(files):
            files.remove(file)
            file = file._replace(sha256=file.sha256 or self._digest_of(file, folder))
            if not allowed or file.sha256 in allowed:
                return file
        fault = "has one of the hashes in the pip list" if allowed else "suits this machine"
        raise HpcpkgError(f"no file of {release.project} {release.version} {fault}")

    def _digest_of(self, file: File, folder: Path) -> str:
        """The sha256 of a file whose index lists none."""
        if not (path := local_path(file.url)):
            self.uv.session.http.download(self.uv.with_login(file.url), path := folder / "download")
        return file_digest(path)


def _public(url: str) -> str:
    """``url`` without a fragment or a login. The user of an ssh URL is no secret."""
    return urldefrag(url if re.match(r"ssh://[\w.-]+@", url) else redact(url)).url
