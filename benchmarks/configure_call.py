"""What a recipe in Spack's format gives configure or cmake. Both tools run this, so it imports
nothing of either."""

import os
import re
from pathlib import Path

_WRAPPERS = {"CC": "$CC", "CXX": "$CXX", "FC": "$FC", "F77": "$FC"}
_CACHE_ENTRY = re.compile(r'^\s*set\((\S+) "?(.*?)"? CACHE (\w+) ', re.MULTILINE)


def configure_words(package, builder):
    """The arguments, then each entry of CMake's initial cache as ``cache:NAME:TYPE=VALUE``.

    The stage is written ``STAGE`` and a compiler's wrapper ``$CC`` or the like, since each tool
    has its own.
    """
    spec = package.spec
    if spec.satisfies("build_system=cmake"):
        words = [*builder.std_cmake_args, *builder.cmake_args()]
    else:
        flags = getattr(package, "configure_flag_args", ())
        words = [*flags, f"--prefix={spec.prefix}", *builder.configure_args()]
    if "initconfig" in builder.phases:
        builder.initconfig(package, spec, spec.prefix)
        words += cache_words(Path(builder.cache_path).read_text())
    source, stage = package.stage.source_path, package.stage.path
    texts = (without_wrappers(str(word), os.environ) for word in words)
    return [text.replace(source, "STAGE/source").replace(stage, "STAGE") for text in texts]


def cache_words(text):
    """The entries of an initial cache, in order."""
    return [f"cache:{name}:{kind}={value}" for name, value, kind in _CACHE_ENTRY.findall(text)]


def without_wrappers(text, environment):
    """``text`` with ``$CC`` and the like in the place of the compilers' wrappers."""
    paths = {environment[name]: word for name, word in _WRAPPERS.items() if environment.get(name)}
    for path in sorted(paths, key=len, reverse=True):
        text = text.replace(path, paths[path])
    return text
