"""The changes to variables that a module makes for a package: its own, with the site's."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, cast

from hpcpkg.base.locations import is_system_path
from hpcpkg.config.modules.rules import Change, Inspections, Rule
from hpcpkg.model.concrete import Concrete
from hpcpkg.model.envops import Action, EnvOp
from hpcpkg.model.template import PrefixOf, Template, Token


class Removal(NamedTuple):
    """An entry that a module takes out of a list."""

    name: str
    value: str


class Changes(NamedTuple):
    """What a module does to variables. The removals come first."""

    ops: Sequence[EnvOp] = ()
    removals: Sequence[Removal] = ()

    def without(self, names: set[str]) -> Changes:
        """These changes, except those of the variables ``names``."""
        ops = [op for op in self.ops if op.name not in names]
        return Changes(ops, [each for each in self.removals if each.name not in names])


def joined(parts: Iterable[Changes]) -> Changes:
    """``parts``, one after the other. A removal undoes an earlier addition of its entry."""
    ops: list[EnvOp] = []
    removals: list[Removal] = []
    for part in parts:
        if part.removals:
            ops = [op for op in ops if op.action == "set" or op[1:3] not in part.removals]
        ops += part.ops
        removals += part.removals
    return Changes(ops, list(dict.fromkeys(removals)))


def inspected(inspections: Inspections, spec: Concrete, prefix: Path) -> list[EnvOp]:
    """The changes that list the folders of ``prefix`` which the site has named."""
    folders = ((prefix / folder, name) for folder, name in inspections.added)
    return [
        EnvOp("prepend_path", variable_name(name, spec), str(folder))
        for folder, name in folders
        if os.path.isdir(folder) and not is_system_path(folder)
    ]


def without_replaced(inspections: Inspections, prefix: Path, ops: Sequence[EnvOp]) -> list[EnvOp]:
    """A receipt's ``ops``, less those for the usual folders that the site inspects by itself."""
    if not (inspections.replaces_all or inspections.replaced):
        return list(ops)
    from hpcpkg.recipe.layout import search_path_ops

    folders = {str(prefix / folder) for folder in inspections.replaced}
    usual = [
        op for op in search_path_ops(prefix) if inspections.replaces_all or op.value in folders
    ]
    return [op for op in ops if op not in usual]


def moved(ops: Sequence[EnvOp], old: Path, new: Path) -> Sequence[EnvOp]:
    """``ops``, with the folder ``new`` wherever they have ``old``."""
    return (
        ops if old == new else [o._replace(value=o.value.replace(str(old), str(new))) for o in ops]
    )


def site_changes(rule: Rule, spec: Concrete, prefix_of: PrefixOf) -> Changes:
    """The ``environment`` of ``rule``, for one package."""
    return joined(part for change in rule.environment for part in _parts(change, spec, prefix_of))


def excluded_variables(rule: Rule, spec: Concrete) -> set[str]:
    """The variables that ``rule`` filters out."""
    return {variable_name(name, spec) for name in rule.excluded_variables}


def variable_name(template: Template, spec: Concrete) -> str:
    """The name of a variable. Its tokens become upper case, as in ``NETCDF_C_ROOT``."""

    def word(token: Token) -> str:
        return re.sub(r"(?a)\W", "_", Template(token.text).expand(spec)).upper()

    name = template.substitute(word)
    return f"_{name}" if name[:1].isdigit() else name


def _parts(change: Change, spec: Concrete, prefix_of: PrefixOf) -> Iterator[Changes]:
    # Without the dependency, `{^mpi.prefix}/bin` would put a wrong folder on the path.
    needed = (t for t in change.value.tokens if t.dependency or t.attribute.startswith("prefix"))
    if not all(token.subject(spec) for token in (*needed, *change.name.tokens)):
        return
    name, value = variable_name(change.name, spec), change.value.expand(spec, prefix_of)
    entries = [each for each in value.split(":") if each]
    if change.action == "remove_path":
        yield Changes(removals=[Removal(name, each) for each in entries])
        return
    values = {"prepend_path": entries[::-1], "append_path": entries}.get(change.action, [value])
    yield Changes([EnvOp(cast(Action, change.action), name, each) for each in values])
