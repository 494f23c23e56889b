"""Tells two CMake recipes of one package apart, and reads the reasons that a recipe gives.

Each side is a dictionary. A key is an option of CMake, ``+variant`` or ``^dependency``.
"""

import re
from collections import defaultdict
from fnmatch import fnmatchcase
from functools import reduce
from operator import and_

from hpcpkg.model.spec import value_words

_DEFINITION = re.compile(r"(-D|cache:)(\w+)(?::\w+)?=(.*)", re.DOTALL)
# The variables of the environment that CMake documents as the first value of an option.
_FROM_ENVIRONMENT = {
    "CC": "CMAKE_C_COMPILER",
    "CXX": "CMAKE_CXX_COMPILER",
    "CUDACXX": "CMAKE_CUDA_COMPILER",
    "CUDAHOSTCXX": "CMAKE_CUDA_HOST_COMPILER",
    "CUDAARCHS": "CMAKE_CUDA_ARCHITECTURES",
}
_REASON = re.compile(r"^# - (.+?): \S", re.MULTILINE)


def options(words, environment=()):
    """What CMake's cache starts with: ``-D`` wins, then the first entry of the initial cache."""
    given = {_FROM_ENVIRONMENT[n]: environment[n] for n in _FROM_ENVIRONMENT if n in environment}
    definitions = [match.groups() for match in map(_DEFINITION.fullmatch, words) if match]
    given.update((name, value) for kind, name, value in reversed(definitions) if kind != "-D")
    given.update((name, value) for kind, name, value in definitions if kind == "-D")
    given["CMAKE_GENERATOR"] = words[words.index("-G") + 1]
    given.pop("CMAKE_PREFIX_PATH", None)  # it repeats the dependencies, which are compared

    def expanded(value):
        return re.sub(r"\$\{(\w+)\}", lambda match: given.get(match[1], ""), value)

    return {name: expanded(value) for name, value in given.items()}


def variants(info, spec):
    """The default of each variant, which for some depends on ``spec``."""
    declared = sorted(info.variants, key=lambda each: spec.holds(each.when))
    return {f"+{each.name}": ",".join(value_words(each.default)) for each in declared}


def dependencies(info, spec):
    """The types, versions and variants that the recipe asks of each dependency of ``spec``."""
    by_name = defaultdict(list)
    for each in info.dependencies:
        if spec.holds(each.when):
            by_name[each.spec.name].append(each)
    return {f"^{name}": _demands(declared) for name, declared in by_name.items()}


def _demands(declared):
    """Without what goes unsaid in hpcpkg: its solver hands cuda_arch down, and it has no ROCm."""
    types = sorted({kind for each in declared for kind in each.types})
    versions = reduce(and_, (each.spec.versions for each in declared))
    asked = {str(v) for each in declared for v in each.spec.variants if v.name != "cuda_arch"}
    asked.discard("~rocm")
    # 3.21.0 and 3.21 are the same lower bound.
    bounds = re.sub(r"(\.0)+:", ":", f"@{versions}")
    return " ".join([",".join(types), *([] if versions.is_any else [bounds]), *sorted(asked)])


def differences(theirs, ours):
    """Both values of each key on which the sides differ; None where a side lacks it."""
    pairs = {key: (theirs.get(key), ours.get(key)) for key in sorted({*theirs, *ours})}
    return {key: pair for key, pair in pairs.items() if pair[0] != pair[1]}


def explained(comment):
    """The keys, or patterns of keys, in the lines ``# - KEY KEY: reason`` of ``comment``."""
    items = re.sub(r"\n#   ", " ", comment)
    return [key for keys in _REASON.findall(items) for key in keys.split()]


def unexplained(keys, patterns):
    return [key for key in keys if not any(fnmatchcase(key, each) for each in patterns)]


def outdated(keys, patterns):
    return [each for each in patterns if not any(fnmatchcase(key, each) for key in keys)]
