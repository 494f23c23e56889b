"""What `replace` says: its plan, why it refuses, and what is left to do."""

from __future__ import annotations

from hpcpkg.base.errors import Command, HpcpkgError
from hpcpkg.base.units import counted
from hpcpkg.cli.terminal import say
from hpcpkg.environments.activation import note_outdated_shell
from hpcpkg.install.installer import plan_install
from hpcpkg.install.options import InstallOptions
from hpcpkg.recipe.selection import RecipeChanged
from hpcpkg.relink.compatibility import UNUSED
from hpcpkg.replace.planning import ReplacePlan
from hpcpkg.replace.switching import other_environments, unmet_roots
from hpcpkg.store.placement import PathTaken
from hpcpkg.workspace import Workspace

_MOST_OBSTACLES = 5  # of one package


def what_is_unchecked(workspace: Workspace, plan: ReplacePlan) -> str:
    """A remark if NEW is yet to be built; empty if its files have been checked."""
    new = plan.library and plan.library.new
    if not new or new.external or workspace.store.receipt(new):
        return ""
    return f"the symbols of {new.label} can be checked only once it is built"


def refuse_obstacles(workspace: Workspace, plan: ReplacePlan, with_rebuild: Command) -> None:
    """Raise if a package cannot be relinked, with the command that rebuilds it instead."""
    blocked = [each for each in plan.users if each.obstacles]
    if blocked and plan.library:
        details = []
        for old, _, obstacles in blocked:
            details += [old.label, *(f"  {each}" for each in obstacles[:_MOST_OBSTACLES])]
            if more := obstacles[_MOST_OBSTACLES:]:
                details.append(f"  and {len(more)} more")
        names = ", ".join(dict.fromkeys(each.old.name for each in blocked))
        hint = f"nothing was replaced. --rebuild builds {names} again, and relinks any others"
        unused = (old.name for old, _, why in blocked if all(w.startswith(UNUSED) for w in why))
        if flags := " ".join(f"--unused-by {name}" for name in dict.fromkeys(unused)):
            hint += f". If you know that no such header is used, add {flags}"
        raise HpcpkgError(
            f"cannot replace {plan.library.old.label} with {plan.library.new.label}: "
            f"{counted(len(blocked), 'package')} would have to be rebuilt",
            details=filter(None, [*details, what_is_unchecked(workspace, plan)]),
            hint=hint,
            command=with_rebuild,
        )


def plan_lines(workspace: Workspace, plan: ReplacePlan, options: InstallOptions) -> list[str]:
    """What is done for each package, dependencies first."""
    try:
        steps = plan_install(workspace, plan.after, options).steps
    except RecipeChanged as error:
        hint = "`install --fresh` it, with ^NEW, and `uninstall` the old one; then replace again"
        raise error.replace(hint=hint) from None
    except PathTaken as error:
        hint = (
            "a relinked copy is installed beside its original, so add `{hash:7}` to that "
            "projection. What is installed stays where it is"
        )
        raise error.replace(hint=hint) from None
    verbs = {step.node.hash: step.action for step in steps if not step.node.external}
    lines, arrivals = [], {each.new.hash: each for each in plan.successors}
    for node in plan.after.in_order():
        if found := arrivals.get(node.hash):
            lines.append(f"{verbs.get(node.hash, 'use'):<7}{node.label} for {found.old.label}")
            lines += (f"{'':<9}{each}" for each in found.obstacles[:1])
        elif node.hash in verbs:
            lines.append(f"{verbs[node.hash]:<7}{node.label}")
    return lines


def say_what_is_left(workspace: Workspace, plan: ReplacePlan) -> None:
    """Sum up a finished replacement, and say what the user may want to do next."""
    environment, library = workspace.environment, plan.library
    done = f"replaced {library.old.label} with {library.new.label} under" if library else "rebuilt"
    say(f"{done} {counted(len(plan.users), 'package')}")
    words = [f"{n.name}/{n.short_hash}" for n in library[:2]] if library else ["--rebuild"]
    for folder in other_environments(workspace, plan):
        command = Command("replace", *words, global_options=["-e", folder])
        say(f"the environment {folder} keeps the old installs; to move it: {command}")
    if environment and environment.lockfile:
        for spec in unmet_roots(environment.lockfile):
            workspace.reporter.warn(
                f"{environment.manifest_path} still asks for {spec}: "
                "change that, or the next solve undoes the replacement"
            )
        note_outdated_shell(workspace)
    free = Command("gc")
    if environment and workspace.config.settings.rollback_states:
        say(f"to undo it: {environment.command('rollback')}")
        free = environment.command("rollback", "--forget", then=free)
    say(f"once no job runs on the old installs, free them: {free}")
