"""Combines the site's rules that match a package."""

from __future__ import annotations

from collections.abc import Sequence

from hpcpkg.config.modules.rules import Rule
from hpcpkg.model.concrete import Concrete
from hpcpkg.model.spec import Spec


def rule_for(rules: Sequence[Rule], spec: Concrete) -> Rule:
    """All of ``rules`` that hold for a package, as one.

    ``all`` comes first, and the others as written. A later rule adds to the lists of an earlier
    one and replaces its single values; with ``::`` it replaces everything.
    """
    holding: list[Rule] = []
    for rule in sorted(rules, key=lambda rule: rule.when != Spec()):
        if spec.satisfies(rule.when):
            holding = [rule] if rule.clears else [*holding, rule]
    latest = holding[::-1]
    return Rule(
        autoload=next((rule.autoload for rule in latest if rule.autoload), ""),
        prerequisites=next((rule.prerequisites for rule in latest if rule.prerequisites), ""),
        template=next((rule.template for rule in latest if rule.template), None),
        load=tuple(name for rule in holding for name in rule.load),
        conflicts=tuple(name for rule in holding for name in rule.conflicts),
        environment=tuple(change for rule in holding for change in rule.environment),
        excluded_variables=tuple(name for rule in holding for name in rule.excluded_variables),
        # Suffixes stay as written, wherever `all` is.
        suffixes=tuple(each for rule in sorted(holding, key=rules.index) for each in rule.suffixes),
    )
