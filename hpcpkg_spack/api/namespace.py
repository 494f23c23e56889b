"""``spack.package``: the names that recipes import."""

from __future__ import annotations

import functools
import os
import shutil
import typing
from types import FunctionType

from hpcpkg import formats, package
from hpcpkg_spack import urls
from hpcpkg_spack.api import (
    binaries,
    builder,
    compiler,
    directives,
    editing,
    environment,
    errors,
    executable,
    files,
    finding,
    host,
    methods,
    packages,
    prefix,
    sbang,
    spec,
    testing,
    version,
)

# Recipes get every public class and function that these modules define, except those in _INTERNAL.
_MODULES = (
    *(binaries, builder, compiler, directives, editing, environment, errors, executable, files),
    *(finding, host, methods, packages, prefix, sbang, testing, version),
)
_INTERNAL = frozenset(
    {"builder_classes", "builder_of", "instantiate", "run_phase", "sanity_check_prefix"}
    | {"ConditionalValue", "ConditionalValues", "DeclaredExtension", "DeclaredVersion"}
    | {"NonFeatures", "Placement", "ValueSets", "FlagHandler", "Values", "VariantDefinition"}
    | {"Unsupported", "unsupported", "Callback", "MultiMethod", "callbacks"}
    | {"Compiler", "HostPlatform", "Messages", "Suite", "writable", "recipe_modules"}
    | {"Resource", "Stage"}
)
# They also get these names of other modules.
_BORROWED = (
    (os, ("chdir", "environ", "getcwd", "makedirs", "readlink", "remove", "removedirs")),
    (os, ("rename", "symlink")),
    (shutil, ("move", "rmtree")),
    (typing, ("Dict", "List", "Optional")),
    (package, ("conflicts", "default_args", "depends_on", "license", "patch", "provides")),
    (package, ("redistribute", "requires")),
    (formats, ("is_system_path",)),
    (packages, ("build_system_flags", "env_flags", "inject_flags")),
    (spec, ("Spec", "compiler_spec")),
    (urls, ("join_url", "substitute_version_in_url")),
)
# These can be imported, and raise an error that names them when they are called.
UNSUPPORTED = frozenset(
    {"CompilerPropertyDetector", "libc_from_dynamic_linker", "parse_dynamic_linker"}
    | {"delete_needed_from_elf", "get_elf_compat", "parse_elf"}
    | {"environment_modifications_for_specs", "get_path_args_from_module_line", "module_command"}
    | {"HKEY", "WindowsRegistryView", "macos_version"}
)


def public_names() -> dict[str, typing.Any]:
    """Everything that ``from spack.package import *`` gives."""
    defined = {
        name: value
        for module in _MODULES
        for name, value in vars(module).items()
        if isinstance(value, (type, FunctionType)) and value.__module__ == module.__name__
        if not name.startswith("_") and name not in _INTERNAL
    }
    return {
        **defined,
        **{name: getattr(module, name) for module, names in _BORROWED for name in names},
        **{name: errors.unsupported(name) for name in UNSUPPORTED},
        "cd": os.chdir,
        "pwd": os.getcwd,
        "env": os.environ,
        "tty": host.Messages(),
        "host_platform": host.HostPlatform,
        "create_builder": builder.builder_of,
        "ClassProperty": methods.classproperty,
        "memoized": functools.cache,
        "library_extensions": ["so", "a"],
    }
