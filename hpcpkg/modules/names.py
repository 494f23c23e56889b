"""The name of a package's module, from the site's templates."""

from __future__ import annotations

from hpcpkg.config.modules.rules import Rule
from hpcpkg.config.modules.sets import Scheme
from hpcpkg.model.concrete import Concrete
from hpcpkg.model.node import SHORT_HASH_LENGTH, Node
from hpcpkg.model.template import ABSENT, Template, Token
from hpcpkg.store import Home

_DEFAULT = Template("{name}/{version}")


def module_name(package: Node | Home) -> str:
    """A module's default name, such as ``hwloc/2.9.0-ab12cd3``."""
    return f"{package.name}/{package.version}-{package.hash[:SHORT_HASH_LENGTH]}"


def name_of(scheme: Scheme, rule: Rule, spec: Concrete, *, hidden: bool = False) -> str:
    """The name of a package's module, as ``module load`` takes it.

    A hidden name always has a hash, so that it cannot clash, and its last part begins with a dot.
    """
    template = next((each for when, each in scheme.projections if spec.satisfies(when)), _DEFAULT)
    suffixes = dict.fromkeys(suffix for when, suffix in rule.suffixes if spec.satisfies(when))
    words = [expand_name(each, spec) for each in (template, *suffixes)]
    length = max(scheme.hash_length, SHORT_HASH_LENGTH) if hidden else scheme.hash_length
    name = "-".join(filter(None, [*words, spec.node.hash[:length]]))
    folder, slash, last = name.rpartition("/")
    return f"{folder}{slash}.{last.removeprefix('.')}" if hidden else name


def expand_name(template: Template, spec: Concrete) -> str:
    """``template`` as part of a module's name. There a package is not its own dependency."""

    def word(token: Token) -> str:
        is_absent = token.dependency and spec.find(token.dependency) is None
        return ABSENT if is_absent else Template(token.text).expand_path(spec)

    has_dependency = any(token.dependency for token in template.tokens)
    return template.substitute(word) if has_dependency else template.expand_path(spec)
