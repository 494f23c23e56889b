"""Checks that the binaries in a finished prefix find their libraries. It needs no recipe."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from hpcpkg.base.elf import DynamicSection, read_dynamic
from hpcpkg.base.files import regular_files
from hpcpkg.base.locations import is_system_path
from hpcpkg.build.inspection.cuda import check_cuda
from hpcpkg.build.toolchain import compiler_nodes, is_stub_dir
from hpcpkg.model.graph import RUNTIME_TYPES
from hpcpkg.model.receipt import Receipt

_UNRESOLVED = "; the loader will not find it"


def inspect_prefix(
    receipt: Receipt,
    receipts: Mapping[str, Receipt],
    host_libraries: Sequence[str],
    stage: Path | None = None,
) -> list[str]:
    """The problems in the prefix of ``receipt``. ``receipts`` are its dependencies', by hash.

    A library in ``stage`` counts as missing, since the stage will be removed.
    """
    linkage = _Linkage(receipt, receipts, host_libraries)
    files_by_problem: dict[str, list[Path]] = {}
    for path in regular_files(receipt.prefix):
        if not is_stub_dir(path.parent) and (dynamic := read_dynamic(path)):
            for problem in linkage.problems(path, dynamic, stage):
                files_by_problem.setdefault(problem, []).append(path.relative_to(receipt.prefix))
    findings = [
        f"{_summarize_files(files)} {problem}" for problem, files in files_by_problem.items()
    ]
    findings += [
        f"{op.name} would put the stub folder {op.value} on the run path"
        for op in receipt.environment
        if op.name == "LD_LIBRARY_PATH" and is_stub_dir(op.value)
    ]
    return findings + check_cuda(receipt, receipts)


def fatal_findings(findings: list[str], receipt: Receipt) -> list[str]:
    """The findings that fail an install: all, or if it is not strict, the missing libraries."""
    return [each for each in findings if receipt.strict_inspection or each.endswith(_UNRESOLVED)]


def _summarize_files(files: list[Path]) -> str:
    more = f" (and {len(files) - 1} more)" if len(files) > 1 else ""
    return f"{min(files)}{more}"


class _Linkage:
    """Checks a package's binaries against the libraries that it is allowed to use."""

    def __init__(
        self, receipt: Receipt, receipts: Mapping[str, Receipt], host_libraries: Sequence[str]
    ) -> None:
        graph, node = receipt.graph, receipt.node
        usable = [*graph.closure([node], RUNTIME_TYPES), *compiler_nodes(graph, node).values()]
        self._usable = [receipt, *(receipts[n.hash] for n in usable if n.hash in receipts)]
        self._linked = {each.hash for each in graph.closure([node], RUNTIME_TYPES)}
        self._exempt = (*host_libraries, *receipt.optional_libraries)

    def problems(self, path: Path, dynamic: DynamicSection, stage: Path | None) -> Iterator[str]:
        folders = [
            re.sub(r"\$\{?ORIGIN\}?", lambda _: str(path.parent), f) for f in dynamic.run_path
        ]
        for folder in filter(is_stub_dir, folders):
            yield f"has the stub folder {folder} on its run path"
        for name in dynamic.needed:
            candidates = (Path(folder, name) for folder in (["/"] if "/" in name else folders))
            found = next(filter(os.path.exists, candidates), None)
            if not (found and self._in_graph(found)) and not self._comes_from_host(Path(name).name):
                is_permanent = found and not (stage and stage.resolve() in found.resolve().parents)
                is_missing = not is_permanent and not self._loader_finds(name, path)
                yield self._describe(name, found) + (_UNRESOLVED if is_missing else "")

    def _loader_finds(self, name: str, binary: Path) -> bool:
        """Whether the loader may find a library that is not on the run path of ``binary``."""
        # A library or plugin also uses its program's run path, and the libraries already loaded.
        is_nearby = ".so" in binary.suffixes and name in self._names_in_graph
        return is_nearby or name in self._names_on_host

    @cached_property
    def _prefixes(self) -> list[Path]:
        return [each.prefix.resolve() for each in self._usable if not is_system_path(each.prefix)]

    @cached_property
    def _names_in_graph(self) -> set[str]:
        own = (path.name for path in self._usable[0].prefix.rglob("*.so*"))
        folders = (Path(folder) for each in self._usable for folder in each.offer.library_dirs)
        return {*own, *(path.name for folder in folders for path in folder.glob("*.so*"))}

    @cached_property
    def _names_on_host(self) -> set[str]:
        """The libraries in the loader's cache and default folders, and those that `load` adds."""
        ops = (op for provider in self._usable for op in provider.environment)
        folders = [op.value for op in ops if op.name == "LD_LIBRARY_PATH"]
        folders += ["/lib", "/lib64", "/usr/lib", "/usr/lib64"]
        names = {path.name for folder in folders for path in Path(folder).glob("*.so*")}
        with suppress(OSError):
            cached = Path("/etc/ld.so.cache").read_bytes().split(b"\0")
            names.update(os.path.basename(os.fsdecode(each)) for each in cached)
        return names

    def _in_graph(self, library: Path) -> bool:
        folder = library.parent.resolve()
        return any(map(folder.is_relative_to, self._prefixes))

    def _comes_from_host(self, name: str) -> bool:
        if any(fnmatchcase(name, pattern) for pattern in self._exempt):
            return True
        stems, needs = self._external_libraries
        # libevent owns libevent_core-2.1.so.7, and libz does not own libzstd.so.1.
        return name in needs or any(re.match(rf"{re.escape(s)}[\d._-]", name) for s in stems)

    @cached_property
    def _external_libraries(self) -> tuple[set[str], set[str]]:
        """The names of the externals' own libraries, and the sonames that those need."""
        stems: set[str] = set()
        needs: set[str] = set()
        for provider in self._usable:
            for library in provider.offer.libraries if provider.node.external else ():
                stems.add(Path(library).name.partition(".so")[0].removesuffix(".a"))
                # The libraries that a compiler itself needs are not available to its programs.
                dynamic = provider.node.hash in self._linked and read_dynamic(Path(library))
                needs.update(dynamic.needed if dynamic else ())
        return stems, needs

    def _describe(self, name: str, found: Path | None) -> str:
        if found:
            return f"needs {name}, and finds it outside the graph, in {found.parent}"
        for provider in self._usable:
            folders = (f for f in provider.offer.library_dirs if not is_system_path(f))
            if any(os.path.exists(os.path.join(folder, name)) for folder in folders):
                return f"needs {name} of {provider.node.name}, which is not on its run path"
        return f"needs {name}, which no package in the graph provides"
