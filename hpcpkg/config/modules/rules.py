"""Reads the rules of modules.yaml that say what the files of matching packages contain."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from typing import NamedTuple

from hpcpkg.base.secrets import credentials_in
from hpcpkg.config.entry import Entry
from hpcpkg.model.origin import Origin
from hpcpkg.model.parser import parse_spec
from hpcpkg.model.spec import Spec
from hpcpkg.model.template import Template

RULE_KEYS = (
    *("autoload", "prerequisites", "load", "conflict"),
    *("environment", "filter", "template", "suffixes"),
)
_DEPTHS = ("none", "run", "direct", "all")
_ACTIONS = ("set", "unset", "prepend_path", "append_path", "remove_path")
_FILTER_KEYS = ("exclude_env_vars", "environment_blacklist")


class Change(NamedTuple):
    """A change to a variable, whose name and value may have tokens."""

    action: str  # "set", "unset", "prepend_path", "append_path" or "remove_path"
    name: Template
    value: Template
    secret_from: str = ""  # the file that it is written in, if the value is a credential


class Rule(NamedTuple):
    """What one spec's key, or ``all``, says of the packages that match it."""

    when: Spec = Spec()
    clears: bool = False  # its key ends in "::", so the rules before it do not count
    autoload: str = ""  # "none", "run", "direct" or "all"; empty if it is not given
    prerequisites: str = ""  # likewise
    load: tuple[Template, ...] = ()
    conflicts: tuple[Template, ...] = ()
    environment: tuple[Change, ...] = ()
    excluded_variables: tuple[Template, ...] = ()
    template: Entry | None = None
    suffixes: tuple[tuple[Spec, Template], ...] = ()
    origin: Origin = Origin()


class Inspections(NamedTuple):
    """``prefix_inspections``: the variables that list a folder of each prefix that has it."""

    added: tuple[tuple[str, Template], ...] = ()  # (folder, variable)
    replaced: tuple[str, ...] = ()  # folders whose usual variables are left out
    replaces_all: bool = False


def read_rule(key: str, entry: Entry) -> Rule:
    """The rule under ``key``, which is a spec or ``all``."""
    given = entry.fields(RULE_KEYS)
    filters = given.get("filter", Entry()).fields(_FILTER_KEYS).values()
    names = (item._replace(value=word) for item in filters for word in item.words())
    return Rule(
        when=read_condition(key, entry),
        clears=entry.overrides,
        autoload=_depth(given.get("autoload")),
        prerequisites=_depth(given.get("prerequisites")),
        load=_modules(given.get("load", Entry())),
        conflicts=_modules(given.get("conflict", Entry())),
        environment=_environment(given.get("environment", Entry())),
        excluded_variables=tuple(map(_variable, names)),
        template=_template_file(given.get("template")),
        suffixes=tuple(
            (read_condition(condition, suffix), read_name(suffix))
            for condition, suffix in given.get("suffixes", Entry()).mapping().items()
        ),
        origin=entry.origin,
    )


def read_inspections(entry: Entry) -> Inspections:
    """Read ``prefix_inspections``. A key that ends in ``::`` replaces what hpcpkg inspects."""
    entry.mapping()  # refuses anything else; a key with no value counts here
    listed: Mapping[str, Entry] = entry.value or {}
    folders = [(_folder(key, variables), variables) for key, variables in listed.items()]
    added = ((folder, _variable(item)) for folder, names in folders for item in names.items())
    replaced = (folder for folder, variables in folders if variables.overrides)
    return Inspections(tuple(added), tuple(replaced), entry.overrides)


def read_condition(text: str, entry: Entry) -> Spec:
    """The spec ``text``, which ``entry`` locates. ``all`` matches every package."""
    with entry.locating_errors():
        return Spec() if text == "all" else parse_spec(text)


def read_name(entry: Entry) -> Template:
    """A template for the name of one of hpcpkg's modules."""
    template = _name_template(entry)
    parts = template.substitute(lambda token: "x").split("/")
    if not all(re.fullmatch(r"(?a)(?!\.(version|modulerc)$)\.?\w[\w.+=@%~,-]*", p) for p in parts):
        raise entry.error(
            f"{entry.text()!r} cannot name a module",
            "each part between slashes begins with a letter or digit, or a dot and one of those, "
            "and may also contain . _ + - = @ % ~ ,",
        )
    return template


def _template(entry: Entry) -> Template:
    if isinstance(entry.value, dict):
        raise entry.expected("a template", "put quotes around a value that begins with {")
    text = entry.text()
    if re.search(r"[\n\r\0]", text):
        raise entry.error("a module file cannot carry a line break")
    if variable := re.search(r"\$\{\w+\}", text):
        raise entry.error(
            f"{variable[0]} is not expanded in a module file",
            r"use tokens such as {name} and {prefix}, a template for code, or \{ and \} for braces",
        )
    with entry.locating_errors():
        return Template(text)


def _name_template(entry: Entry) -> Template:
    template = _template(entry)
    if template.needs_prefix:
        raise entry.error("a prefix cannot be part of a name")
    return template


def _modules(entry: Entry) -> tuple[Template, ...]:
    """Names of any modules, the site's own too."""
    names = tuple(map(_name_template, entry.items()))
    for item, name in zip(entry.items(), names):
        if not re.fullmatch(r"[^\s-]\S*", name.substitute(lambda token: "x")):
            raise item.expected("the name of a module")
    return names


def _variable(entry: Entry) -> Template:
    template = _name_template(entry)
    name = template.substitute(lambda token: "X")
    if not (name.isascii() and name.isidentifier()):
        raise entry.error(f"{entry.text()!r} is not the name of a variable")
    return template


def _environment(entry: Entry) -> tuple[Change, ...]:
    changes = []
    for action, listed in entry.fields(_ACTIONS).items():
        if action == "unset":
            changes += [Change(action, _variable(item), Template("")) for item in listed.items()]
            continue
        for name, value in listed.mapping().items():
            values = [value] if action == "set" else value.items()
            variable = _variable(value._replace(value=name))
            for each in reversed(values) if action == "prepend_path" else values:
                template = _template(each)
                file = each.origin.file if credentials_in(template.text, name) else ""
                changes.append(Change(action, variable, template, file))
    return tuple(changes)


def _depth(entry: Entry | None) -> str:
    return entry.choice(_DEPTHS) if entry else ""


def _template_file(entry: Entry | None) -> Entry | None:
    if entry and (os.path.isabs(name := entry.text()) or ".." in name.split("/") or not name):
        raise entry.expected("the name of a file in one of config:template_dirs")
    return entry


def _folder(key: str, entry: Entry) -> str:
    folder = os.path.normpath(key)
    if os.path.isabs(folder) or folder.split("/")[0] == "..":
        raise entry.error(f"{key!r} is not a folder within a prefix")
    return folder
