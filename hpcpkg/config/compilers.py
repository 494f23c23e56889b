"""Converts compilers.yaml, which Spack had before 1.0, to externals of packages.yaml."""

from __future__ import annotations

import os
from contextlib import suppress

from hpcpkg.config.context import Context, UnsetVariable, escape_path
from hpcpkg.config.entry import Entry
from hpcpkg.config.packages import read_spec
from hpcpkg.model.parser import COMPILER_ALIASES

_ATTRIBUTES = ("flags", "environment", "extra_rpaths")
COMPILER_KEYS = (
    *("spec", "paths", "modules", "operating_system", "target", "implicit_rpaths"),
    *_ATTRIBUTES,
)
_OLD_NAMES = {**COMPILER_ALIASES, "dpcpp": "intel-oneapi-compilers"}
_LANGUAGE_OF = {"cc": "c", "cxx": "cxx", "f77": "fortran", "fc": "fortran"}


def as_packages(section: Entry, context: Context) -> Entry:
    """The ``compilers`` section in the form of packages.yaml."""
    externals: dict[str, list[Entry]] = {}
    for item in section.items():
        item.fields(["compiler"])
        name, external = as_external(item.required("compiler"), context)
        externals.setdefault(name, []).append(external)
    entries = {
        name: items[0]._replace(value={"externals": items[0]._replace(value=items)})
        for name, items in externals.items()
    }
    return Entry(entries or None, section.origin)


def as_external(entry: Entry, context: Context) -> tuple[str, Entry]:
    """The package of one ``compiler``, and its item of ``externals``."""
    given = context.fields(entry, COMPILER_KEYS, ["alias"])
    spec = read_spec(entry.required("spec"))
    if not spec.name:
        raise given["spec"].expected("a compiler with its version, such as gcc@12.2.0")
    name = _OLD_NAMES.get(spec.name, spec.name)
    commands = _commands(name, entry.required("paths"))
    words = [str(spec._replace(name=name))]
    if name == "llvm" and "fortran" in commands and not spec.variant("flang"):
        words.append("+flang")
    for key, word in (("operating_system", "os"), ("target", "target")):
        if key in given and given[key].text() != "any":
            words.append(f"{word}={given[key].text()}")
    attributes = {key: given[key] for key in _ATTRIBUTES if key in given}
    if "environment" in given and given["environment"].value:
        attributes["environment"] = expanded(given["environment"], context)
    else:
        attributes.pop("environment", None)  # old files have [] as well as {}
    if folders := _implicit_rpaths(given.get("implicit_rpaths", Entry())):
        rpaths = [*given.get("extra_rpaths", Entry()).items(), *folders]
        attributes["extra_rpaths"] = given["implicit_rpaths"]._replace(value=rpaths)
    keys = {
        "spec": given["spec"]._replace(value=" ".join(words)),
        "modules": given.get("modules", Entry()),
        "extra_attributes": entry._replace(
            value={"compilers": given["paths"]._replace(value=commands), **attributes}
        ),
    }
    first = next(iter(commands.values()))
    if "/" in first.text():
        folder = context.path(first).parent
        prefix = folder.parent if folder.name == "bin" else folder
        keys["prefix"] = first._replace(value=escape_path(prefix))
    return name, entry._replace(value=keys)


def _commands(name: str, paths: Entry) -> dict[str, Entry]:
    """The command of each language. ``fc`` compiles all Fortran, if it is given."""
    given = paths.fields(_LANGUAGE_OF)
    commands = {
        language: given[key]
        for key, language in _LANGUAGE_OF.items()
        if key in given and given[key].text() not in ("None", "")
    }
    # Another compiler's entry could borrow gfortran. Now gcc itself provides Fortran then.
    if name != "gcc" and "gfortran" in os.path.basename(commands.get("fortran", Entry("")).text()):
        del commands["fortran"]
    if not commands:
        raise paths.error(f"this has no command of {name}")
    return commands


def _implicit_rpaths(entry: Entry) -> list[Entry]:
    if entry.is_flag and not entry.flag():
        cause = "hpcpkg always puts a compiler's run-time libraries on the run path"
        raise entry.error(cause, "remove this key")
    return [] if entry.is_flag else entry.items()


def expanded(entry: Entry, context: Context) -> Entry:
    """``entry`` with the variables that are set filled in, as Spack does in an ``environment``."""
    if isinstance(entry.value, dict):
        return entry._replace(value={k: expanded(v, context) for k, v in entry.mapping().items()})
    if isinstance(entry.value, str):
        with suppress(UnsetVariable):
            return entry._replace(value=context.expand(entry))
    return entry
