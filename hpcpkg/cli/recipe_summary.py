"""Sums a recipe up on one screen, in as much detail as there is room for."""

from __future__ import annotations

import sys
import textwrap
from collections.abc import Iterable, Iterator, Sequence

from hpcpkg.base.secrets import mask
from hpcpkg.cli.fitting import packed, shortened
from hpcpkg.cli.terminal import styled
from hpcpkg.model.spec import Spec, When, value_words
from hpcpkg.recipe.info import RecipeInfo, VariantDecl

_LABEL = 12  # the width of the first column
_MINOR = ("recipe", "built with")  # the facts that go first
_WIDEST_NAME, _WIDEST_DEFAULT = 24, 14


def summary(
    info: RecipeInfo, installed: Sequence[str], hidden: str, columns: int, lines: int
) -> list[str]:
    """At most ``lines`` lines about a recipe.

    ``installed`` are the versions in the store, and ``hidden`` is the recipe behind this one.
    """
    variants = list({decl.name: decl for decl in info.variants}.values())
    # The longer lists give way before the variants lose their descriptions.
    facts = _facts(info, installed, columns - _LABEL)
    facts["see also"] = [f"{hidden}, which serves what this recipe lacks"] if hidden else []
    heads = [_head(info, facts, columns, most) for most in (4, 3, 2)]
    fewer = {label: items for label, items in facts.items() if label not in _MINOR}
    heads += [_head(info, fewer, columns, most) for most in (2, 1)]
    if not variants:
        return next((head for head in heads if len(head) <= lines), heads[-1])
    for table in _variant_tables(variants, columns):
        for head in heads:
            if len(head) + 1 + len(table) <= lines:
                return [*head, "", *table]
    head = next((head for head in heads if len(head) <= lines * 2 // 3), heads[-1])
    names = [_with_default(decl) for decl in variants]
    return [*head, *_labelled("variants", packed(names, columns - _LABEL, lines - len(head), " "))]


def _head(info: RecipeInfo, facts: dict[str, list[str]], columns: int, most: int) -> list[str]:
    """All but the variants, with at most ``most`` lines for each fact."""
    title = shortened(mask(f"{info.name}: {info.description}").rstrip(": "), columns * 10)
    lines = textwrap.wrap(title, columns, max_lines=max(most, 2), placeholder="...")
    lines[0] = lines[0].replace(info.name, styled(info.name, "bold", sys.stdout), 1)
    lines.append("")
    for label, items in facts.items():
        lines += _labelled(label, packed(items, columns - _LABEL, most))
    return lines


def _facts(info: RecipeInfo, installed: Sequence[str], width: int) -> dict[str, list[str]]:
    newest_first = sorted(info.versions, key=lambda decl: decl.version, reverse=True)
    # Branches and deprecated versions go last, so they are the first to be left out.
    newest_first.sort(key=lambda decl: (decl.deprecated, decl.version.is_branch))
    always = _needed_by_default(info)
    at_run_time = {decl.spec.name for decl in info.dependencies if set(decl.types) != {"build"}}
    names = sorted({decl.spec.name for decl in info.dependencies})
    facts: dict[str, Iterable[str]] = {
        "homepage": filter(None, [info.homepage]),
        "licence": (decl.identifier for decl in info.licenses),
        "recipe": [info.file if len(info.file) < width else f"{info.namespace}.{info.name}"],
        "versions": (f"{d.version}{' (deprecated)' * d.deprecated}" for d in newest_first),
        "preferred": (str(decl.version) for decl in newest_first if decl.preferred),
        "faulty": (f"@{decl.versions}" for decl in info.faults if not decl.built_by),
        "external": () if info.buildable else ["always: it cannot be built"],
        "installed": installed,
        "provides": (virtual.name for decl in info.provides for virtual in decl.virtuals),
        "needs": (name for name in names if name in at_run_time and name in always),
        "may need": (name for name in names if name in at_run_time and name not in always),
        "built with": (name for name in names if name not in at_run_time),
    }
    return {label: list(dict.fromkeys(map(mask, items))) for label, items in facts.items()}


def _needed_by_default(info: RecipeInfo) -> set[str]:
    """The dependencies of the newest release, with the variants at their defaults."""
    releases = [d for d in info.versions if not d.version.is_branch and not d.deprecated]
    newest = max(releases, key=lambda decl: (decl.preferred, decl.version), default=None)
    defaults: dict[str, set[str]] = {}

    def holds(when: When) -> bool:
        return all(
            spec == Spec(versions=spec.versions, variants=spec.variants)
            and (newest is None or newest.version in spec.versions)
            and all(set(each.values) <= defaults.get(each.name, set()) for each in spec.variants)
            for spec in when
        )

    # A variant may exist only under another, which may be declared after it.
    for decl in info.variants * 2:
        if holds(decl.when):
            defaults[decl.name] = set(value_words(decl.default))
    return {decl.spec.name for decl in info.dependencies if holds(decl.when)}


def _labelled(label: str, lines: Sequence[str]) -> list[str]:
    first = styled(label, "bold", sys.stdout) + " " * (_LABEL - len(label))
    return [(" " * _LABEL if number else first) + line for number, line in enumerate(lines)]


def _variant_tables(variants: Sequence[VariantDecl], columns: int) -> Iterator[list[str]]:
    """Tables of the variants, each shorter or narrower than the one before."""
    names = _column("VARIANT", (decl.name for decl in variants), _WIDEST_NAME)
    defaults = _column("DEFAULT", map(_default, variants), _WIDEST_DEFAULT)
    header, *starts = (name + default for name, default in zip(names, defaults))
    title, *values = _column("VALUES", (", ".join(_values(decl)) for decl in variants), columns)
    meanings = [shortened(mask(decl.description), columns * 10) for decl in variants]
    whole = ["".join(cells).rstrip() for cells in zip(starts, values, meanings)]
    if max(map(len, whole)) <= columns:
        yield [styled((header + title).rstrip(), "bold", sys.stdout), *whole]

    for most in (3, 2, 1):
        table = [styled(f"{header}MEANING", "bold", sys.stdout)]
        for start, meaning, decl in zip(starts, meanings, variants):
            cell = _meaning(decl, meaning, max(columns - len(start), 12), most) or [""]
            table += [(start + cell[0]).rstrip(), *(" " * len(start) + each for each in cell[1:])]
        yield table


def _meaning(decl: VariantDecl, description: str, width: int, most: int) -> list[str]:
    """A variant's description and values in ``most`` lines. With one line, the values win."""
    lines = [shortened(description, width)] if description else []
    if isinstance(decl.default, bool) or decl.values is None:
        return (
            textwrap.wrap(description, width, max_lines=2, placeholder="...") if most > 2 else lines
        )
    lines = lines[: most - 1]
    return [*lines, *packed(_values(decl), width, most - len(lines))]


def _column(title: str, cells: Iterable[str], widest: int) -> list[str]:
    texts = [title, *(shortened(cell, widest) for cell in cells)]
    width = max(map(len, texts)) + 2
    return [text.ljust(width) for text in texts]


def _default(decl: VariantDecl) -> str:
    return mask(",".join(value_words(decl.default)))


def _values(decl: VariantDecl) -> list[str]:
    if not decl.values:
        return ["any text"]
    first, *others = dict.fromkeys(mask(each.value) for each in decl.values)
    kind = "" if isinstance(decl.default, bool) else "any of " if decl.multi else "one of "
    return [kind + first, *others]


def _with_default(decl: VariantDecl) -> str:
    if isinstance(decl.default, bool):
        return f"{'+' if decl.default else '~'}{decl.name}"
    return f"{decl.name}={_default(decl)}"
