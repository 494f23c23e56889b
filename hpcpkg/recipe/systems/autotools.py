"""Packages built by ``configure``, ``make`` and ``make install``."""

from __future__ import annotations

import re
from pathlib import Path
from typing import ClassVar

from hpcpkg.recipe.context import Context
from hpcpkg.recipe.directives import depends_on
from hpcpkg.recipe.package import Package
from hpcpkg.recipe.systems.checks import TEST_TARGETS, make_if_present


class AutotoolsPackage(Package):
    """Builds in the source tree, with ``configure_args``."""

    phases: ClassVar[tuple[str, ...]] = ("autoreconf", "configure", "build", "install")
    configure_directory: ClassVar[str] = "."
    build_targets: ClassVar[tuple[str, ...]] = ()
    install_targets: ClassVar[tuple[str, ...]] = ("install",)
    _revision = 1

    depends_on("gmake", type="build")

    def configure_args(self, ctx: Context) -> list[str]:
        """Arguments for ``configure``, beside ``--prefix``."""
        return []

    def enable(self, option: str, on: object) -> str:
        """``--enable-OPTION`` or ``--disable-OPTION``."""
        return f"--enable-{option}" if on else f"--disable-{option}"

    def enable_or_disable(self, ctx: Context, option: str, variant: str = "") -> str:
        """``enable`` for a boolean variant, which is named like the option unless given."""
        return self.enable(option, ctx.spec.satisfies(f"+{variant or option}"))

    def with_or_without(self, ctx: Context, option: str, variant: str = "") -> str:
        """``--with-OPTION`` or ``--without-OPTION``, by a boolean variant."""
        on = ctx.spec.satisfies(f"+{variant or option}")
        return f"--with-{option}" if on else f"--without-{option}"

    def with_dependency(self, ctx: Context, option: str, name: str = "", when: str = "") -> str:
        """``--with-OPTION=PREFIX`` where ``when`` holds, else ``--without-OPTION``.

        With no ``when``, it is on if the package depends directly on ``name``.
        """
        name = name or option
        if not ctx.spec.satisfies(when or f"%{name}"):
            return f"--without-{option}"
        return f"--with-{option}={ctx.dependency(name).prefix}"

    def autoreconf(self, ctx: Context) -> None:
        """Make ``configure`` if the source has none."""
        folder = ctx.source / self.configure_directory
        if not (folder / "configure").exists():
            ctx.run("autoreconf", "--install", "--force", cwd=folder)

    def configure(self, ctx: Context) -> None:
        folder = ctx.source / self.configure_directory
        ctx.run("./configure", f"--prefix={ctx.prefix}", *self.configure_args(ctx), cwd=folder)
        for script in filter(Path.is_file, folder.rglob("libtool")):
            _fix_libtool(script)

    def build(self, ctx: Context) -> None:
        ctx.run("make", *self.build_targets, cwd=ctx.source / self.configure_directory)

    def check(self, ctx: Context) -> None:
        make_if_present(ctx, ctx.source / self.configure_directory, TEST_TARGETS)

    def installcheck(self, ctx: Context) -> None:
        make_if_present(ctx, ctx.source / self.configure_directory, ["installcheck"])

    def install(self, ctx: Context) -> None:
        ctx.run("make", *self.install_targets, cwd=ctx.source / self.configure_directory)
        # Libtool's archives make dependents link every indirect library, by absolute path.
        for archive in ctx.prefix.glob("lib*/**/*.la"):
            archive.unlink()


def _fix_libtool(script: Path) -> None:
    """Drop each ``-l`` without a name from the libraries that libtool links Fortran with.

    If a link has a ``-L``, which the wrappers add, libtool takes them from a line on which gfortran
    writes ``-l gfortran``. The next line that it reads lists the same libraries correctly.
    """
    text = script.read_bytes()
    fixed = re.sub(rb"(?m)^postdeps=.*", lambda line: re.sub(rb"\B-l ", b"", line[0]), text)
    if fixed != text:
        script.write_bytes(fixed)
