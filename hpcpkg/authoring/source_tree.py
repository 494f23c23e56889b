"""Inspects an unpacked source tree for its build system, languages, licence and description."""

from __future__ import annotations

import re
from email.message import Message
from email.parser import HeaderParser
from functools import cached_property
from itertools import chain
from pathlib import Path

from hpcpkg.base.files import regular_files
from hpcpkg.model.licenses import spdx_expression
from hpcpkg.model.spec import LANGUAGES

# The files that identify each build system. Where a tree has several, the first is taken.
MARKERS = {
    "cmake": ("CMakeLists.txt",),
    "meson": ("meson.build",),
    "autotools": ("configure", "configure.ac", "configure.in"),
    "python": ("pyproject.toml", "setup.py"),
    "makefile": ("GNUmakefile", "Makefile", "makefile"),
    "generic": (),
}
_BUILD_FILES = {
    "cmake": r"CMakeLists\.txt",
    "meson": r"meson\.build",
    "autotools": r"configure\.(ac|in)",
    "makefile": r"(GNUm|M|m)akefile.*|.*\.mk",
}
_SUFFIXES = {
    "c": r"\.(c|pyx)",
    "cxx": r"\.(C|cc|cpp|cxx|cu)",
    "fortran": r"\.[fF](77|90|95|03|08)?",
}
# A pattern for each licence's text, and its length. A longer file has other terms too.
_LICENSES = {
    "Apache-2.0": (r"^Apache License,? Version 2\.0", 10_500),
    "MIT": (r"Permission is hereby granted, free of charge.*The above copyright notice", 1_300),
    "BSD-3-Clause": (r"^(?!.*advertising).*Redistribution and use in.*Neither the name", 1_700),
    "BSL-1.0": (r"^Boost Software License - Version 1\.0", 1_400),
}


