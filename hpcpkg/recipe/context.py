"""``ctx``: what a recipe's methods know about the build, and how they run commands."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.locations import is_system_path, patchelf_command
from hpcpkg.base.secrets import mask
from hpcpkg.model.concrete import Concrete
from hpcpkg.model.envops import Text
from hpcpkg.model.receipt import Offer, Receipt
from hpcpkg.recipe.hard_links import link_tree
from hpcpkg.recipe.wrappers import Wrappers


class RecipeError(HpcpkgError):
    """A recipe cannot continue. Recipes may raise it to stop with a message of their own."""


class CommandFailed(RecipeError):
    """A command that a recipe ran failed."""

    def __init__(self, words: list[str], status: int) -> None:
        how = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
        super().__init__(f"`{os.path.basename(words[0])}` {how}")
        self.status = status


@dataclass(frozen=True)
class Installed:
    """A dependency, as ``ctx.dependency`` returns it."""

    spec: Concrete
    prefix: Path
    offer: Offer

    def command(self, name: str) -> Path:
        """A command by its role, such as ``mpicc`` or ``python``, or by its name in ``bin``."""
        if name in self.offer.commands:
            return Path(self.offer.commands[name])
        if not (self.prefix / "bin" / name).exists():
            raise RecipeError(f"{self.spec.node.label} has no command {name} in {self.prefix}")
        return self.prefix / "bin" / name

    @property
    def libraries(self) -> list[Path]:
        """The library files to link."""
        return [Path(library) for library in self.offer.libraries]

    @property
    def link_flags(self) -> list[str]:
        """``-L`` and ``-l`` flags for ``libraries``."""
        folders = dict.fromkeys(library.parent for library in self.libraries)
        # -lx finds only libx.so and libx.a, so a file such as libx.so.2 is named in full.
        files = (library.name for library in self.libraries)
        names = (re.sub(r"^:lib(.+)\.(so|a)$", r"\1", f":{file}") for file in files)
        return [f"-L{f}" for f in folders if not is_system_path(f)] + [f"-l{n}" for n in names]


@dataclass
class Context:
    """One package being built, tested or described."""

    spec: Concrete
    prefix: Path
    stage: Path  # scratch space, kept after a failure
    source: Path  # the unpacked code or downloads
    receipts: Mapping[str, Receipt]  # of all dependencies, by hash
    env: dict[str, str] = field(default_factory=dict)  # the environment of commands
    jobs: int = 1  # for tools that cannot share the jobserver; make and Ninja need no -j
    resources: Mapping[str, Path] = field(default_factory=dict)  # where each was put, by name
    inherited_fds: tuple[int, ...] = ()
    jobserver: Path | None = None  # the FIFO, for tools that open it by name
    archives: Mapping[str, Path] = field(default_factory=dict)  # by resource; "" is the code's
    twins: tuple[Path, ...] = ()  # prefixes built from the same files, in the same way
    link_from_twin: Callable[[Path, Path], None] = field(default_factory=lambda: os.link)
    run_tests: bool = False  # whether this is a build that `install --test` tests
    wrappers: Wrappers = field(default_factory=Wrappers)  # of a build; otherwise there are none

    @property
    def build_dir(self) -> Path:
        """The folder for a build outside the source tree."""
        return self.stage / "build"

    def dependency(self, name: str) -> Installed:
        """The dependency that is ``name``, or that provides the virtual ``name``."""
        found = self.spec.find(name)
        if found is None:
            raise RecipeError(
                f"the recipe of {self.spec.name} asks for {name}, which is not among its "
                "dependencies",
                hint=f'add depends_on("{name}"), or test `"{name}" in ctx.spec` first',
            )
        receipt = self.receipts[found.node.hash]
        return Installed(found, receipt.prefix, receipt.offer)

    def run(
        self, *args: Text, cwd: Path | None = None, env: Mapping[str, Text] | None = None
    ) -> None:
        """Run a command, with no shell, in ``cwd`` or the source tree. ``env`` adds variables."""
        self._execute(args, cwd, env, capture=False)

    def output(
        self, *args: Text, cwd: Path | None = None, env: Mapping[str, Text] | None = None
    ) -> str:
        """Run a command as ``run`` does, and return what it printed on stdout."""
        return self._execute(args, cwd, env, capture=True)

    def write(self, path: str | Path, text: str) -> Path:
        """Write a file, relative to the source tree, and return its path."""
        target = self.source / path
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(text, encoding="utf-8")
        return target

    def copy(self, origin: str | Path, target: str | Path) -> None:
        """Copy a file or merge a folder, from the source tree to a path in the prefix."""
        origin, target = self.source / origin, self.prefix / target
        target.parent.mkdir(parents=True, exist_ok=True)
        if origin.is_dir():
            shutil.copytree(origin, target, symlinks=True, dirs_exist_ok=True)
        else:
            shutil.copy2(origin, target)

    def link(self, origin: str | Path, target: str | Path) -> None:
        """As ``copy``, with hard links where possible: for large files that are not edited."""
        link_tree(self.source / origin, self.prefix / target)

    def replace(self, path: str | Path, pattern: str, replacement: str) -> None:
        """Replace each match of a regular expression in a file with the literal ``replacement``."""
        target = self.source / path
        text = target.read_bytes().decode("utf-8", "surrogateescape")
        changed, count = re.subn(pattern, lambda _: replacement, text, flags=re.MULTILINE)
        # A phase that is rerun after a failure finds the edit already made.
        if not count and replacement not in text:
            raise RecipeError(f"nothing in {target} matches {pattern!r}")
        target.write_bytes(changed.encode("utf-8", "surrogateescape"))

    def set_run_path(self, file: Path, folders: Iterable[Text]) -> None:
        """Replace the RPATH of a prebuilt ELF file."""
        run_path = ":".join(dict.fromkeys(map(str, folders)))
        # Into a new file, since the old one may be a hard link that another prefix shares.
        file = (self.source / file).resolve()
        new = file.with_name(f".{file.name}.new")
        self.run(
            patchelf_command(), "--force-rpath", "--set-rpath", run_path, "--output", new, file
        )
        new.chmod(file.stat().st_mode | 0o200)
        new.replace(file)

    def expect(self, wanted: str, actual: str) -> None:
        """Fail a smoke test unless ``wanted`` is part of ``actual``."""
        if wanted not in actual:
            raise RecipeError(f"expected {wanted!r}, and got:", details=actual.splitlines()[-20:])

    def _execute(
        self, args: Iterable[Text], cwd: Path | None, env: Mapping[str, Text] | None, capture: bool
    ) -> str:
        words = [str(arg) for arg in args]
        folder = self.source / (cwd or "")
        added = {name: str(value) for name, value in (env or {}).items()}
        print(f"==> {mask(shlex.join(words))}", flush=True)
        try:
            result = subprocess.run(
                words,
                cwd=folder,
                env={**self.env, "PWD": str(folder), **added},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE if capture else None,
                pass_fds=self.inherited_fds,
            )
        except (FileNotFoundError, PermissionError) as error:
            hint = 'a tool that a build runs needs depends_on(..., type="build")'
            if not folder.is_dir():
                hint = "that folder does not exist"
            elif " " in words[0] and not words[0].startswith("/"):
                hint = 'give each word as an argument of its own: ctx.run("make", "install")'
            cause = f"cannot run {words[0]} in {folder}: {error.strerror}"
            raise RecipeError(cause, hint=hint) from None
        printed = result.stdout.decode(errors="replace") if capture else ""
        print(printed, end="", flush=True)
        if result.returncode:
            raise CommandFailed(words, result.returncode)
        return printed
