"""The directives: calls in a recipe's class body that declare what the package is."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import wraps
from typing import Any, Literal, NamedTuple, TypeVar, Union, cast

from hpcpkg.base.suggest import did_you_mean
from hpcpkg.model.policy import Requirement
from hpcpkg.model.source import Source
from hpcpkg.model.spec import DEPENDENCY_TYPES, FLAG_NAMES, MACHINE_KEYS, Spec
from hpcpkg.model.version import Version
from hpcpkg.recipe.collector import (
    DirectiveError,
    as_condition,
    as_spec,
    declare,
    directive_scope,
    enclosing_class,
)
from hpcpkg.recipe.gpus import GPU_KINDS
from hpcpkg.recipe.info import (
    ConflictDecl,
    DefaultsDecl,
    DependencyDecl,
    FaultDecl,
    LicenseDecl,
    PatchDecl,
    ProvidesDecl,
    RedistributeDecl,
    ResourceDecl,
    VersionDecl,
)
from hpcpkg.recipe.sources import SOURCE_KEYS, upstream_source
from hpcpkg.recipe.variants import declare_variant

Condition = Union[Spec, str, bool, None]
Patches = Union[str, PatchDecl, Sequence[Union[str, PatchDecl]]]
Directive = TypeVar("Directive", bound=Callable[..., Any])


class PendingVersion(NamedTuple):
    """A version whose URL is computed once the class, with its ``url``, is complete."""

    decl: VersionDecl  # with the equivalent sources only
    options: Mapping[str, Any]


class Extension(NamedTuple):
    """Marks a package as an extension of the one named."""

    name: str


def directive(function: Directive) -> Directive:
    """Give a directive the arguments of the ``default_args`` blocks around its call."""

    @wraps(function)
    def call(*args: Any, **arguments: Any) -> Any:
        for defaults in reversed(enclosing_class().default_arguments):
            arguments = {**defaults, **arguments}
        return function(*args, **arguments)

    return cast(Directive, call)


def _check_source_keys(options: Mapping[str, Any]) -> None:
    for key in sorted(options.keys() - SOURCE_KEYS):
        raise DirectiveError(f"unknown argument {key}", hint=did_you_mean(key, SOURCE_KEYS))


@contextmanager
def when(condition: Condition) -> Iterator[None]:
    """Add ``condition`` to every directive in the block."""
    collector = enclosing_class()
    outer = collector.conditions
    collector.conditions = [*outer, *as_condition(condition)]
    yield
    collector.conditions = outer


@contextmanager
def default_args(**arguments: Any) -> Iterator[None]:
    """Pass ``arguments`` to every directive in the block that does not give its own."""
    stack = enclosing_class().default_arguments
    stack.append(arguments)
    yield
    stack.pop()


@directive
def version(
    number: str | int,
    *,
    preferred: bool = False,
    deprecated: bool = False,
    sources: Sequence[Source] = (),
    **options: Any,
) -> None:
    """Declare a version. ``options`` say where upstream has it; ``sources`` are equivalents."""
    if isinstance(number, float):
        raise DirectiveError(f"write the version {number} in quotes: as a number, 1.10 is 1.1")
    _check_source_keys(options)
    _, origin = directive_scope()
    decl = VersionDecl(Version(str(number)), tuple(sources), preferred, deprecated, origin)
    declare(PendingVersion(decl, options))


@directive
def variant(
    name: str,
    default: Any = None,
    description: str = "",
    values: Any = None,
    multi: bool | None = None,
    validator: Callable[..., Any] | None = None,
    when: Condition = None,
    sticky: bool = False,
    *,
    gpu: str = "",
) -> None:
    """Declare a build option. With ``gpu``, its values are architectures of that kind of GPU.

    ``validator`` is ignored: a solver cannot call Python.
    """
    if name in (*FLAG_NAMES, *MACHINE_KEYS, "arch", "architecture", "commit"):
        raise DirectiveError(f"{name} has a meaning in specs, and cannot name a variant")
    if gpu not in ("", *GPU_KINDS):
        raise DirectiveError(f"gpu must be {' or '.join(GPU_KINDS)}, not {gpu!r}")
    conditions, origin = directive_scope(when)
    decl = declare_variant(name, default, values, multi, gpu)
    declare(decl._replace(sticky=sticky, description=description, when=conditions, origin=origin))


@directive
def depends_on(
    spec: Spec | str,
    when: Condition = None,
    type: str | Sequence[str] = ("build", "link"),
    *,
    patches: Patches = (),
    reason: str = "",
) -> None:
    """Declare a dependency. ``reason`` is shown when it takes part in a failed solve."""
    _depend(spec, when, type, patches, reason)


@directive
def extends(
    spec: Spec | str,
    when: Condition = None,
    type: str | Sequence[str] = ("build", "run"),
    *,
    patches: Patches = (),
) -> None:
    """Declare that this is a module of ``spec``, as a Python package is of ``python``."""
    _depend(spec, when, type, patches, "")
    declare(Extension(as_spec(spec).name))


def _depend(
    spec: Spec | str, when: Condition, kinds: str | Sequence[str], patches: Patches, reason: str
) -> None:
    wanted = as_spec(spec)
    if not wanted.name:
        raise DirectiveError(f"the dependency {str(spec)!r} has no package name")
    names = (kinds,) if isinstance(kinds, str) else tuple(kinds)
    types = DEPENDENCY_TYPES if names == ("all",) else tuple(sorted(set(names)))
    if not types or not set(types).issubset(DEPENDENCY_TYPES):
        raise DirectiveError(f"type must be among {', '.join(DEPENDENCY_TYPES)}, not {kinds!r}")
    conditions, origin = directive_scope(when)
    collector = enclosing_class()
    given: Sequence[Any] = [patches] if isinstance(patches, (str, PatchDecl)) else patches or ()
    decls = [patch(each, when=None) if isinstance(each, str) else each for each in given]
    # `patch` has declared these for this package, under its conditions; they are the dependency's.
    if decls:
        collector.declared = [d for d in collector.declared if not any(d is p for p in decls)]
    theirs = tuple(decl._replace(when=decl.when[len(collector.conditions) :]) for decl in decls)
    collector.declared.append(DependencyDecl(wanted, types, conditions, theirs, reason, origin))


@directive
def conflicts(spec: Spec | str, when: Condition = None, msg: str | None = None) -> None:
    """Declare that the package cannot be built where it matches both ``spec`` and ``when``."""
    conditions, origin = directive_scope(when)
    declare(ConflictDecl(as_spec(spec), conditions, msg or "", origin))


@directive
def faulty(versions: Spec | str, msg: str, built_by: str = "") -> None:
    """Declare that ``versions``, such as ``@:4.1.4``, give the wrong result that ``msg`` names.

    ``built_by`` limits that to what an earlier recipe built, by the start of that recipe's digest.
    """
    conditions, origin = directive_scope()
    spec = as_spec(versions)
    if conditions or spec.versions.is_any or spec != Spec(versions=spec.versions):
        raise DirectiveError('faulty takes only versions, such as "@:4.1.4", and no condition')
    declare(FaultDecl(spec.versions, msg, origin, built_by))


@directive
def default_variants(variants: Spec | str, when: Condition = None, under: Spec | str = "") -> None:
    """Declare other defaults, on machines that meet ``when`` and below a root with ``under``."""
    conditions, origin = directive_scope(when)
    wanted, root = as_spec(variants), as_spec(under) if under else Spec()
    if not wanted.variants or any(spec != Spec(variants=spec.variants) for spec in (wanted, root)):
        raise DirectiveError('default_variants and its under= take only variants, such as "+cuda"')
    if any(spec != Spec(machine=spec.machine) for spec in conditions):
        raise DirectiveError("a default can depend only on the machine, as on host_gpu=nvidia")
    machine = tuple(request for spec in conditions for request in spec.machine)
    declare(DefaultsDecl(wanted.variants, machine, root.variants, origin))


@directive
def requires(
    *specs: Spec | str,
    policy: Literal["one_of", "any_of"] = "one_of",
    when: Condition = None,
    msg: str | None = None,
) -> None:
    """Declare that the package must match exactly one, or at least one, of ``specs``."""
    if policy not in ("one_of", "any_of"):
        raise DirectiveError(f"policy must be one_of or any_of, not {policy!r}")
    conditions, origin = directive_scope(when)
    declare(Requirement(tuple(map(as_spec, specs)), policy, conditions, msg or "", origin))


@directive
def provides(*specs: Spec | str, when: Condition = None) -> None:
    """Declare the virtuals, such as ``mpi@:3.1``, that the package implements."""
    conditions, origin = directive_scope(when)
    declare(ProvidesDecl(tuple(map(as_spec, specs)), conditions, origin))


@directive
def patch(
    url_or_filename: str,
    level: int = 1,
    when: Condition = None,
    working_dir: str = ".",
    reverse: bool = False,
    sha256: str | None = None,
    archive_sha256: str | None = None,
    *,
    fixes: str = "",
) -> PatchDecl:
    """Declare a patch: a file beside the recipe, or a URL with its ``sha256``.

    ``fixes`` names the wrong result that it fixes, and keeps builds without it from being reused.
    """
    conditions, origin = directive_scope(when)
    path, source = "", None
    if "://" not in url_or_filename:
        path = os.path.join(os.path.dirname(origin.file), url_or_filename)
    elif sha256:
        digest, packed = archive_sha256 or sha256, bool(archive_sha256)
        source = upstream_source({"url": url_or_filename, "sha256": digest, "expand": packed})
    else:
        raise DirectiveError(f"the patch at {url_or_filename} needs sha256=")
    decl = PatchDecl(
        sha256 or "", path, source, level, working_dir, reverse, conditions, origin, fixes
    )
    declare(decl)
    return decl


@directive
def resource(
    *,
    name: str = "",
    destination: str = "",
    placement: str | None = None,
    when: Condition = None,
    sources: Sequence[Source] = (),
    **options: Any,
) -> None:
    """Declare more code, to be put at ``destination/placement`` in the source tree."""
    _check_source_keys(options)
    found = (upstream_source(options), *sources) if options else tuple(sources)
    if not found or not found[0].location:
        raise DirectiveError("a resource needs url=, git= or sources=")
    for path in (destination, placement or ""):
        if os.path.isabs(path) or os.path.normpath(path).startswith(".."):
            raise DirectiveError(f"a resource must stay in the source tree, and {path} leaves it")
    conditions, origin = directive_scope(when)
    label = name or found[0].filename or os.path.basename(found[0].location)
    declare(ResourceDecl(label, found, destination, placement or "", conditions, origin))


@directive
def license(license_identifier: str, checked_by: Any = None, when: Condition = None) -> None:
    """Declare the licence, as an SPDX expression."""
    conditions, _ = directive_scope(when)
    declare(LicenseDecl(license_identifier, conditions))


@directive
def redistribute(
    source: bool | None = None, binary: bool | None = None, when: Condition = None
) -> None:
    """Declare, with ``False``, that the licence forbids passing on the source or the binaries."""
    conditions, _ = directive_scope(when)
    declare(RedistributeDecl(source is not False, binary is not False, conditions))
