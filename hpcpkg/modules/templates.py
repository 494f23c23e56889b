"""Finds a site's Jinja templates for module files, and renders them in a sandbox.

Jinja is imported only when a template is used.
"""

from __future__ import annotations

import os
import traceback
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hpcpkg.base import limits
from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.records import read_bounded
from hpcpkg.config.entry import Entry
from hpcpkg.config.modules.rules import Rule
from hpcpkg.modules.rendering import BLOCKS

if TYPE_CHECKING:
    from jinja2 import Environment

# What a site's template extends. Each block has the text that hpcpkg would write there.
_BASE_NAMES = {"tcl": "modules/modulefile.tcl", "lmod": "modules/modulefile.lua"}
_BASE = "".join(f"{{% block {n} %}}{{{{ hpcpkg_blocks.{n} }}}}{{% endblock %}}" for n in BLOCKS)


class BrokenTemplate(HpcpkgError):
    """A template for module files is missing, or fails."""


class Templates:
    """The templates in ``folders`` for one kind of module. The first folder with a name wins."""

    def __init__(self, kind: str, folders: Sequence[Path]) -> None:
        self._base, self._folders = _BASE_NAMES[kind], folders
        self.consulted: set[Path] = set()  # where templates were looked for

    def chosen_by(self, rule: Rule) -> Entry | None:
        """The name of the template for a package: its rule's, or else the site's own base."""
        return rule.template or (Entry(self._base) if self._find(self._base) else None)

    def check(self, rules: Sequence[Rule]) -> None:
        """Raise ``BrokenTemplate`` unless each template that may be used exists and compiles."""
        for name in filter(None, map(self.chosen_by, [Rule(), *rules])):
            with self._locating_errors(name):
                self._environment.get_template(name.text())

    def render(self, name: Entry, context: Mapping[str, Any], blocks: Mapping[str, str]) -> str:
        """The text of a template, which ends with a line break."""
        with self._locating_errors(name):
            template = self._environment.get_template(name.text())
            return template.render(context, hpcpkg_blocks=blocks).rstrip("\n") + "\n"

    @cached_property
    def _environment(self) -> Environment:
        import textwrap

        from jinja2 import FunctionLoader, StrictUndefined, Undefined
        from jinja2.sandbox import SandboxedEnvironment

        class Unprintable(Undefined):
            """False in a condition, and an error where it would leave a gap in the file."""

            __str__ = StrictUndefined.__str__

        environment = SandboxedEnvironment(
            loader=FunctionLoader(self._source),
            undefined=Unprintable,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        environment.filters.update(
            textwrap=textwrap.wrap,
            join=lambda items, separator="\n": separator.join(map(str, items)),
            prepend_to_line=lambda lines, start: [f"{start}{line}" for line in lines],
            quote=lambda lines: [f'"{line}"' for line in lines],
            curly_quote=lambda lines: [f"{{{line}}}" for line in lines],
        )
        return environment

    def _find(self, name: str) -> Path | None:
        is_inside = not os.path.isabs(name) and ".." not in name.split("/")
        for path in (folder / name for folder in self._folders if is_inside):
            self.consulted.add(path)
            if os.path.exists(path):
                return path
        return None

    def _source(self, name: str) -> tuple[str, str, None] | None:
        if path := self._find(name):
            content = read_bounded(path, limits.TEMPLATE_BYTES)
            is_wide = content[:2] in (b"\xff\xfe", b"\xfe\xff")
            try:
                return content.decode("utf-16" if is_wide else "utf-8-sig"), str(path), None
            except UnicodeDecodeError as error:
                line = content.count(b"\n", 0, error.start) + 1
                raise BrokenTemplate(f"{path}:{line}: this is not UTF-8 text") from None
        return (_BASE, name, None) if name == self._base else None

    @contextmanager
    def _locating_errors(self, name: Entry) -> Iterator[None]:
        """Re-raise the block's errors with the file and line of the template at fault."""
        from jinja2 import TemplateNotFound

        try:
            yield
        except BrokenTemplate:
            raise
        except Exception as error:  # a template's expressions can raise anything
            frames = reversed(traceback.extract_tb(error.__traceback__))
            own = (f"{f.filename}:{f.lineno}" for f in frames if Path(f.filename) in self.consulted)
            place, cause, hint = next(own, str(name.origin)), str(error), ""
            if isinstance(error, TemplateNotFound):
                cause = f"there is no template {error.name}"
                hint = "name its folder in config:template_dirs"
            elif isinstance(error, RecursionError):
                cause = "the template extends or includes itself"
                hint = f"one that extends {self._base} needs another name, and the key `template`"
            raise BrokenTemplate(f"{place}: {cause}" if place else cause, hint=hint) from None
