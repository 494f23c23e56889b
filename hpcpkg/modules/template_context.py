"""The values that a site's template can use, under the names that they have in Spack's.

A template gets only text and plain objects. All text is escaped for use between double quotes.
"""

from __future__ import annotations

import re
import time
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from hpcpkg.model.concrete import Concrete
from hpcpkg.model.envops import DEFAULT_MANPATH, check_variable
from hpcpkg.model.receipt import Receipt
from hpcpkg.model.spec import value_words
from hpcpkg.model.template import ABSENT, PrefixOf, Template, compiler_of
from hpcpkg.model.version import Version
from hpcpkg.modules.rendering import Module, escaped, lua_folder

Escape = Callable[[object], str]

_COMMANDS = {
    "set": "SetEnv",
    "unset": "UnsetEnv",
    "prepend_path": "PrependPath",
    "append_path": "AppendPath",
    "remove_path": "RemovePath",
}


def template_context(
    kind: str, module: Module, receipt: Receipt, prefix_of: PrefixOf
) -> dict[str, Any]:
    """The variables of the template of ``module``."""

    def escape(value: object) -> str:
        check_variable("spec", str(value), "\n\r", "a module file")
        text = escaped(kind, str(value))
        # A template may also put it in one of Lua's long strings, which must not end early.
        return text if kind == "tcl" else re.sub(r"\](?==*(\]|$))", r"\\093", text)

    unlocked = module.unlocked
    changes = [
        *(("set", name, value, ":") for name, value in unlocked.variables),
        *(("remove_path", name, value, ":") for name, value in module.removals),
        *module.ops,
    ]
    return {
        "spec": SpecView(receipt.spec, prefix_of, escape),
        "timestamp": time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(receipt.installed_at)),
        "short_description": escape(module.short_description or module.name),
        "long_description": escape(module.long_description),
        "configure_options": "",
        "verbose": module.verbose,
        "autoload": [*map(escape, module.autoloads)],
        "prerequisites": [*map(escape, module.prerequisites)],
        "conflicts": [*map(escape, module.conflicts)],
        "environment_modifications": [
            (_COMMANDS[action], SimpleNamespace(name=name, value=escape(v), separator=escape(s)))
            for action, name, v, s in changes
        ],
        "has_manpath_modifications": DEFAULT_MANPATH in module.ops,
        "provides": list(unlocked.families),
        "has_modulepath_modifications": bool(unlocked.families or unlocked.folders),
        "unlocked_paths": [*map(escape, unlocked.folders)],
        "has_conditional_modifications": bool(unlocked.shared_folders),
        "conditionally_unlocked_paths": [*map(lua_folder, unlocked.shared_folders)],
        "missing": [],  # the conditions read their variables themselves
        "name_part": module.name,
        "version_part": escape(f"{module.version}-{receipt.node.short_hash}"),
    }


class PrefixText(str):
    """A folder, whose attributes are its subfolders: ``prefix.bin``."""

    def __getattr__(self, name: str) -> PrefixText:
        if name.startswith(("_", "jinja_")):
            raise AttributeError(name)
        return PrefixText(f"{self}/{name}")


class VersionText(str):
    """A version. ``version[0]`` is its first part, and comparisons are those of versions."""

    def up_to(self, count: int) -> VersionText:
        """The first ``count`` parts."""
        return VersionText(".".join(self.split(".")[:count]))

    def __getattr__(self, name: str) -> VersionText:
        separators = {"dotted": ".", "dashed": "-", "underscored": "_", "joined": ""}
        if name not in separators:
            raise AttributeError(name)
        return VersionText(re.sub(r"[._-]", separators[name], self))

    def __getitem__(self, index: Any) -> Any:
        parts = str(self).split(".")[index]
        if isinstance(parts, list):
            return VersionText(".".join(parts))
        return int(parts) if parts.isdecimal() else parts

    def __lt__(self, other: str) -> bool:
        return Version(str(self)) < Version(str(other))

    def __gt__(self, other: str) -> bool:
        return Version(str(other)) < Version(str(self))

    def __le__(self, other: str) -> bool:
        return not self > other

    def __ge__(self, other: str) -> bool:
        return not self < other


class Described(dict[str, Any]):
    """Named values, which a template reaches with a dot or with brackets, and a text for all."""

    def __init__(self, text: str, /, **values: Any) -> None:
        super().__init__(values)
        self._text = text

    def __str__(self) -> str:
        return self._text

    def __bool__(self) -> bool:
        return bool(self._text)


class SpecView:
    """A package as a template sees it. ``spec["mpi"]`` is a dependency."""

    def __init__(self, spec: Concrete, prefix_of: PrefixOf, escape: Escape) -> None:
        self._spec, self._prefix_of, self._escape = spec, prefix_of, escape
        node, field = spec.node, self.format
        self.name, self.namespace, self.external = node.name, node.namespace, bool(node.external)
        self.version = VersionText(field("{version}"))
        self.prefix = PrefixText(field("{prefix}"))
        self.platform, self.os = field("{platform}"), field("{os}")
        self.target = Described(field("{target}"), name=field("{target}"))
        self.target["family"] = field("{target.family}")
        self.architecture = Described(
            field("{architecture}"), platform=self.platform, os=self.os, target=self.target
        )
        self.compiler_flags = field("{compiler_flags}").strip()
        self.short_spec = f"{self} arch={self.architecture}/{node.short_hash}"
        self.variants = Described(field("{variants}").strip())
        for name, value in node.variants.items():
            words = tuple(map(escape, value_words(value)))
            shown = (
                value if isinstance(value, bool) else words[0] if isinstance(value, str) else words
            )
            self.variants[name] = Described(field(f"{{variants.{name}}}"), name=name, value=shown)

    @property
    def compiler(self) -> Described:
        """The package's compiler. Without one, its name and version are ``none``."""
        if compiler := compiler_of(self._spec):
            return Described(
                self.format("{compiler}"),
                name=compiler.name,
                version=VersionText(self.format("{compiler.version}")),
                prefix=PrefixText(self.format("{compiler.prefix}")),
            )
        return Described(ABSENT, name=ABSENT, version=VersionText(ABSENT))

    def format(self, template: str) -> str:
        """``template``, with tokens such as ``{name}`` filled in."""
        return self._escape(Template(template).expand(self._spec, self._prefix_of))

    def dag_hash(self, length: int | None = None) -> str:
        """The package's hash, or its start."""
        return self._spec.node.hash[:length]

    def satisfies(self, spec: str) -> bool:
        """Whether the package meets ``spec``."""
        return self._spec.satisfies(spec)

    def __contains__(self, spec: str) -> bool:
        return spec == self.name or spec in self._spec

    def __getitem__(self, name: str) -> SpecView:
        if name in (self.name, *self._spec.node.provides):
            return self
        if found := self._spec.find(name):
            return SpecView(found, self._prefix_of, self._escape)
        raise KeyError(name)

    def __str__(self) -> str:
        return self._escape(self._spec)
