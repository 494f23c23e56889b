"""The class that every recipe derives from, and the argument and result of its ``detect``."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol

from hpcpkg.model.envops import EnvChanges
from hpcpkg.model.receipt import Offer
from hpcpkg.model.version import Version
from hpcpkg.recipe.collector import DirectiveMeta
from hpcpkg.recipe.layout import default_offer
from hpcpkg.recipe.sources import expand_url

if TYPE_CHECKING:
    from hpcpkg.recipe.context import Context


class Probe(Protocol):
    """A command or library on the host whose name matches the recipe's patterns."""

    @property
    def path(self) -> Path:
        """The file that matched."""

    @property
    def prefix(self) -> Path:
        """The folder above its ``bin`` or ``lib``."""

    def output(self, *args: str, command: Path | None = None) -> str:
        """What ``path``, or ``command``, prints on both streams; empty if it fails or hangs."""


class Found(NamedTuple):
    """An install that a recipe recognised."""

    version: str
    variants: str = ""  # as in a spec: "+cuda fabrics=ucx"
    prefix: Path | None = None  # if it differs from the probe's
    attributes: Mapping[str, Any] = {}  # become `extra_attributes` in packages.yaml


class Package(metaclass=DirectiveMeta):
    """A package with no build system. Any method may be left out."""

    homepage: ClassVar[str] = ""
    url: ClassVar[str] = ""  # may hold {version} and {series}, its first two components
    urls: ClassVar[tuple[str, ...]] = ()  # more addresses of the same file, written like `url`
    list_url: str = ""  # a page that links the releases, if not `homepage`
    git: ClassVar[str] = ""
    manual_download: ClassVar[bool] = False  # then `url` names the file, and `homepage` has it
    has_code: ClassVar[bool] = True
    buildable: ClassVar[bool] = True
    tags: ClassVar[tuple[str, ...]] = ()

    phases: ClassVar[tuple[str, ...]] = ("configure", "build", "install")
    parallel: ClassVar[bool] = True
    link_libraries: ClassVar[tuple[str, ...]] = ()  # such as "libz"; by default, all in lib/
    keep_werror: str = ""  # overrides config:flags:keep_werror
    strict_inspection: ClassVar[bool] = True  # whether a finding in the prefix fails the install
    optional_libraries: ClassVar[tuple[str, ...]] = ()  # patterns of sonames that may be missing
    # Patterns of binary files, such as "lib/*", that still work if their compiled-in prefix moves.
    relocatable: ClassVar[tuple[str, ...]] = ()

    executables: ClassVar[tuple[str, ...]] = ()
    libraries: ClassVar[tuple[str, ...]] = ()
    home_variables: ClassVar[tuple[str, ...]] = ()  # that point at an install, such as CUDA_HOME

    # Represents this class's code in hashes. Raise it when what a build produces changes.
    _revision: ClassVar[int] = 1

    def url_for_version(self, version: Version) -> str:
        """Where upstream publishes ``version``."""
        return expand_url(self.url or next(iter(self.urls), ""), version)

    def patch(self, ctx: Context) -> None:
        """Edit the fresh source tree, after the patch files have been applied."""

    def has_patch(self) -> bool:
        """Whether ``patch`` may change anything."""
        return type(self).patch is not Package.patch

    def run_phase(self, name: str, ctx: Context) -> None:
        """Run one of ``phases``."""
        getattr(self, name)(ctx)

    def configure(self, ctx: Context) -> None:
        """Prepare the build."""

    def build(self, ctx: Context) -> None:
        """Compile."""

    def install(self, ctx: Context) -> None:
        """Put the result in ``ctx.prefix``."""

    def check(self, ctx: Context) -> None:
        """Test the build tree. Only ``install --test`` runs it, after ``build``."""

    def installcheck(self, ctx: Context) -> None:
        """Test the prefix from the build tree. Only ``install --test`` runs it."""

    def test(self, ctx: Context) -> None:
        """Check that the installed package works. Runs in an empty folder, with it loaded."""

    def has_test(self) -> bool:
        """Whether ``test`` checks anything."""
        return type(self).test is not Package.test

    def build_environment(self, ctx: Context, env: EnvChanges) -> None:
        """Add to the environment of this package's own build."""

    def run_environment(self, ctx: Context, env: EnvChanges) -> None:
        """Add to what ``load`` and the module files set, beside the usual search paths."""

    def dependent_environment(self, ctx: Context, env: EnvChanges) -> None:
        """Add to the environment of the builds that depend on this package."""

    def relocated_environment(self, ctx: Context, env: EnvChanges) -> None:
        """Set the variables that override the prefix compiled into the ``relocatable`` files.

        They are set only for a copy from a binary cache in which that prefix was not rewritten.
        """

    def commands(self, ctx: Context) -> dict[str, Path]:
        """The commands that dependents ask for by role, such as ``mpicc``."""
        return {}

    def offer(self, ctx: Context) -> Offer:
        """What dependents build against: by default the usual libraries and headers."""
        env = EnvChanges()
        self.dependent_environment(ctx, env)
        site = ctx.spec.node.external
        compilers = site.attributes.get("compilers", {}) if site else {}
        commands = {role: str(path) for role, path in {**self.commands(ctx), **compilers}.items()}
        found = default_offer(ctx.prefix, self.link_libraries)
        return found._replace(commands=commands, environment=tuple(env.ops))

    def cuda_use(self, ctx: Context) -> str:
        """How to verify ``+cuda`` in the prefix: "kernels", "link", "prebuilt", or empty."""
        return ""

    def detect(self, probe: Probe) -> Found | None:
        """Recognise an install from a file that ``executables`` or ``libraries`` matched."""
        version = re.search(r"\d+(\.\d+)+", probe.output("--version"))
        return Found(version[0]) if version else None
