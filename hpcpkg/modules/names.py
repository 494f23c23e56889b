"""The name of a package's module, from the site's templates."""

from __future__ import annotations

import re

from hpcpkg.config.modules import FIELD, NamingScheme
from hpcpkg.model.concrete import Concrete
from hpcpkg.model.node import SHORT_HASH_LENGTH, Node
from hpcpkg.model.spec import LANGUAGES, value_words

_DEFAULT = "{name}/{version}"
_ABSENT = "none"


def name_of(scheme: NamingScheme, spec: Concrete, *, hidden: bool = False) -> str:
    """The name of a package's module, as ``module load`` takes it.

    A hidden name always has a hash, so that it cannot clash, and its last part begins with a dot.
    """
    template = next((text for when, text in scheme.projections if spec.satisfies(when)), _DEFAULT)
    suffixes = (text for *whens, text in scheme.suffixes if all(map(spec.satisfies, whens)))
    words = [_expand(text, spec) for text in (template, *dict.fromkeys(suffixes))]
    length = max(scheme.hash_length, SHORT_HASH_LENGTH) if hidden else scheme.hash_length
    name = "-".join(filter(None, [*words, spec.node.hash[:length]]))
    folder, slash, last = name.rpartition("/")
    return f"{folder}{slash}.{last}" if hidden else name


def compiler_of(spec: Concrete) -> Concrete | None:
    """The compiler of a package: that of C, or else of C++, or else of Fortran."""
    edges = (e for language in LANGUAGES for e in spec.node.dependencies if language in e.virtuals)
    edge = next(edges, None)
    return edge and Concrete(spec.graph, spec.graph.nodes[edge.hash])


def _expand(template: str, spec: Concrete) -> str:
    def word(field: re.Match[str]) -> str:
        subject: Concrete | None = spec
        if field["compiler"]:
            subject = compiler_of(spec)
        elif field["dependency"]:
            subject = spec.find(field["dependency"].lower())
        # A variant's value is the user's text, and must not lead out of the folder.
        value = _value(field, subject.node) if subject else ""
        return re.sub(r"(?a)^\W|[^\w.+-]", "_", value or _ABSENT)

    return FIELD.sub(word, template)


def _value(field: re.Match[str], node: Node) -> str:
    if field["plain"]:
        return node.name if field["plain"] == "name" else getattr(node.platform, field["plain"])
    if field["hash"]:
        return node.hash[: int(field["length"] or len(node.hash))]
    if field["variant"]:
        return "-".join(value_words(node.variants.get(field["variant"], ())))
    version = node.version.text
    if (git := node.requested_git) and not field["parts"]:  # not to be taken for the release
        return f"{version}-git.{git.ref or git.commit[:SHORT_HASH_LENGTH]}"
    return ".".join(version.split(".")[: int(field["parts"])]) if field["parts"] else version
