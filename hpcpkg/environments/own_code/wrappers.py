"""Wraps the compilers of a view, so that users' own code builds against it with no flags.

Variables alone cannot do that. Any ``-rpath`` turns LD_RUN_PATH off, an ``-arch`` in
NVCC_APPEND_FLAGS clashes with the user's, and CMake drops its run paths to the folders in
LIBRARY_PATH. The wrappers keep their paths, so shells and build folders follow later installs.
"""

from __future__ import annotations

import os
import re
import shlex
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from hpcpkg import __version__
from hpcpkg.base import ownership
from hpcpkg.base.files import write_atomically
from hpcpkg.base.locations import WRAPPERS_DIR, shipped
from hpcpkg.environment_files.environment import Environment
from hpcpkg.environments.own_code.toolchain import (
    Compiler,
    Folders,
    compilers_of,
    cuda_archs,
    folders_of,
    toolkit_of,
)
from hpcpkg.environments.trees.merging import Member
from hpcpkg.host.commands import find_command
from hpcpkg.model.envops import EnvOp
from hpcpkg.shell.code import op_code
from hpcpkg.workspace import Workspace

_GENERIC_NAMES = {"c": "cc", "cxx": "c++", "fortran": "f95"}
_USUAL_NAMES = {
    "gcc": {"c": "gcc", "cxx": "g++", "fortran": "gfortran"},
    "llvm": {"c": "clang", "cxx": "clang++"},
}
_FLAG_NAMES = {"c": "cflags", "cxx": "cxxflags", "fortran": "fflags"}
_VARIABLES = {"c": "CC", "cxx": "CXX", "fortran": "FC"}
_MPI_PREFIXES = ("OMPI_", "MPICH_", "I_MPI_")
_NVCC_HOSTS = ("gcc", "llvm", "nvhpc")
# Makefiles and PyTorch look for these beside the folder of the nvcc on PATH.
_TOOLKIT_PARTS = ("include", "lib64", "nvvm")
# A checksum of what the wrappers were made from, and then their GPUs. It can be made again.
_STAMP = "stamp"


def wrapper_ops(
    workspace: Workspace, name: str, root: Path, members: Sequence[Member], shell: Mapping[str, str]
) -> list[EnvOp]:
    """The changes that make ``shell`` use the wrappers of a view. Outdated ones are made again."""
    environment = workspace.require_environment()
    folder = _folder(environment, name)
    if _read_stamp(folder)[:1] != [_checksum(environment, root, members)]:
        with suppress(OSError, ownership.NotOwned):  # it may be another user's environment
            write_wrappers(workspace, name, root, members)
    if not (stamp := _read_stamp(folder)):
        return []
    values = _gpu_variables(stamp[1:])
    # Without an MPI of the environment's, the site's keeps the compiler that it was built with.
    has_mpi = any("mpi" in member.receipt.node.provides for member in members)
    leads_mpi = has_mpi or not members or not find_command("mpicc", shell)
    has_own = compilers_of(workspace, members)
    for language, variable in _VARIABLES.items():
        wrapper = folder / "bin" / _GENERIC_NAMES[language]
        if wrapper.exists() and (language in has_own or not members or variable not in shell):
            values[variable] = _as_command(wrapper)
            for prefix in _MPI_PREFIXES if leads_mpi else ():
                values[prefix + variable] = values[variable]
    if toolkit_of(members):
        values["CUDACXX"] = _as_command(folder / "bin/nvcc")
    ops = [EnvOp("set", variable, value) for variable, value in values.items()]
    return [*_package_hints(members), *ops, EnvOp("prepend_path", "PATH", str(folder / "bin"))]


def write_wrappers(workspace: Workspace, name: str, root: Path, members: Sequence[Member]) -> None:
    """Bring the wrappers of the view ``name``, which is at ``root``, up to date."""
    environment = workspace.require_environment()
    folder, archs = _folder(environment, name), cuda_archs(workspace, members)
    compilers = compilers_of(workspace, members)
    folders = folders_of(root, members, compilers.values())
    scripts = {
        command: _compiler_script(folder / "bin", language, compiler, folders)
        for command, language, compiler in _commands(compilers, workspace.environ, folder / "bin")
    }
    links = {}
    if toolkit := toolkit_of(members):
        is_accepted = "cxx" not in compilers or compilers["cxx"].package in _NVCC_HOSTS
        host = folder / "bin" / ("c++" if is_accepted else "g++")
        scripts["nvcc"] = _nvcc_script(toolkit.prefix / "bin/nvcc", host, archs, folders)
        links = {part: toolkit.prefix / part for part in _TOOLKIT_PARTS}

    ownership.claim(folder.parent)
    for command, script in scripts.items():
        _write_script(folder / "bin" / command, script)
    for part, target in links.items():
        if os.path.realpath(folder / part) != os.path.realpath(target):
            with ownership.replacing(folder / part) as link:
                link.symlink_to(target)
    stale = [path for path in folder.glob("bin/[!.]*") if path.name not in scripts]
    for path in (*stale, *(folder / part for part in _TOOLKIT_PARTS if part not in links)):
        ownership.remove_within(folder.parent, path)
    if _read_stamp(folder) != (stamp := [_checksum(environment, root, members), *archs]):
        write_atomically(folder / _STAMP, " ".join(stamp) + "\n")


def remove_wrappers(environment: Environment) -> None:
    """Remove the wrappers of all the environment's views."""
    with suppress(ownership.NotOwned):
        ownership.remove_claimed(environment.state_folder / WRAPPERS_DIR)


def _folder(environment: Environment, view_name: str) -> Path:
    is_plain = re.fullmatch(r"\w[\w.-]{0,99}", view_name)
    name = view_name if is_plain else f"{zlib.crc32(os.fsencode(view_name)):08x}"
    return environment.state_folder / WRAPPERS_DIR / name


