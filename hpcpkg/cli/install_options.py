"""The options that `install` and `upgrade` share."""

from __future__ import annotations

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from typing import Any

from hpcpkg.cli.arguments import positive_int
from hpcpkg.install.options import InstallOptions


def add_install_options(parser: ArgumentParser) -> None:
    """Add the options that say where and how builds run, and whether binary caches are used."""
    add = parser.add_argument
    add("-j", "--jobs", type=positive_int, default=0, help="the most jobs at once, over all builds")
    add("--executor", default="local", help="where the builds run: local, or slurm")
    add("--fail-fast", action="store_true", help="stop every build when one fails")
    add("--keep-stage", action="store_true", help="keep the build tree after success too")
    add = parser.add_mutually_exclusive_group().add_argument
    cache: dict[str, Any] = {"dest": "cache", "action": "store_const", "default": "auto"}
    add("--no-cache", const="never", help="use no binary cache", **cache)
    add("--cache-only", const="only", help="build nothing: pull from binary caches", **cache)
    purpose = "auto (the default), only or never"
    add("--use-buildcache", dest="cache", type=_parse_cache_use, metavar="WHEN", help=purpose)


def install_options(args: Namespace) -> InstallOptions:
    """The options that were given."""
    given = {name: value for name, value in vars(args).items() if name in InstallOptions._fields}
    return InstallOptions(**given)


def _parse_cache_use(text: str) -> str:
    """Parse ``only``, or Spack's longer form, ``package:only,dependencies:only``."""
    uses = dict.fromkeys(("package", "dependencies"), "auto")
    for part in text.lower().split(","):
        whose, _, use = part.strip().rpartition(":")
        if use not in ("auto", "only", "never") or whose not in ("", *uses):
            raise ArgumentTypeError(f"{part!r} is not auto, only or never")
        uses.update(dict.fromkeys([whose] if whose else uses, use))
    own, others = uses.values()
    if own != others:
        raise ArgumentTypeError(
            "one install treats all its packages alike; run it first with `--only dependencies"
            f" --use-buildcache {others}`, then with `--use-buildcache {own}`"
        )
    return own
