"""Works out the compilers, folders and GPUs with which users' own code is built against a view."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.locations import is_system_path
from hpcpkg.environments.trees.merging import Member
from hpcpkg.model.envops import EnvOp
from hpcpkg.model.graph import RUNTIME_TYPES
from hpcpkg.model.node import Node
from hpcpkg.model.receipt import Receipt
from hpcpkg.model.spec import LANGUAGES, Spec, value_words
from hpcpkg.workspace import Workspace

_MPI_ROLES = {"c": "mpicc", "cxx": "mpicxx", "fortran": "mpifc"}


class Compiler(NamedTuple):
    """The compiler of one language."""

    command: str
    package: str = ""
    attributes: Mapping[str, Mapping[str, str]] = {}  # an external's, with its "flags"
    environment: tuple[EnvOp, ...] = ()  # what an external needs in order to run
    runtime_dirs: tuple[str, ...] = ()


class Folders(NamedTuple):
    """Where headers and libraries are, the first to be searched first."""

    includes: list[str]
    libraries: list[str]
    run_path: list[str]


def compilers_of(workspace: Workspace, members: Sequence[Member]) -> dict[str, Compiler]:
    """The compiler of each language for which the view has one.

    It is one that sets CC when loaded, or else that of the first package, or else one in the view.
    """
    receipts = [member.receipt for member in members]
    chosen = [r.node for r in receipts if any(op.name == "CC" for op in r.environment)]
    for receipt in receipts:
        edges = (edge for edge in receipt.node.dependencies if set(edge.virtuals) & set(LANGUAGES))
        chosen += [receipt.graph.nodes[edge.hash] for edge in edges]
    chosen += [receipt.node for receipt in receipts]
    compilers: dict[str, Compiler] = {}
    for node in {node.hash: node for node in chosen if node.is_compiler}.values():
        compilers = {**_compilers_in(node, workspace.store.receipt(node)), **compilers}
    # A Cray's MPI has no commands of its own: it comes with cc, CC and ftn from PATH.
    for commands in (receipt.offer.commands for receipt in receipts):
        bare = {key: commands.get(role, "/") for key, role in _MPI_ROLES.items()}
        compilers.update({key: Compiler(name) for key, name in bare.items() if "/" not in name})
    return compilers


def _compilers_in(node: Node, receipt: Receipt | None) -> dict[str, Compiler]:
    """An external has no receipt if all that it built came from a binary cache."""
    site = node.external.attributes if node.external else {}
    commands = receipt.offer.commands if receipt else site.get("compilers", {})
    environment = receipt.environment if receipt and node.external else ()
    folders = (*site.get("extra_rpaths", ()), *(receipt.offer.library_dirs if receipt else ()))
    return {
        language: Compiler(commands[language], node.name, site, environment, folders)
        for language in LANGUAGES
        if commands.get(language)
    }


def folders_of(root: Path, members: Sequence[Member], compilers: Iterable[Compiler]) -> Folders:
    """The folders of the view at ``root``, and then those of its externals."""
    includes: list[str] = []
    libraries = [str(root / "lib")]
    in_store: list[str] = []
    loaded: list[str] = []
    # An external's folders may hold other software too, so they are searched last.
    for member in sorted(members, key=lambda each: bool(each.receipt.node.external)):
        receipt, offer = member.receipt, member.receipt.offer
        includes += (_in_view(root, member, folder) for folder in offer.include_dirs)
        libraries += (_in_view(root, member, folder) for folder in offer.library_dirs)
        loaded += (op.value for op in receipt.environment if op.name == "LD_LIBRARY_PATH")
        if receipt.node.external:
            loaded += receipt.node.external.attributes.get("extra_rpaths", ())
        else:
            in_store += (str(Path(f).parent) for f in offer.libraries if not f.endswith(".a"))
    runtimes = [folder for compiler in compilers for folder in compiler.runtime_dirs]
    # The view comes first, so a program follows upgrades. If the view loses a library, the program
    # still finds the one that it was built with, until gc.
    run_path = _usable([*libraries, *runtimes, *":".join(loaded).split(":"), *in_store])
    return Folders(
        _usable(includes),
        sorted(_usable(libraries), key=_is_stub_dir),
        [folder for folder in run_path if not _is_stub_dir(folder)],
    )


def _in_view(root: Path, member: Member, folder: str) -> str:
    """Stubs keep their path: CMake leaves them off its run paths only if it is searched."""
    prefix, path = member.receipt.prefix, Path(folder)
    if member.receipt.node.external or _is_stub_dir(folder) or not path.is_relative_to(prefix):
        return folder
    return str(root / member.folder / path.relative_to(prefix))


def _usable(folders: Iterable[str]) -> list[str]:
    """Wheels are left out, since their private copies of libgomp and the like would hide others."""
    absolute = (folder for folder in dict.fromkeys(folders) if folder.startswith("/"))
    return [f for f in absolute if not is_system_path(f) and not re.search(r"-packages/", f)]


def _is_stub_dir(folder: str) -> bool:
    return Path(folder).name == "stubs"


def toolkit_of(members: Sequence[Member]) -> Receipt | None:
    """The view's CUDA."""
    return next((each.receipt for each in members if each.receipt.node.name == "cuda"), None)


def cuda_archs(workspace: Workspace, members: Sequence[Member]) -> list[str]:
    """The GPUs to compile for, the oldest first: the first of ``_named_archs`` that has any."""
    with suppress(HpcpkgError):  # a fault in the manifest is for `install` to report
        for words in _named_archs(workspace, members):
            if names := {word for word in words if re.fullmatch(r"[0-9]{2,3}[af]?", word)}:
                return sorted(names, key=lambda name: (int(name.rstrip("af")), name))
    return []


def _named_archs(workspace: Workspace, members: Sequence[Member]) -> Iterator[Iterable[str]]:
    """The ``cuda_arch`` of the roots, their dependencies, the configuration and the machine."""
    environment = workspace.require_environment()
    nodes = [member.receipt.node for member in members]
    if lockfile := environment.lockfile:
        graph = lockfile.graph
        nodes = nodes or graph.closure(graph.root_nodes, RUNTIME_TYPES)
        for some in ([node for node in nodes if node.hash in graph.roots], nodes):
            yield (w for node in some for w in value_words(node.variants.get("cuda_arch", ())))
    if not members:
        yield _requested(spec for group in environment.groups for spec in group.specs)
    policy = workspace.config.packages.of("all")
    preferred = (each.specs[0] for each in policy.preferences if not each.when)
    for spec in (*policy.required_specs, *preferred, Spec(variants=policy.variants)):
        yield _requested([spec])
    if not members or toolkit_of(members):
        yield workspace.host.cuda_arch


def _requested(specs: Iterable[Spec]) -> Iterator[str]:
    for spec in specs:
        for each in (spec, *(edge.spec for edge in spec.edges)):
            yield from (w for v in each.variants if v.name == "cuda_arch" for w in v.values)
