"""Checks, from the ELF files, that a package's code can run on other libraries."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from hpcpkg.base.elf import is_compiled
from hpcpkg.base.files import regular_files
from hpcpkg.base.symbols import FUNCTION, Definition, UnreadableSymbols, Use
from hpcpkg.build.toolchain import is_stub_dir
from hpcpkg.model.node import Node
from hpcpkg.model.pip import is_pip
from hpcpkg.model.receipt import Receipt
from hpcpkg.relink.libraries import Binaries, Library, LibrarySet, on_run_path
from hpcpkg.relink.lineage import Relinking
from hpcpkg.relink.static_links import StaticCode

Binding = tuple[Library, Definition]
UNUSED = "it uses no shared library of"


class Compatibility:
    """Compares what the files of a package use of its old dependencies with what the new have.

    ``host_libraries`` are the patterns of the sonames that the operating system provides.
    """

    def __init__(
        self, relinking: Relinking, binaries: Binaries, host_libraries: Sequence[str]
    ) -> None:
        self._relinking, self._binaries, self._host_libraries = relinking, binaries, host_libraries
        self._source = relinking.source
        self._swapped = {each.node.hash for each in relinking.swapped}
        self._used: set[str] = set()  # the hashes of those whose libraries a file uses
        self._embedded: set[str] = set()  # and of those whose code a file contains

    def faults(self, *, allow_unused: bool) -> Iterator[str]:
        """Each reason why the package would not run as it did, or would keep the old code.

        A link dependency that no file uses is one, unless ``allow_unused``: the files do not show
        whether its headers went into them.
        """
        if not self._swapped:
            return
        files = sorted(filter(is_compiled, regular_files(self._source.prefix)))
        files = [path for path in files if not is_stub_dir(path.parent)]
        static = [StaticCode(each) for each in self._relinking.swapped]
        places: dict[str, list[Path]] = {}
        for path in files:
            for fault in self._faults_of(path, static):
                places.setdefault(fault, []).append(path.relative_to(self._source.prefix))
        for fault, (first, *others) in places.items():
            yield f"{first}{f' (and {len(others)} more)' if others else ''} {fault}"
        # A pip package is built against its whole environment, and uses little of that.
        if files and not (allow_unused or is_pip(self._source.node)):
            for node in self._compiled_against():
                if node.hash not in self._used | self._embedded:
                    yield f"{UNUSED} {node.label}, and may have its headers compiled in"

    def _faults_of(self, path: Path, static: Iterable[StaticCode]) -> Iterable[str]:
        try:
            return dict.fromkeys([*self._lost(path), *self._static_links(path, static)])
        except UnreadableSymbols:
            if self._binaries.dynamic(path):
                raise
            return ()  # a sample of a damaged file, which nothing can load either

    @cached_property
    def _old(self) -> LibrarySet:
        receipts = self._relinking.old_receipts
        return LibrarySet(self._binaries, sorted(receipts, key=self._is_kept_external))

    @cached_property
    def _new(self) -> LibrarySet:
        # Externals may share a folder, and then each offers all that is in it.
        receipts = self._relinking.new_receipts.values()
        return LibrarySet(self._binaries, sorted(receipts, key=self._is_kept_external))

    def _is_kept_external(self, package: Receipt) -> bool:
        return (
            bool(package.node.external)
            and package.node.hash not in self._swapped
            and package.node in self._relinking.before
        )

    def _lost(self, path: Path) -> Iterator[str]:
        """What a file takes from a swapped package, and would no longer find."""
        dynamic, interface = self._binaries.dynamic(path), self._binaries.interface(path)
        lost: set[str] = set()
        for name in dynamic.needed if dynamic else ():
            if (old := self._old.find(name)) and self._is_swapped(old):
                self._used.add(old.package.node.hash)
                if not (new := self._new.find(name)):
                    lost.add(name)
                    if not any(fnmatchcase(name, each) for each in self._host_libraries):
                        yield f"needs {os.path.basename(name)}, {self._lacking(old)}"
                elif self._machine(new.path) != self._machine(path):
                    yield f"needs {name}, and {new.path} is not a library for its CPU"
        versions = set()
        for name, version in interface.needed_versions:
            old, new = self._old.find(name), self._new.find(name)
            if not (old and new and self._is_swapped(old)):
                continue
            if version not in self._binaries.interface(new.path).versions:
                versions.add(version)
                yield f"needs the symbol version {version} of {name}, {self._lacking(old)}"
        before, after = self._old.mapped_for(path), self._new.mapped_for(path)
        for use in interface.uses:
            if use.name in self._old_names and use.version not in versions:
                yield from self._lost_symbol(use, before, after, lost)
        yield from self._clashes(after)

    def _lost_symbol(
        self, use: Use, before: list[Library], after: list[Library], lost: set[str]
    ) -> Iterator[str]:
        if use.library and not self._old.find(use.library):
            return  # it is the host's
        old, new = self._binding(use, before), self._binding(use, after)
        # A plugin or a static library counts on libraries that its program brings.
        if not old and (old := self._binding(use, self._public(self._relinking.swapped))):
            new = new or self._binding(use, self._public(self._relinking.new_receipts.values()))
        if old and self._is_swapped(old[0]):
            self._used.add(old[0].package.node.hash)
            if old[0].path.name not in lost and (change := self._change(old, new)):
                yield f"uses {use}, {change}"

    def _change(self, old: Binding, new: Binding | None) -> str:
        """How a symbol differs in a way that breaks its users; empty if it does not."""
        if new is None:
            return self._lacking(old[0])
        (_, was), (library, now) = old, new
        where = f"in {library.package.node.label}"
        if was.kind and now.kind and was.kind != now.kind:
            return f"which was {was.kind}, and is {now.kind} {where}"
        if was.kind not in ("", FUNCTION) and was.size != now.size:
            return f"which had {was.size} bytes, and has {now.size} {where}"
        return ""

    def _clashes(self, mapped: list[Library]) -> Iterator[str]:
        """What a new external would lose, where the stack has a library named like one of its own.

        The loader maps one library of each name, and the stack's comes first.
        """
        for library in mapped:
            dynamic, node = self._binaries.dynamic(library.path), library.package.node
            if not (dynamic and node.external) or node in self._relinking.before:
                continue
            for name in dynamic.needed:
                own, ours = on_run_path(library.path, dynamic.run_path, name), self._new.find(name)
                if not (own and ours) or own.samefile(ours.path):
                    continue
                for use in self._binaries.interface(library.path).uses:
                    old = self._binding(use, [Library(own, library.package)])
                    if old and not self._binding(use, [ours]):
                        yield (
                            f"would give {node.label} the {name} of {ours.package.node.label} "
                            f"in place of its own, and that lacks {use}"
                        )

    def _static_links(self, path: Path, static: Iterable[StaticCode]) -> Iterator[str]:
        def is_imported(name: str) -> bool:
            # A profiler defines the functions of the library that it links.
            return bool(self._binding(Use(name), self._old.mapped_for(path)))

        for code in static:
            if evidence := code.found_in(path, is_imported):
                self._embedded.add(code.package.node.hash)
                yield f"links {code.package.node.label} statically: it has {evidence}"

    def _compiled_against(self) -> list[Node]:
        """The swapped packages that it links directly, or through a library of headers alone."""
        graph, receipts = self._source.graph, {r.node.hash: r for r in self._relinking.old_receipts}
        linked = graph.children(self._source.node, ["link"])
        for node in linked:
            receipt = receipts.get(node.hash)
            if node.external or not (receipt and receipt.offer.include_dirs):
                continue
            if not any(map(is_compiled, regular_files(receipt.prefix))):
                linked += (each for each in graph.children(node, ["link"]) if each not in linked)
        return [node for node in linked if node.hash in self._swapped]

    def _binding(self, use: Use, libraries: Iterable[Library]) -> Binding | None:
        """The first definition that the loader would take for ``use``."""
        for library in libraries:
            found = self._binaries.interface(library.path).exports.get(use.name, ())
            for definition in found:
                if not use.version or definition.version in (use.version, ""):
                    return library, definition
        return None

    @cached_property
    def _old_names(self) -> set[str]:
        """Every symbol of the swapped packages."""
        libraries = (each for each in self._old.by_name.values() if self._is_swapped(each))
        return {name for each in libraries for name in self._binaries.interface(each.path).exports}

    def _public(self, packages: Iterable[Receipt]) -> Iterator[Library]:
        return (Library(path, each) for each in packages for path in self._binaries.public(each))

    def _is_swapped(self, library: Library) -> bool:
        """Whether a library is a swapped package's, and no remaining external has the same file."""
        if library.package.node.hash not in self._swapped:
            return False
        new = self._new.find(library.path.name)
        return not (new and new.path == library.path and self._is_kept_external(new.package))

    def _machine(self, path: Path) -> str:
        dynamic = self._binaries.dynamic(path)
        return dynamic.machine if dynamic else ""

    def _lacking(self, old: Library) -> str:
        node = old.package.node
        new = self._relinking.successors[node.hash]
        return f"which {new.label} lacks" if new else f"of {node.label}, which is left out"
