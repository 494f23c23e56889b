"""Reads ``config:install_tree:projections``: the path of each prefix inside the store."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

from hpcpkg.config.entry import Entry
from hpcpkg.model.node import HASH_LENGTH
from hpcpkg.model.origin import Origin
from hpcpkg.model.spec import Spec
from hpcpkg.model.template import Template

_USUAL = "{name}/{version}-{hash}"
# Spack's first tokens, which were written as ${PACKAGE} or ${HASH:7}.
_OLD_TOKEN = r"\$\{(\w+)(:\d+)?\}"
_OLD_NAMES = {
    "package": "name",
    "compilername": "compiler.name",
    "compilerver": "compiler.version",
}


class Projection(NamedTuple):
    """The path of the packages that match ``when``."""

    when: Spec
    template: Template
    origin: Origin


def read_projections(section: Entry, spec_of: Callable[[Entry], Spec]) -> tuple[Projection, ...]:
    """The projections of the section ``config``. The first that matches a package counts."""
    given = section.mapping()
    tree = given.get("install_tree", Entry())
    own = tree.mapping() if isinstance(tree.value, dict) else {}
    written = own.get("projections", Entry()).mapping()
    length = given.get("install_hash_length")
    if length and not 1 <= length.number() <= HASH_LENGTH:
        raise length.expected(f"a length from 1 to {HASH_LENGTH}")
    usual = given.get("install_path_scheme") or (length and length._replace(value=_USUAL))
    if usual:
        written.setdefault("all", usual)
    return tuple(
        Projection(
            Spec() if key == "all" else spec_of(entry._replace(value=key)),
            _template(entry, length.number() if length else HASH_LENGTH),
            entry.origin,
        )
        for key, entry in sorted(written.items(), key=lambda pair: pair[0] == "all")
    )


def _template(entry: Entry, hash_length: int) -> Template:
    if isinstance(entry.value, dict):
        raise entry.expected("a template", "put it in quotes")

    def modern(old: re.Match[str]) -> str:
        return "{" + _OLD_NAMES.get(old[1].lower(), old[1].lower()) + (old[2] or "") + "}"

    text = re.sub(_OLD_TOKEN, modern, entry.text()).rstrip("/")
    with entry.locating_errors():
        template = Template(text.replace("{hash}", f"{{hash:{hash_length}}}"))
    if template.needs_prefix:
        raise entry.error("a package's prefix cannot be part of its own path")
    shape = template.substitute(lambda token: "x")
    if not re.fullmatch(r"\w[\w.+@=~-]*(/\w[\w.+@=~-]*)*", shape, re.ASCII):
        hint = (
            "each folder begins with a letter, a digit or a token, and may also have . _ - + @ = ~"
        )
        raise entry.expected("a relative path inside the install tree", hint)
    return template
