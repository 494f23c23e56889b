"""Checks that each compiler builds a working program, in the environment that builds get."""

from __future__ import annotations

import shlex
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.programs import run_briefly
from hpcpkg.build.environment import base_environment
from hpcpkg.build.receipts import declared_environment
from hpcpkg.build.toolchain import FLAG_NAMES, compiler_nodes, target_flags
from hpcpkg.doctor.findings import CheckContext, Finding, from_error, ok, problem
from hpcpkg.doctor.storage import usable_stage
from hpcpkg.externals.site_policy import site_policy
from hpcpkg.host.site_modules import module_environment
from hpcpkg.model.envops import apply_ops
from hpcpkg.model.host import target_lineage
from hpcpkg.model.node import External
from hpcpkg.schedule.plan import Plan
from hpcpkg.workspace import Workspace

_TIME_LIMIT = 120.0  # seconds; a compiler may wait long for a licence server
_PROGRAMS = {
    "c": ("c", '#include <stdio.h>\nint main(void) { return puts("works") < 0; }\n'),
    "cxx": ("cpp", '#include <stdexcept>\nint main() { std::runtime_error error("works"); }\n'),
    "fortran": ("f90", 'program check\nprint *, "works"\nend program\n'),
}
_FIX = (
    "give it the modules or variables that it needs under its entry in packages.yaml, install what"
    " it lacks, or remove the entry; `hpcpkg compiler list` shows where it is declared"
)


class _Compiler(NamedTuple):
    title: str
    language: str
    command: str
    external: External
    flags: Sequence[str] = ()
    runs_here: bool = True  # whether this node's CPU can run what the flags produce


def check(ctx: CheckContext) -> Iterator[Finding]:
    """Try the compilers of the plan; without a plan, all known compilers."""
    workspace, stage = ctx.workspace, usable_stage(ctx.workspace)
    compilers = list(_in_plan(workspace, ctx.plan) if ctx.plan else _in_policy(workspace))
    if not compilers and not ctx.plan:
        yield problem("no compiler is known", "load one's module, and run `hpcpkg compiler find`")
    for compiler in compilers if stage else ():
        with tempfile.TemporaryDirectory(prefix=".doctor-", dir=stage) as folder:
            try:
                yield _try_compiler(workspace, compiler, Path(folder))
            except HpcpkgError as error:
                yield from_error(error, _FIX)


def _in_policy(workspace: Workspace) -> Iterator[_Compiler]:
    for entry in site_policy(workspace).packages.values():
        for spec, external, *_ in entry.externals:
            for language, command in external.attributes.get("compilers", {}).items():
                yield _Compiler(f"{spec.name}@{spec.versions.single}", language, command, external)


def _in_plan(workspace: Workspace, plan: Plan) -> Iterator[_Compiler]:
    """The plan's compilers that are installed already.

    Those for another family of CPUs are skipped, since ``check_machine`` reports that.
    """
    uses = {
        (node.hash, language, step.node.platform.target): node
        for step in plan.steps
        if not step.binary
        for language, node in compiler_nodes(plan.graph, step.node).items()
    }
    runnable = target_lineage(workspace.local_host.platform.target)
    for (_, language, target), node in uses.items():
        external, receipt = node.external or External(""), workspace.store.receipt(node)
        commands = receipt.offer.commands if receipt else external.attributes.get("compilers", {})
        if language in commands and target_lineage(target)[-1] == runnable[-1]:
            runtimes = receipt.offer.library_dirs if receipt and not node.external else ()
            flags = [*target_flags(target, node), *(f"-Wl,-rpath,{each}" for each in runtimes)]
            title, runs_here = f"{node.name}@{node.version}", target in runnable
            yield _Compiler(title, language, commands[language], external, flags, runs_here)


def _try_compiler(workspace: Workspace, compiler: _Compiler, folder: Path) -> Finding:
    extension, text = _PROGRAMS[compiler.language]
    source, program = folder / f"check.{extension}", str(folder / "check")
    source.write_text(text)
    environ = _environment(workspace, compiler.external, folder)
    flags = [*compiler.flags, *_declared_flags(compiler.external.attributes, compiler.language)]
    steps = [("cannot build a program", [compiler.command, str(source), "-o", program, *flags])]
    if compiler.runs_here:
        steps.append(("builds a program that does not run", [program]))
    title = f"{compiler.command} ({compiler.title}, {compiler.language})"
    for failure, words in steps:
        status, stdout, stderr = run_briefly(words, environ, _TIME_LIMIT)
        if status != 0:
            ending = f"no answer in {_TIME_LIMIT:g} s" if status is None else f"status {status}"
            lines = (stderr + stdout).strip().splitlines()[:6]
            return problem(f"{title} {failure}", _FIX, lines or [ending])
    return ok(f"{title} works")


def _environment(workspace: Workspace, external: External, folder: Path) -> dict[str, str]:
    settings, user = workspace.config.settings.build, workspace.environ
    for name in ("home", "tmp"):
        (folder / name).mkdir()
    ops = [
        *module_environment(settings.modules, user),
        *settings.environment,
        *module_environment(external.modules, user),
        *declared_environment(external.attributes.get("environment", {})),
    ]
    return apply_ops(base_environment(folder, settings, user), ops)


def _declared_flags(attributes: Mapping[str, Any], language: str) -> list[str]:
    names = ("cppflags", FLAG_NAMES[language], "ldflags", "ldlibs")
    flags = [w for name in names for w in shlex.split(attributes.get("flags", {}).get(name, ""))]
    return flags + [f"-Wl,-rpath,{folder}" for folder in attributes.get("extra_rpaths", ())]
