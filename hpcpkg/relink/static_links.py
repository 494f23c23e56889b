"""Recognises the code of a package's static libraries inside other files."""

from __future__ import annotations

import mmap
from collections.abc import Callable
from pathlib import Path

from hpcpkg.base.symbols import read_functions, read_object_code
from hpcpkg.model.receipt import Receipt
from hpcpkg.relink.libraries import library_files


class StaticCode:
    """The functions in the static libraries of ``package``."""

    def __init__(self, package: Receipt) -> None:
        self.package = package
        archives = [path for path in library_files(package) if path.suffix == ".a"]
        members = [(path, code) for path in archives for code in read_object_code(path)]
        self._functions = {each: path for path, code in members for each in code.functions.items()}
        self._samples = [(path, code) for path, code in members if code.sample]

    def found_in(self, path: Path, is_imported: Callable[[str], bool]) -> str:
        """What shows that the file ``path`` has this code; empty if nothing does.

        A function counts by its name and size or, in a stripped file, by its bytes. One that
        ``is_imported`` does not count.
        """
        if not self._functions:
            return ""
        if functions := read_functions(path):
            for name, size in sorted(functions.intersection(self._functions)):
                if name != "main" and not is_imported(name):
                    return f"{name} of {self._functions[name, size].name}"
            return ""
        with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            for archive, code in self._samples:
                name = max(code.functions, key=code.functions.__getitem__)
                if data.find(code.sample) >= 0 and not is_imported(name):
                    return f"{name} of {archive.name}"
        return ""
