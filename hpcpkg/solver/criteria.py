"""The optimization criteria that rank valid graphs, the most important first.

To add one, list it here and give it a cost: with ``Facts.penalize`` in ``encode/``, or with a
``cost/3`` rule in ``rules/criteria.lp``. Its text completes "that would ..." in ``hpcpkg why``.
"""

TIE_BREAKER = "be no better"

# These cost nothing, except in `hpcpkg upgrade`.
UPGRADE_CRITERIA = {
    "losses": "lose a feature, a provider or the site's library, or take a package down",
    "upgraded_first": "leave a named package behind",
    "downgrades": "take a dependency down",
    "upgraded_others": "leave a dependency behind",
    "changed_versions": "move more packages",
    "changed_choices": "change more variants, compilers or targets",
}

CRITERIA = {
    **UPGRADE_CRITERIA,
    "pinned": "change a pinned node",
    "deprecated": "need a deprecated version",
    "compiler_builds": "need a compiler to be built",
    "named_compiler": "mix compilers",
    "site_wishes": "go against a preference in packages.yaml",
    "site_providers": "need a provider that packages.yaml ranks lower",
    "root_version": "need a less preferred version of the root",
    "root_variants": "move a variant of the root off its default",
    "providers": "need a less preferred provider",
    "other_variants": "move a variant off its default",
    "alternatives": "need a later alternative of a requirement",
    "one_compiler": "mix compilers",
    "site_stack": "use a lower-ranked library than the site's, or than one that you installed",
    "compiler": "need a less preferred compiler",
    "other_version": "need less preferred versions of other packages",
    "target": "lower the CPU target",
    "builds": "take more builds",
    "duplicates": "need a tool twice",
    "external_compiler": "use an external that was built with another compiler",
    "reused_root_version": TIE_BREAKER,
    "reused_root_variants": TIE_BREAKER,
    "reused_providers": TIE_BREAKER,
    "reused_other_variants": TIE_BREAKER,
    "reused_other_version": TIE_BREAKER,
    "reused_target": TIE_BREAKER,
    "order": TIE_BREAKER,
}

# As clingo counts them, the highest first. Priority 0 is left for the number of leaves.
PRIORITIES = {criterion: number for number, criterion in enumerate(reversed(CRITERIA), 1)}