def _checksum(environment: Environment, root: Path, members: Sequence[Member]) -> str:
    shown = [(str(member.receipt.prefix), member.folder) for member in members]
    # Until something is installed, the GPUs are read from the manifest.
    edits = [] if members else [path.stat().st_mtime_ns for path in environment.manifest.files]
    inputs = [__version__, str(environment.folder), str(root), shown, edits]
    return f"{zlib.crc32(ascii(inputs).encode()):08x}"


def _read_stamp(folder: Path) -> list[str]:
    try:
        words = (folder / _STAMP).read_text("ascii").split()
    except (OSError, ValueError):
        return []
    return words if all(re.fullmatch(r"\d{2,3}[af]?", word) for word in words[1:]) else []


def _as_command(wrapper: Path) -> str:
    """Tools split CC into words, or give it to a shell. An awkward path is left to PATH."""
    return str(wrapper) if shlex.quote(str(wrapper)) == str(wrapper) else wrapper.name


def _gpu_variables(archs: Sequence[str]) -> dict[str, str]:
    # PyTorch writes 90a as 9.0a, and knows no families such as 100f.
    dotted = dict.fromkeys(re.sub(r"(\d)(a?)f?$", r".\1\2", arch) for arch in archs)
    values = {"CUDAARCHS": ";".join(archs), "TORCH_CUDA_ARCH_LIST": ";".join(dotted) + "+PTX"}
    return values if archs else {}


def _package_hints(members: Sequence[Member]) -> Iterator[EnvOp]:
    """The variables, such as Torch_DIR, by which hpcpkg's own builds find these packages."""
    for receipt in (member.receipt for member in reversed(members)):
        for op in receipt.offer.environment:
            is_hint = op.action == "set" and op.name.endswith(("_DIR", "_ROOT", "_HOME"))
            if is_hint and Path(op.value).is_relative_to(receipt.prefix):
                yield op


def _commands(
    compilers: Mapping[str, Compiler], environ: Mapping[str, str], own_folder: Path
) -> Iterator[tuple[str, str, Compiler]]:
    """Each wrapper's name, language and compiler. A later one replaces an earlier of its name."""
    path = [each for each in os.get_exec_path(environ) if each != str(own_folder)]
    searched = {"PATH": os.pathsep.join([*path, os.defpath])}
    # Other compilers than the environment's get its libraries too.
    for names in (*_USUAL_NAMES.values(), _GENERIC_NAMES):
        for language, name in names.items():
            if find_command(name, searched):
                yield name, language, Compiler(name)
    for language, compiler in compilers.items():
        usual = _USUAL_NAMES.get(compiler.package, _GENERIC_NAMES).get(language)
        for each in (_GENERIC_NAMES[language], usual, os.path.basename(compiler.command)):
            if each:
                yield each, language, compiler


def _compiler_script(folder: Path, language: str, compiler: Compiler, folders: Folders) -> str:
    flags = compiler.attributes.get("flags", {})
    # As system folders, they come after the user's own. Fortran's modules are found only by -I.
    include = "-I" if language == "fortran" else "-isystem"
    return _render(
        "environment-compiler.sh",
        {"environment": "".join(map(op_code, compiler.environment))},
        folder=[str(folder)],
        compiler=[compiler.command],
        multiarch=[f"{os.uname().machine.replace('ppc', 'powerpc')}-linux-gnu"],
        flags=shlex.split(f"{flags.get('cppflags', '')} {flags.get(_FLAG_NAMES[language], '')}"),
        link_flags=shlex.split(flags.get("ldflags", "")),
        includes=[word for each in folders.includes for word in (include, each)],
        library_folders=[f"-L{each}" for each in folders.libraries],
        run_path=["-Xlinker", "-rpath", "-Xlinker", ":".join(folders.run_path)],
    )


def _nvcc_script(nvcc: Path, host: Path, archs: Sequence[str], folders: Folders) -> str:
    # The PTX of the newest lets the driver compile for GPUs that are newer still.
    codes = [*((arch, "sm") for arch in archs), *((arch, "compute") for arch in archs[-1:])]
    run_path = ":".join(each for each in folders.run_path if _suits_nvcc(each))
    return _render(
        "environment-nvcc.sh",
        {},
        nvcc=[str(nvcc)],
        host=[str(host) if _suits_nvcc(str(host)) else host.name],
        archs=[f"-gencode=arch=compute_{arch},code={kind}_{arch}" for arch, kind in codes],
        oldest_arch=[f"-arch=sm_{arch}" for arch in archs[:1]],
        includes=[w for each in folders.includes if _suits_nvcc(each) for w in ("-isystem", each)],
        library_folders=[f"-L{each}" for each in folders.libraries if _suits_nvcc(each)],
        run_path=["-Xlinker", f"--disable-new-dtags,-rpath,{run_path}"] if run_path else [],
    )


def _suits_nvcc(path: str) -> bool:
    """nvcc splits its options at commas, and hands them to a shell."""
    return not re.search(r"[^\w/.+@%=-]", path)


def _render(template: str, code: Mapping[str, str], **words: Sequence[str]) -> str:
    fields = {**code, **{name: shlex.join(each) for name, each in words.items()}}
    text = (shipped("share") / "shell" / template).read_text(encoding="utf-8")
    return re.sub(r"@([a-z_]+)", lambda field: fields[field[1]], text)


def _write_script(path: Path, script: str) -> None:
    """An unchanged script keeps its time stamp, by which ccache knows a compiler."""
    content = os.fsencode(script)
    if not path.is_file() or path.read_bytes() != content:
        with ownership.replacing(path) as draft:
            draft.touch(0o777)
            draft.write_bytes(content)
