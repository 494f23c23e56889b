"""Arguments that several commands share."""

from __future__ import annotations

from argparse import ArgumentParser, ArgumentTypeError, Namespace

from hpcpkg.base.errors import UsageError
from hpcpkg.base.secrets import redact
from hpcpkg.model.parser import join_arguments, parse_spec, parse_specs
from hpcpkg.model.spec import Spec

# The commands whose specs name installed packages.
TAKES_INSTALLED = "buildcache|find|(un)?load|location|module|run|test|uninstall|verify"
_MACHINE = "config:machine:"


def add_specs(parser: ArgumentParser, help: str, *, required: bool = True) -> None:
    """Add the SPEC arguments. A spec may be one argument, or be split over several."""
    # Without a default, argparse names even optional specs among the missing arguments.
    count = "+" if required else "*"
    parser.add_argument("specs", metavar="SPEC", nargs=count, default=[], help=help)


def specs_of(args: Namespace) -> list[Spec]:
    """The specs that were given."""
    specs = parse_specs(args.specs)
    if args.specs and not specs:
        raise UsageError("the spec is empty")
    return specs


def specs_apart(args: Namespace) -> list[Spec]:
    """As ``specs_of``, for a command that takes two. Run together, /ab12 /cd34 would be one."""
    first, last = args.specs[:-1], args.specs[-1:]
    if first and last[0].startswith("/") and len(parse_specs(first)) == 1:
        return [*parse_specs(first), *parse_specs(last)]
    return specs_of(args)


def spec_of(args: Namespace) -> Spec:
    """The spec of a command that takes exactly one."""
    if not specs_of(args):
        raise UsageError("a spec is needed")
    return parse_spec(join_arguments(args.specs))


def global_options(args: Namespace) -> list[str]:
    """The options in ``args`` that choose the environment, the machine and the settings."""
    words = ["-E"] if args.no_env else []
    if args.env:
        words += ["-e", args.env]
    for override in args.overrides:
        is_machine = override.startswith(_MACHINE)
        words += ["--machine" if is_machine else "-c", redact(override.removeprefix(_MACHINE))]
    return words


def add_yes(parser: ArgumentParser) -> None:
    """Add the ``-y`` option."""
    parser.add_argument("-y", "--yes-to-all", "--yes", action="store_true", help="do not ask")


def positive_int(text: str) -> int:
    """An argument type for counts."""
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)
