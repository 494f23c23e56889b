"""Wraps each compiler, so that every build system gets the same flags, search paths and RPATHs."""

from __future__ import annotations

import shlex
import warnings
from collections.abc import Iterable
from pathlib import Path
from string import Template
from typing import NamedTuple

import archspec.cpu

from hpcpkg.base.locations import is_system_path
from hpcpkg.build.job import BuildJob
from hpcpkg.model.graph import Graph
from hpcpkg.model.node import Node
from hpcpkg.model.receipt import Receipt
from hpcpkg.model.spec import LANGUAGES
from hpcpkg.recipe.context import RecipeError

FLAGS_OF = {"c": "cflags", "cxx": "cxxflags", "fortran": "fflags"}
_GENERIC_NAMES = {"c": ("cc",), "cxx": ("c++",), "fortran": ("f77", "f95")}
_GNU_NAMES = {"c": "gcc", "cxx": "g++", "fortran": "gfortran"}
_ARCHSPEC_NAMES = {"llvm": "clang", "intel-oneapi-compilers": "oneapi"}

_WRAPPER = Template("""\
#!/bin/sh
[ $$# = 0 ] || [ "$$*" = -v ] && exec $compiler "$$@"
linking=yes system_folders=
for word do
    case $$word in
        -c | -S | -E | -M | -MM | -fsyntax-only | c-header | c++-header) linking= ;;
        --version | -V | --help | -dumpversion | -dumpfullversion | -dumpmachine | -print-*)
            exec $compiler "$$@" ;;
        $system_folder) system_folders="$$system_folders $$word" ;;
    esac
done
[ "$$linking" ] || exec $launcher$compiler $flags "$$@" $includes
if [ "$$system_folders" ]; then
    # Searched early, they would hide the graph's libraries.
    for word do
        shift
        case $$word in $system_folder) ;; *) set -- "$$@" "$$word" ;; esac
    done
fi
exec $compiler $flags $link_flags "$$@" $includes $library_folders $$system_folders $libraries
""")
_SYSTEM_FOLDER = "-L/lib | -L/lib64 | -L/usr/lib | -L/usr/lib64 | -L/usr/lib/*-linux-gnu"


class Wrapper(NamedTuple):
    """A script that stands in for a compiler."""

    path: Path
    compiler: str
    aliases: tuple[Path, ...]


def is_stub_dir(folder: str | Path) -> bool:
    """Whether ``folder`` holds libraries that serve a link and must never be loaded."""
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
    for language, node in compiler_nodes(job.graph, job.node).items():
        compiler = job.receipts[node.hash].offer.commands.get(language)
        if not compiler:
            raise RecipeError(
                f"{node.label} has no {language} compiler", command="hpcpkg compiler list"
            )
        # Libtool and others tell compilers apart by name, so the wrapper keeps it.
        name = Path(compiler).name
        others = {*_GENERIC_NAMES[language], *([_GNU_NAMES[language]] * (node.name == "gcc"))}
        aliases = tuple(folder / other for other in sorted(others - {name}))
        wrappers[language] = Wrapper(folder / name, compiler, aliases)
    return wrappers


def write_wrappers(job: BuildJob, linked: list[Receipt], launcher: str) -> None:
    """Write the wrappers, which search the packages ``linked`` and compile by ``launcher``."""
    nodes = compiler_nodes(job.graph, job.node)
    for language, wrapper in wrappers_of(job).items():
        compiler = job.receipts[nodes[language].hash]
        wrapper.path.parent.mkdir(parents=True, exist_ok=True)
        script = _WRAPPER.substitute(
            compiler=shlex.quote(wrapper.compiler),
            launcher=f"{shlex.quote(launcher)} " if launcher else "",
            system_folder=_SYSTEM_FOLDER,
            **{k: shlex.join(v) for k, v in _arguments(job, language, compiler, linked).items()},
        )
        for path in (wrapper.path, *wrapper.aliases):
            path.write_text(script, encoding="utf-8")
            path.chmod(0o755)


def _arguments(
    job: BuildJob, language: str, compiler: Receipt, linked: list[Receipt]
) -> dict[str, list[str]]:
    site = compiler.node.external.attributes if compiler.node.external else {}

    def flags(name: str) -> list[str]:
        return [*shlex.split(site.get("flags", {}).get(name, "")), *job.node.flags.get(name, ())]

    includes = _own(folder for receipt in linked for folder in receipt.offer.include_dirs)
    libraries = _own(folder for receipt in linked for folder in receipt.offer.library_dirs)
    prefix = [str(job.prefix / "lib"), str(job.prefix / "lib64")]
    runtimes = [*site.get("extra_rpaths", ()), *compiler.offer.library_dirs]
    run_path = (f for f in _own([*prefix, *libraries, *runtimes]) if not is_stub_dir(f))
    return {
        "flags": [
            *target_flags(job.node.platform.target, compiler.node),
            *flags("cppflags"),
            *flags(FLAGS_OF[language]),
        ],
        "includes": [f"-I{folder}" for folder in includes],
        # An RPATH, unlike a RUNPATH, wins over LD_LIBRARY_PATH and reaches indirect libraries.
        "link_flags": [
            "-Wl,--disable-new-dtags",
            *(f"-Wl,-rpath,{folder}" for folder in run_path),
            *flags("ldflags"),
        ],
        "library_folders": [f"-L{folder}" for folder in libraries],
        "libraries": flags("ldlibs"),
    }


def _own(folders: Iterable[str]) -> list[str]:
    """``folders`` without repeats, and without those that the compiler searches anyway."""
    return [folder for folder in dict.fromkeys(folders) if not is_system_path(folder)]


def target_flags(target: str, compiler: Node) -> list[str]:
    """The flags that make ``compiler`` produce code for ``target``."""
    name = _ARCHSPEC_NAMES.get(compiler.name, compiler.name)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            flags = archspec.cpu.TARGETS[target].optimization_flags(name, compiler.version.text)
        except (KeyError, ValueError) as error:
            raise RecipeError(f"{compiler.label} cannot build for {target}: {error}") from None
    return shlex.split(flags)
