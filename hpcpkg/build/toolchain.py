"""Wraps each compiler, so that every build system gets the same flags, search paths and RPATHs."""

from __future__ import annotations

import fnmatch
import os
import re
import shlex
import warnings
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cache
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import archspec.cpu

from hpcpkg.base.errors import Command, HpcpkgError
from hpcpkg.base.locations import SYSTEM_PREFIXES, is_system_path, shipped
from hpcpkg.base.programs import run_briefly
from hpcpkg.build.job import BuildJob
from hpcpkg.model.compilers import archspec_name, archspec_version
from hpcpkg.model.graph import Graph
from hpcpkg.model.host import target_lineage
from hpcpkg.model.node import Node
from hpcpkg.model.receipt import Receipt
from hpcpkg.model.spec import LANGUAGES
from hpcpkg.model.version import Version
from hpcpkg.recipe.context import RecipeError
from hpcpkg.recipe.wrappers import WrappedCompiler, Wrappers

FLAG_NAMES = {"c": "cflags", "cxx": "cxxflags", "fortran": "fflags"}
# Added to a header's path without changing its meaning. It lets a push to a binary cache
# distinguish a header's name in an assertion from the path of a file that is opened.
HEADER_MARK = "/././"
_HAS_MACRO_PREFIX_MAP_SINCE = {"gcc": "8", "llvm": "10", "intel-oneapi-compilers": "2021"}
_GENERIC_NAMES = {"c": ("cc",), "cxx": ("c++",), "fortran": ("f77", "f95")}
_GNU_NAMES = {"c": "gcc", "cxx": "g++", "fortran": "gfortran"}


class Wrapper(NamedTuple):
    """A script that is called in place of a compiler."""

    path: Path
    compiler: str
    package: Receipt  # that provides the compiler


def is_stub_dir(folder: str | Path) -> bool:
    """Whether ``folder`` holds stub libraries, which are for linking and must never be loaded."""
    return Path(folder).name == "stubs"


def compiler_nodes(graph: Graph, node: Node) -> dict[str, Node]:
    """The compiler of each language that ``node`` is written in."""
    return {
        language: graph.nodes[edge.hash]
        for language in LANGUAGES
        for edge in node.dependencies
        if language in edge.virtuals
    }


def wrappers_of(job: BuildJob) -> dict[str, Wrapper]:
    """The wrapper of each language, whether or not it has been written."""
    wrappers, folder = {}, job.stage / "wrappers"
    for language, receipt in _compilers(job).items():
        compiler = receipt.offer.commands.get(language)
        if not compiler:
            cause = f"{receipt.node.label} has no {language} compiler"
            raise RecipeError(cause, command=Command("compiler", "list"))
        # Libtool and others identify a compiler by its name, so the wrapper keeps it.
        wrappers[language] = Wrapper(folder / Path(compiler).name, compiler, receipt)
    return wrappers


def wrapper_paths(job: BuildJob) -> dict[str, list[Path]]:
    """The path of each language's wrapper, and then those of its copies under other names."""
    paths, declared, names_in = {}, compiler_nodes(job.graph, job.node), cache(_names_in)
    for language, (path, compiler, receipt) in wrappers_of(job).items():
        others = _other_names(receipt.node, language, Path(compiler), names_in)
        others |= set(_GENERIC_NAMES[language] if language in (*declared, "cxx") else ())
        paths[language] = [path, *map(path.with_name, sorted(others - {path.name}))]
    return paths


def _compilers(job: BuildJob) -> dict[str, Receipt]:
    """The compiler of each language, including undeclared ones that a declared compiler has."""
    nodes = compiler_nodes(job.graph, job.node)
    declared = {language: job.receipts[node.hash] for language, node in nodes.items()}
    others = {
        language: receipt
        for receipt in reversed(declared.values())
        for language in LANGUAGES
        if receipt.offer.commands.get(language)
    }
    return {**others, **declared}


def _other_names(
    compiler: Node, language: str, command: Path, names_in: Callable[[Path], list[str]]
) -> set[str]:
    """The other names, such as ``gcc`` or ``gcc-12``, that should lead to ``command``."""
    usual = _GNU_NAMES[language]
    if compiler.name == "gcc":
        siblings = [name for name in names_in(command.parent) if usual in name]
    elif compiler.name == "llvm" and language != "fortran":
        own = "clang++" if language == "cxx" else "clang"
        siblings = [own, *fnmatch.filter(names_in(command.parent), f"{own}-[0-9]*")]
    else:
        return set()  # with a vendor's compiler, a Makefile that names gcc really wants gcc
    return {usual, *(name for name in siblings if _leads_to(f"{command.parent}/{name}", command))}


def _names_in(folder: Path) -> list[str]:
    with suppress(OSError):
        return os.listdir(folder)
    return []


