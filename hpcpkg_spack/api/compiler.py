"""``self.compiler``, and the flags for a CPU."""

from __future__ import annotations

import re
from typing import Any

from hpcpkg_spack.api.errors import CompilerError
from hpcpkg_spack.api.spec import ConcreteSpec, compiler_spec

_LANGUAGE_OF = {"cc": "c", "cxx": "cxx", "fc": "fortran", "f77": "fortran"}


def find_compilers(paths: object = None) -> list[Any]:
    """Return none: recipes use this to record an external's compiler, which hpcpkg does not do."""
    return []


class Compiler:
    """A package's compilers as one object, which forwards to each compiler's recipe."""

    def __init__(self, spec: ConcreteSpec) -> None:
        self._spec = spec

    def __getattr__(self, name: str) -> Any:
        if name in _LANGUAGE_OF:
            language = _LANGUAGE_OF[name]
            if not self._spec.has_virtual_dependency(language):
                return None
            return getattr(self._spec[language].package, "cc" if language == "c" else language)
        if match := re.fullmatch(r"(cc|cxx|fc|f77)_(pic_flag|rpath_arg)", name):
            return getattr(self._package_for(_LANGUAGE_OF[match[1]]), match[2])
        if match := re.fullmatch(r"(c|cxx)(\d\d)_flag", name):
            return self._package_for(match[1]).standard_flag(language=match[1], standard=match[2])
        if name == "name" and self._spec.compiler:
            return self._spec.compiler.name
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._package_for("cxx" if name == "stdcxx_libs" else "c"), name)

    @property
    def extra_rpaths(self) -> list[str]:
        """The run paths that the site adds for this compiler."""
        return list(self._package_for("c").spec.extra_attributes.get("extra_rpaths", ()))

    def implicit_rpaths(self) -> list[str]:
        """Return none: hpcpkg's compiler wrapper adds the folder of the compiler's runtime."""
        return []

    def _package_for(self, language: str) -> Any:
        spec = self._spec
        found = spec[language] if spec.has_virtual_dependency(language) else compiler_spec(spec)
        if found is None:
            raise CompilerError(f"the recipe of {spec.name} uses a compiler, and depends on none")
        return found.package


def microarchitecture_flags(spec: ConcreteSpec, language: str) -> str:
    """The flags with which the compiler of ``language`` builds for the target of ``spec``."""
    if not spec.has_virtual_dependency(language):
        return ""
    return microarchitecture_flags_from_target(spec.target, spec[language])


def microarchitecture_flags_from_target(target: Any, compiler: ConcreteSpec) -> str:
    """The flags with which ``compiler`` builds for ``target``; empty if it cannot."""
    package: Any = compiler.package
    name = package.archspec_name()
    try:
        return str(target.optimization_flags(name, compiler.version.dotted_numeric_string))
    except ValueError:
        return ""
