"""`hpcpkg why` for what an environment has only because of its pip list."""

from __future__ import annotations

from collections import deque

from hpcpkg.environment_files.lockfile import Lockfile, PipPin
from hpcpkg.model.pip import PREFIX, is_pip, normalized
from hpcpkg.ops.why import Answer
from hpcpkg.workspace import Workspace


def why_in_pip_list(workspace: Workspace, name: str) -> list[Answer]:
    """What brings the project or package ``name``. Empty if `specs` does, or nothing."""
    lockfile = workspace.require_environment().lockfile
    if lockfile is None:
        return []
    of_specs = lockfile.below(lockfile.roots).nodes.values()
    if any(name == node.name or name in node.provides for node in of_specs):
        return []
    projects = (normalized(name), normalized(name).removeprefix(PREFIX))
    if pin := next((pin for pin in lockfile.pip.packages if pin.project in projects), None):
        return _why_pinned(lockfile, pin)
    graph, answers = lockfile.graph, []
    for node in graph.in_order():
        if node.name in (name, PREFIX + projects[0]):
            users = (n for n in graph.root_nodes if is_pip(n) and node in graph.closure([n]))
            names = sorted(each.name.removeprefix(PREFIX) for each in users)
            claim = f"{node.label} is needed to build or install these packages of the pip list:"
            answers.append(Answer(claim, [", ".join(names)]))
    return answers


def _why_pinned(lockfile: Lockfile, pin: PipPin) -> list[Answer]:
    pins = {each.project: each for each in lockfile.pip.packages}
    chain = _chain_from_list(pins, pin)
    steps = [f"the pip list asks for {chain[0].project}"]
    steps += [f"{a.project}=={a.version} needs {b.project}" for a, b in zip(chain, chain[1:])]
    shown = {"", *(each.project for each in chain)}
    if others := [project for project in pin.via if project not in shown]:
        steps.append(f"it is also needed by {', '.join(others)}")
    role = "is used by the pip list" if pin.is_provided else "is in the environment"
    answers = [Answer(f"{pin.project}=={pin.version} {role} because:", steps)]
    if pin.is_provided:
        node = lockfile.graph.nodes[pin.hash]
        roots = (r for r in lockfile.roots if node.hash in lockfile.below([r]).nodes)
        brought = f"`specs` brings it for {', '.join(str(root.spec) for root in roots)}"
        answers.insert(0, Answer(f"{pin.project} is the package {node.label}:", [brought]))
    return answers


def _chain_from_list(pins: dict[str, PipPin], pin: PipPin) -> list[PipPin]:
    """The shortest chain of needs that leads from an item of the list to ``pin``."""
    chains, seen = deque([[pin]]), {pin.project}
    while chains:
        chain = chains.popleft()
        if "" in chain[0].via:
            return chain
        needers = [pins[name] for name in chain[0].via if name in pins and name not in seen]
        seen.update(each.project for each in needers)
        chains.extend([each, *chain] for each in needers)
    return [pin]