def _leads_to(path: str, command: Path) -> bool:
    with suppress(OSError):
        # The first test is the cheaper, and a hard link passes only that one.
        return os.path.samefile(path, command) and os.path.realpath(path) == os.path.realpath(
            command
        )
    return False


def write_wrappers(job: BuildJob, linked: list[Receipt], launcher: str) -> None:
    """Write the wrappers, which search the packages ``linked`` and compile through ``launcher``."""
    if not (wrappers := wrappers_of(job)):
        return
    template = (shipped("share") / "shell" / "compiler-wrapper.sh").read_text(encoding="utf-8")
    (folder := job.stage / "wrappers").mkdir(parents=True, exist_ok=True)
    hiding = _hiding_externals(linked)
    late_libraries = [*_system_folders(), *(f for each in hiding for f in each.offer.library_dirs)]
    includes = _non_system(folder for each in hiding for folder in each.offer.include_dirs)
    # The script keeps these in a list that it splits at spaces.
    late_includes = [folder for folder in includes if shlex.quote(folder) == folder]
    common = {
        "folder": shlex.quote(str(folder)),
        "temporary": shlex.quote(str(job.stage / "tmp")),
        "launcher": f"{shlex.quote(launcher)} " if launcher else "",
        "system_folders": shlex.join(late_libraries),
        "system_includes": shlex.join(["/usr/include", "/usr/local/include", *late_includes]),
        "include_words": "-I/* | /*" if late_includes else "-I/usr/* | /usr/*include*",
    }
    for language, paths in wrapper_paths(job).items():
        arguments = _wrapper_fields(job, language, wrappers[language].package, linked)
        fields = {name: shlex.join(words) for name, words in arguments.items()}
        fields["compiler"] = shlex.quote(wrappers[language].compiler)
        fields["hook"] = shlex.quote(str(_hook_path(job, language)))
        script = _render_script(template, {**common, **fields})
        for path in paths:
            path.write_text(script, encoding="utf-8")
            path.chmod(0o755)


def describe_wrappers(job: BuildJob, linked: list[Receipt]) -> Wrappers:
    """What the wrappers of the languages that the package declares add to a command."""
    wrappers, declared = wrappers_of(job), compiler_nodes(job.graph, job.node)
    includes, libraries = _search_folders(linked)
    runtimes = [_runtime_folders(wrappers[language].package) for language in declared]
    return Wrappers(
        folder=job.stage / "wrappers",
        compilers={
            language: WrappedCompiler(
                wrappers[language].path,
                wrappers[language].compiler,
                target_flags(job.node.platform.target, node),
                _hook_path(job, language),
            )
            for language, node in declared.items()
        },
        include_dirs=includes,
        library_dirs=libraries,
        run_path=_run_path(job, libraries + list(chain(*runtimes))),
        runtime_dirs=_non_system(chain(*runtimes)),
        unwrapped={
            str(path): wrappers[language].compiler
            for language, paths in wrapper_paths(job).items()
            for path in paths
        },
    )


def _hook_path(job: BuildJob, language: str) -> Path:
    return job.stage / "wrappers" / "hooks" / f"{language}.sh"


def _search_folders(linked: list[Receipt]) -> tuple[list[str], list[str]]:
    """The folders of headers, and those of libraries."""
    return (
        _non_system(folder for receipt in linked for folder in receipt.offer.include_dirs),
        _non_system(folder for receipt in linked for folder in receipt.offer.library_dirs),
    )


def _run_path(job: BuildJob, folders: list[str]) -> list[str]:
    own = [str(job.prefix / "lib"), str(job.prefix / "lib64")]
    return [folder for folder in _non_system([*own, *folders]) if not is_stub_dir(folder)]


def _render_script(template: str, fields: Mapping[str, str]) -> str:
    return re.sub(r"@([a-z_]+)", lambda field: fields.get(field[1], field[0]), template)


def _hiding_externals(linked: list[Receipt]) -> list[Receipt]:
    """The externals whose folders hold a copy of a library that hpcpkg built for this graph."""

    def libraries(receipt: Receipt) -> set[str]:
        folders = _non_system(receipt.offer.library_dirs)
        names = (name for folder in folders for name in _names_in(Path(folder)))
        return {name for name in names if re.match(r"lib.+\.(a|so(\.\d+)*)$", name)}

    theirs = [(each, names) for each in linked if each.node.external if (names := libraries(each))]
    ours = {
        name for each in linked if theirs and not each.node.external for name in libraries(each)
    }
    return [each for each, names in theirs if not names.isdisjoint(ours)]