class SourceTree:
    """An unpacked source tree, with the build system that was chosen for it."""

    def __init__(self, top: Path, system: str = "") -> None:
        self.top = top
        self.system, self.folder = self._find_build_system([system] if system else list(MARKERS))

    def _find_build_system(self, systems: list[str]) -> tuple[str, Path]:
        if "python" in systems and self.metadata.get("Name"):
            return "python", self.top
        # Where a release was prepared with Autotools, its CMake files are often meant for Windows.
        is_prepared = all((self.top / name).is_file() for name in ("configure", "Makefile.in"))
        if "autotools" in systems and is_prepared:
            return "autotools", self.top
        below = [self.top / name for name in ("src", "source", "cmake", "build/cmake", "unix")]
        for folder in (self.top, *below):
            for system in systems:
                allows_subfolder = system in ("cmake", "autotools", "makefile")
                has_marker = any((folder / name).is_file() for name in MARKERS[system])
                if has_marker and (folder == self.top or allows_subfolder):
                    return system, folder
        return systems[-1], self.top

    @property
    def other_systems(self) -> list[str]:
        """The build systems that the tree has besides the chosen one."""
        present = (s for s, names in MARKERS.items() if any((self.top / n).exists() for n in names))
        return [system for system in present if system != self.system]

    @cached_property
    def files(self) -> list[Path]:
        """Every file, the shallowest first."""
        return sorted(regular_files(self.top), key=lambda path: (len(path.parts), path))

    @cached_property
    def build_text(self) -> str:
        """The build files of ``folder``, without comments. Those deeper down may never be read."""
        pattern = _BUILD_FILES.get(self.system, "")
        own = (p for p in self.files if p.parent == self.folder and re.fullmatch(pattern, p.name))
        return re.sub(r"(?m)^\s*(#|dnl\b).*", "", "\n".join(map(_read, own)))

    @cached_property
    def metadata(self) -> Message:
        """The metadata of a Python distribution; empty for any other tree."""
        files = chain(self.top.glob("PKG-INFO"), self.top.glob("*.dist-info/METADATA"))
        return HeaderParser().parsestr("".join(map(_read, list(files)[:1])))

    @cached_property
    def name_and_version(self) -> tuple[str, str]:
        """The name and the version that the build files declare; either may be empty."""
        if self.metadata.get("Name"):
            return self.metadata["Name"], self.metadata.get("Version", "")
        declaration = r"(?is)\b(?:project|AC_INIT)\s*\(\W*([\w+.-]+)([^)]*)"
        found = re.search(declaration, self.build_text)
        version = found and re.search(r"(?i)(?:^\]?,|\bversion)\W+(\d+(\.\d+)*)", found[2])
        return found[1] if found else "", version[1] if version else ""

    @property
    def languages(self) -> list[str]:
        """The compilers that a build needs."""
        if self.system == "generic" or any(self.top.glob("*.dist-info")):
            return []
        suffixes = {path.suffix for path in self.files}
        found = {n for n, form in _SUFFIXES.items() if any(re.fullmatch(form, s) for s in suffixes)}
        declared = self._declared_languages()
        if declared:
            # Fortran files are often bindings that a build leaves out, and few hosts compile them.
            found = declared | (found - {"fortran"})
        return [language for language in LANGUAGES if language in found]

    def _declared_languages(self) -> set[str]:
        if self.system == "autotools":
            macros = {"c": "CC", "cxx": "CXX", "fortran": "F(C|77)"}
            return {n for n, m in macros.items() if re.search(rf"AC_PROG_{m}\b", self.build_text)}
        calls = r"(?is)\b(?:project\s*\(\s*\S+|enable_language\s*\()([^)]*)"
        arguments = re.sub(r'"[^"]*\s[^"]*"', "", " ".join(re.findall(calls, self.build_text)))
        words = set(re.findall(r"\w+", arguments.lower().replace("cpp", "cxx")))
        named = words.intersection(LANGUAGES)
        return {"c", "cxx"} if self.system == "cmake" and not (named or "none" in words) else named

    @property
    def description(self) -> str:
        """One line about the package, from its metadata or its README."""
        stated = re.search(r'\bDESCRIPTION\s+"([^"$]+)"', self.build_text)
        readme = "".join(map(_read, sorted(filter(Path.is_file, self.top.glob("README*")))[:1]))
        paragraphs = (" ".join(text.split()) for text in re.split(r"\n\s*\n", readme)[:4])
        prose = (text for text in paragraphs if re.match(r"[^\W\d][^=<>|]*\.", text))
        text = self.metadata.get("Summary") or (stated[1] if stated else next(prose, ""))
        return re.split(r"(?<=\.)\s", " ".join(text.split()))[0]

    @property
    def license(self) -> str:
        """The licence that the tree declares, or that of its only licence file if it is known."""
        meson = re.search(r"\blicense\s*:\s*'([^']+)'", self.build_text)
        stated = self.metadata.get("License-Expression") or self.metadata.get("License", "")
        if expression := spdx_expression(meson[1] if meson else stated):
            return expression
        files = (path for path in self.top.iterdir() if re.match("LICEN[CS]E|COPYING", path.name))
        texts = [" ".join(_read(path).split()) for path in files if path.is_file()]
        for name, (form, longest) in _LICENSES.items():
            if len(texts) == 1 and len(texts[0]) <= longest and re.search(form, texts[0]):
                return name
        return ""

    @property
    def modules(self) -> list[str]:
        """The top-level modules of a Python project."""
        folder = self.top / "src" if (self.top / "src").is_dir() else self.top
        names = [path.parent.name for path in folder.glob("*/__init__.py")]
        names = [name for name in names if not re.match(r"(test|doc|example|bench|tool)", name)]
        scripts = [p.stem for p in folder.glob("*.py") if not re.match(r"setup|.*test", p.stem)]
        return sorted(filter(str.isidentifier, names or scripts))


def _read(path: Path) -> str:
    with open(path, encoding="utf-8", errors="replace") as file:
        return file.read(1 << 20)
