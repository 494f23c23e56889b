"""The stacks of spack-packages, copied to where their lockfiles can be written.

Run with a locked stack's folder, it has the independent checker pass the graph of each root.
"""

import json
import random
import shutil
import sys

import yaml

SEED = 4

# Those for Linux on x86-64.
STACKS = (
    "aws-pcluster-x86_64_v4",
    "bootstrap-x86_64-linux-gnu",
    "build_systems",
    "data-vis-sdk",
    "developer-tools-x86_64_v3-linux-gnu",
    "e4s",
    "e4s-cray-rhel",
    "e4s-cray-sles",
    "e4s-oneapi",
    "e4s-rocm-external",
    "hep",
    "ml-linux-x86_64",
    "radiuss",
    "tools-sdk",
    "tutorial",
)


def copy_stacks(recipes, folder):
    """Copy ``stacks`` and ``.ci`` to ``folder``, without the includes by URL.

    With those, a figure would depend on a server.
    """
    for name in ("stacks", ".ci"):
        shutil.copytree(recipes / name, folder / name)
    (folder / "repos").symlink_to(recipes.resolve() / "repos")
    for name in STACKS:
        path = folder / "stacks" / name / "spack.yaml"
        manifest = yaml.safe_load(path.read_text())
        includes = manifest["spack"].get("include", [])
        local = [each for each in includes if "://" not in str(each)]
        if local != includes:
            manifest["spack"]["include"] = local
            path.write_text(yaml.safe_dump(manifest, sort_keys=False))
    return folder / "stacks"


def write_tenth_of_e4s(recipes, folder):
    """Make ``folder`` an environment with e4s's settings, and a seeded 28 of its 275 roots.

    They are drawn from those outside its groups, which the peer does not have.
    """
    stack = yaml.safe_load((recipes / "stacks/e4s/spack.yaml").read_text())["spack"]
    roots = random.Random(SEED).sample([s for s in stack["specs"] if isinstance(s, str)], 28)
    kept = {key: stack[key] for key in ("view", "concretizer", "packages")}
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    (folder / "spack.yaml").write_text(json.dumps({"spack": {**kept, "specs": roots}}))
    return folder


def faults_of(folder):
    """What the checker finds wrong with the lockfile of the environment in ``folder``."""
    # Imported late: the size of a process is a floor under the peak of each that it starts.
    from hpcpkg.concretize.problem import build_problem
    from hpcpkg.environments.group_solving import workspace_for
    from hpcpkg.solver.checker import check_graph
    from hpcpkg.workspace import Workspace

    workspace = Workspace().in_environment(folder)
    lockfile = workspace.environment.lockfile
    for group in workspace.environment.groups:
        problem = build_problem(workspace_for(workspace, group), [])
        site = (problem.catalog, problem.host, problem.policy)
        reused = lockfile.below(root for root in lockfile.roots if root.group in group.needs).nodes
        for root in (root for root in lockfile.roots if root.group == group.name):
            yield from check_graph(lockfile.below([root]), [root.spec], *site, reused)


if __name__ == "__main__":
    sys.exit("\n".join(dict.fromkeys(faults_of(sys.argv[1]))) or None)