def _system_folders() -> list[str]:
    found = []
    for top in (prefix.rstrip("/") for prefix in SYSTEM_PREFIXES):
        multiarch = (name for name in _names_in(Path(f"{top}/lib")) if "-linux-" in name)
        found += [f"{top}/lib", f"{top}/lib64", *(f"{top}/lib/{name}" for name in multiarch)]
    return list(dict.fromkeys(map(os.path.realpath, filter(os.path.isdir, found))))


def _runtime_folders(compiler: Receipt) -> list[str]:
    site = compiler.node.external.attributes if compiler.node.external else {}
    return [*site.get("extra_rpaths", ()), *compiler.offer.library_dirs]


def _fortran_runtime(job: BuildJob, linker: Receipt) -> list[str]:
    """The flags by which another compiler links the run-time library of the Fortran compiler."""
    node = compiler_nodes(job.graph, job.node).get("fortran")
    if node is None or node.hash == linker.node.hash:
        return []
    fortran = job.receipts[node.hash]
    query = [fortran.offer.commands.get("fortran", ""), "-print-file-name=libgfortran.so"]
    library = Path(run_briefly(query, {}).stdout.strip())
    own = [str(library.resolve().parent)] if library.is_absolute() else []
    folders = _non_system([*own, *_runtime_folders(fortran)])
    return [flag for folder in folders for flag in (f"-L{folder}", f"-Wl,-rpath,{folder}")]


def _wrapper_fields(
    job: BuildJob, language: str, compiler: Receipt, linked: list[Receipt]
) -> dict[str, list[str]]:
    site = compiler.node.external.attributes if compiler.node.external else {}

    def flags(name: str) -> list[str]:
        return [*shlex.split(site.get("flags", {}).get(name, "")), *job.node.flags.get(name, ())]

    includes, libraries = _search_folders(linked)
    run_path = _run_path(job, [*libraries, *_runtime_folders(compiler)])
    target = target_flags(job.node.platform.target, compiler.node)
    return {
        "target": target,
        "flags": [
            *target,
            *(_header_marks(job, compiler.node) if language != "fortran" else ()),
            *flags("cppflags"),
            *flags(FLAG_NAMES[language]),
        ],
        "includes": [f"-I{folder}" for folder in includes],
        # An RPATH, unlike a RUNPATH, wins over LD_LIBRARY_PATH and reaches indirect libraries.
        "link_flags": ["-Wl,--disable-new-dtags", *flags("ldflags")],
        "run_paths": [f"-Wl,-rpath,{folder}" for folder in run_path],
        "fortran_runtime": _fortran_runtime(job, compiler),
        "prefix": [str(job.prefix)],
        "keep_werror": [job.settings.keep_werror],
        "library_folders": [f"-L{folder}" for folder in libraries],
        "libraries": flags("ldlibs"),
    }


def _header_marks(job: BuildJob, compiler: Node) -> list[str]:
    """The flags that put ``HEADER_MARK`` in the ``__FILE__`` of each dependency's header."""
    first = _HAS_MACRO_PREFIX_MAP_SINCE.get(compiler.name)
    if first is None or compiler.version < Version(first):
        return []
    below = job.graph.closure(job.graph.children(job.node), ["link"])
    folders = (r.prefix / "include" for r in job.receipts_of(below) if not r.node.external)
    plain = (folder for folder in folders if folder.is_dir() and "=" not in str(folder))
    return [f"-fmacro-prefix-map={folder}/={folder}{HEADER_MARK}" for folder in plain]


def _non_system(folders: Iterable[str]) -> list[str]:
    """``folders`` without repeats, and without those that the compiler searches anyway."""
    return [folder for folder in dict.fromkeys(folders) if not is_system_path(folder)]


def target_flags(target: str, compiler: Node) -> list[str]:
    """The flags that make ``compiler`` produce code for ``target``."""
    name, version = archspec_name(compiler.name), archspec_version(compiler.name, compiler.version)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            flags = archspec.cpu.TARGETS[target].optimization_flags(name, version.text)
        except (KeyError, ValueError) as error:
            raise RecipeError(f"{compiler.label} cannot build for {target}: {error}") from None
    return shlex.split(flags)


def check_can_compile(node: Node) -> None:
    """Fail unless this machine's compilers produce code for the platform of ``node``."""
    here, family = os.uname(), target_lineage(node.platform.target)[-1]
    libc = (os.confstr("CS_GNU_LIBC_VERSION") or "").partition(" ")[2] if node.platform.libc else ""
    if family != here.machine:
        problem = f"is for {family}, and {here.nodename} is {here.machine}"
    elif libc and Version(libc) > Version(node.platform.libc):
        problem = f"is for glibc {node.platform.libc}, and {here.nodename} has {libc}"
    else:
        return
    raise HpcpkgError(
        f"{node.label} {problem}: hpcpkg does not cross-compile",
        hint="build on a node of that platform, or solve again for this machine",
    )
