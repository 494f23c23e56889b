"""Draws Spack's recipes at random, builds each with no network, and runs what it installed.

docs/design/random-draws.md says how a draw is made and what counts as running. The same command
resumes a draw. It exits with 1 unless the draw is whole and fair, and 95% of it build and run.
With --spack, a failure that Spack has too is listed apart, and another recipe takes its place.
"""

import argparse
import json
import os
import random
import re
import subprocess
import sys
import time
from collections import Counter
from functools import cached_property
from pathlib import Path

from draw_isolation import checked, isolated
from draw_peer import Peer, task_for_peer
from draw_report import fails_in_spack_too, has_passed, line_of, marked_line, report
from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.files import write_atomically
from hpcpkg.base.report import Reporter
from hpcpkg.build.confinement import landlock_abi
from hpcpkg.concretize.options import SolveOptions
from hpcpkg.concretize.solving import concretize
from hpcpkg.fetch.debian_update import update_lists
from hpcpkg.fetch.errors import title_of
from hpcpkg.fetch.retriever import Retriever
from hpcpkg.install.fallback import concretize_with_fallback
from hpcpkg.install.installer import install_graph, plan_install
from hpcpkg.install.options import InstallOptions
from hpcpkg.model.graph import Graph
from hpcpkg.model.parser import parse_spec
from hpcpkg.model.source import Artifact
from hpcpkg.model.spec import LANGUAGES
from hpcpkg.schedule.events import Observer
from hpcpkg.workspace import Workspace
from measuring import HPCPKG

SYSTEMS = ("python_pip", "cmake", "autotools", "rpackage", "generic", "makefile", "perl", "meson")
NO_NETWORK = r"(?i)(could not|couldn.t|unable to) resolve host|failure in name resolution"
COMPILED_PERCENT, SYSTEM_PERCENT = 60, 3
STRATUM_IS_FULL = "its stratum is full"


class PassedOver(Exception):
    """A recipe is not drawn. The arguments are the reason, and what it is about."""


class Strata:
    """The places of a draw. Recipes come in turn, and the last places are kept for what lacks."""

    def __init__(self, size, systems=SYSTEMS):
        self.size, self.taken = size, []
        self._least = Counter(dict.fromkeys(systems, max(1, size * SYSTEM_PERCENT // 100)))
        self._least["compiled"] = -(-size * COMPILED_PERCENT // 100)

    @property
    def lacking(self):
        return self._least - Counter(label for labels in self.taken for label in labels)

    @property
    def is_full(self):
        return len(self.taken) >= self.size

    def release(self):
        """Ask for only one recipe of each build system, since the catalogue has run out."""
        for system in self._least.keys() - {"compiled"}:
            self._least[system] = 1

    def admits(self, labels):
        """Whether a recipe with these labels, its build system and perhaps "compiled", fits."""
        spare = self.size - len(self.taken) - sum(self.lacking.values())
        needed = set(self.lacking)
        if spare < 0:  # each place has to serve twice, as far as it can
            return bool(labels & (needed - {"compiled"} or needed))
        return spare > 0 or bool(labels & needed)


def labels_of(node, catalog):
    """The build system of ``node``, and "compiled" if it depends on a compiler."""
    system = node.variants.get("build_system", "generic")
    if "r" in catalog.info(node.name, node.namespace).extends and system == "generic":
        system = "rpackage"
    return {system, *["compiled"] * is_compiled(node)}


def possible_labels(info):
    """All the labels that a solve could give a recipe."""
    systems = [decl for decl in info.variants if decl.name == "build_system"]
    labels = {value.value for decl in systems for value in decl.values} or {"generic"}
    if "r" in info.extends and "generic" in labels:
        labels = labels - {"generic"} | {"rpackage"}
    has_compiler = any(decl.spec.name in LANGUAGES for decl in info.dependencies)
    return labels | ({"compiled"} if has_compiler else set())


def is_compiled(node):
    has_compiler = any(each in LANGUAGES for edge in node.dependencies for each in edge.virtuals)
    return has_compiler and not node.external


class Draw:
    """One seed's draw. Each recipe that has had its turn has a record in the draw's folder."""

    def __init__(self, args):
        self.args, self.root = args, args.root.resolve()
        self.folder = self.root / "draws" / str(args.seed)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.env = {"HPCPKG_ROOT": str(self.root)}
        self.records = {}
        if (path := self.folder / "records.json").exists():
            self.records = json.loads(path.read_text())
        self.strata = Strata(args.size, args.systems or SYSTEMS)

    def workspace(self):
        return Workspace(self.root, reporter=Reporter())

    def save(self):
        write_atomically(self.folder / "records.json", json.dumps(self.records, indent=1))

    def recipes(self):
        """The namespace of the recipes, and their names in the seed's order."""
        checkout = self.args.recipes.resolve()

        def added():
            found = self.workspace().catalog.repositories
            return next((r for r in found if r.root.is_relative_to(checkout)), None)

        if not added():
            subprocess.run(
                [*HPCPKG, "repo", "add", checkout], env=os.environ | self.env, check=True
            )
        names = sorted(added().names())
        random.Random(self.args.seed).shuffle(names)
        return added().namespace, names

    def go(self):
        """Take recipes in turn until the draw is full, building each as it is drawn."""
        namespace, names = self.recipes()
        workspace = self.workspace()
        if lists := workspace.sources.debian_lists:
            update_lists(lists, Retriever(workspace.sources).session, workspace.reporter)
        for name in self.args.only or self.turns(workspace, namespace, names):
            if self.strata.is_full or time.monotonic() > self.args.deadline:
                break
            record = self.records.get(name, {})
            if not record or (self.args.again and "labels" in record and not has_passed(record)):
                self.records[name] = record = self.attempt(workspace, namespace, name, record)
                if "labels" in record:
                    self.save()
                    print(line_of(name, record), flush=True)
            if self.args.spack and record.get("failed") in ("build", "run"):
                self.ask_peer(workspace, name, record)
            if "labels" in record and not fails_in_spack_too(record):
                self.strata.taken.append(set(record["labels"]))
        self.save()

    def turns(self, workspace, namespace, names):
        """The names; then, for places that are left, those that were drawn or came too late.

        Those are first asked for with a build system that is lacking, and then as they are.
        """
        yield from names
        reasons = {name: self.records[name].get("passed over") for name in names}
        late = [name for name in names if reasons[name] == STRATUM_IS_FULL]
        possible = [name for name in names if reasons[name] in (None, STRATUM_IS_FULL)]
        for system in [each for each in SYSTEMS if each in self.strata.lacking]:
            for name in possible:
                if system in possible_labels(workspace.catalog.info(name, namespace)):
                    yield f"{name} build_system={system}"
        self.strata.release()
        for name in late:
            yield f"{name} @:"

    def attempt(self, workspace, namespace, name, earlier):
        try:
            graph = self.obtain(workspace, namespace, name, is_drawn=bool(earlier))
        except PassedOver as reason:
            return earlier or {"passed over": reason.args[0], "about": reason.args[1:]}
        root = graph.root_nodes[0]
        record = {
            "labels": earlier.get("labels") or sorted(labels_of(root, workspace.catalog)),
            "version": str(root.version),
            "was retried": bool(earlier),
        }
        write_atomically(self.folder / f"{root.name}.json", json.dumps(graph.to_json()))
        return record | self.build_and_run(workspace, root)

    def obtain(self, workspace, namespace, name, is_drawn):
        """The graph that `install` would build, with its sources fetched.

        No index is asked until what is known on this machine allows the recipe to be drawn.
        """
        specs, options = [parse_spec(f"{namespace}.{name}")], SolveOptions(explain=False)
        retriever, name = Retriever(workspace.sources), specs[0].name
        try:
            if not might_be_had(workspace, name, namespace):
                raise PassedOver("no source of its own")
            info = workspace.catalog.info(name, namespace)
            if self.args.systems and not (is_drawn or possible_labels(info) & {*self.args.systems}):
                raise PassedOver("another build system")
            if not (is_drawn or self.strata.admits(possible_labels(info))):
                raise PassedOver(STRATUM_IS_FULL)
            self.screen(workspace, concretize(workspace, specs, options), is_drawn, {})
            graph = concretize_with_fallback(workspace, specs, options, retriever=retriever)
            artifacts = self.screen(workspace, graph, is_drawn, retriever.located)
        except HpcpkgError as error:
            raise PassedOver("does not solve", error.cause) from None
        if missing := retriever.locate_all(artifacts)[1] or retriever.fetch_all(artifacts)[1]:
            raise PassedOver("a source is absent", *(title_of(each.artifact) for each in missing))
        return graph

    def screen(self, workspace, graph, is_drawn, located):
        """The sources to fetch for ``graph``, unless it is passed over. This uses no network."""
        root = graph.root_nodes[0]
        if root.external:
            raise PassedOver("the host has it")
        if not (is_drawn or self.strata.admits(labels_of(root, workspace.catalog))):
            raise PassedOver(STRATUM_IS_FULL)
        plan = plan_install(workspace, graph, InstallOptions())
        nodes = [step.node for step in plan.steps if step.sources.code]
        if lacking := [n.name for n in nodes if not might_be_had(workspace, n.name, n.namespace)]:
            raise PassedOver("a dependency has no source", *lacking)
        if self.args.cheap is not None and not is_drawn:
            costly = [step for step in plan.steps if is_compiled(step.node)]
            if sum(megabytes(workspace, step, located) for step in costly) > self.args.cheap:
                raise PassedOver("too costly")
        return plan.artifacts

    def build_and_run(self, workspace, root):
        log, seconds = self.folder / f"{root.name}.log", self.args.time_limit
        log.write_text("")
        graph = self.folder / f"{root.name}.json"
        status = isolated(
            [sys.executable, __file__, "--build", graph, self.args.jobs], log, seconds, self.env
        )
        if status is None:
            return {"failed": "time", "package": root.name, "cause": f"not built in {seconds} s"}
        if status:
            last = log.read_text(errors="replace").splitlines()[-1]
            crash = {"package": root.name, "cause": last}
            return {"failed": "build", **(json.loads(last) if last.startswith("{") else crash)}
        request, prefix = f"/{root.hash}", workspace.store.receipt(root).prefix
        found = checked([*HPCPKG, "run", request, "--"], prefix, log, seconds, self.env, [])
        if has_own_test(workspace, root):
            found["ran"]["recipes' tests"] = 1
            if isolated([*HPCPKG, "test", request], log, seconds, self.env) != 0:
                errors = re.findall(r"(?m)^error: (.*)", log.read_text(errors="replace"))
                found["faults"] += errors[-1:] or ["its test did not end"]
        if faults := found.pop("faults"):
            found |= {"failed": "run", "package": root.name, "cause": faults[0]}
        return found

    @cached_property
    def peer(self):
        return Peer(self.args, self.root / "draws" / "peer")

    def ask_peer(self, workspace, name, record):
        """Have Spack build and run a failure, unless it has tried."""
        if "peer" in record:
            return
        name = name.split()[0]
        graph = Graph.from_json(json.loads((self.folder / f"{name}.json").read_text()))
        record["peer"] = {"failed": "could not try", "cause": "could not try: it has no graph"}
        if task := task_for_peer(workspace, graph):
            has_test = has_own_test(workspace, graph.root_nodes[0])
            record["peer"] = self.peer.attempt(*task, self.folder / f"{name}.peer.log", has_test)
        self.save()
        print(f"  Spack: {record['peer'].get('cause', 'passes')}", flush=True)


def might_be_had(workspace, name, namespace):
    """Whether a release of the package is on PyPI by its URL, in Debian's lists, or on disk."""
    return any(
        workspace.sources.might_have(Artifact(name, decl.version.text, decl.sources))
        for decl in workspace.catalog.info(name, namespace).versions
        if not (decl.deprecated or decl.version.is_branch)
    )


def has_own_test(workspace, node):
    """Whether the recipe's file has a test. Build systems' tests import optional modules too."""
    recipe = Path(workspace.catalog.info(node.name, node.namespace).file).read_text()
    return bool(re.search(r"(?m)^    def test_", recipe))


def megabytes(workspace, step, located):
    """A guess at what a step costs: the size of its source, as far as that is known."""
    if step.sources.code in located:
        return (located[step.sources.code].size or 0) / 1e6
    sources = step.sources.code.sources if step.sources.code else ()
    sizes = [each.size for s in sources for each in workspace.sources.listed_in_debian(s)]
    return sizes[0] / 1e6 if sizes else 0


class Progress(Observer):
    """Prints each event of a build, and keeps the name of the package that failed."""

    failed = ""

    def happened(self, event):
        print(f"{event.seconds:6.0f} s  {event.node.label} {event.kind} {event.text}", flush=True)
        self.failed = self.failed or (event.node.name if event.error else "")


def build(graph_file, jobs):
    """Install a graph. The last line of a failure names the package and the cause, as JSON."""
    graph, progress = Graph.from_json(json.loads(Path(graph_file).read_text())), Progress()
    try:
        install_graph(Workspace(), graph, InstallOptions(jobs=int(jobs), fail_fast=True), progress)
    except HpcpkgError as error:
        print(error.cause, *error.details, sep="\n")
        package = progress.failed or graph.root_nodes[0].name
        cause = marked_line(error.details) or re.sub(r"^\S+@\S+ ", "", error.cause)
        if re.search(NO_NETWORK, "\n".join(error.details)):
            cause = "its build downloads something"
        print(json.dumps({"package": package, "cause": cause}))
        return 1
    return 0


def main():
    if sys.argv[1:2] == ["--build"]:
        return build(*sys.argv[2:])
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("recipes", type=Path, help="a checkout of spack-packages")
    add("root", type=Path, help="hpcpkg's root, with the store that draws share, and their results")
    add("--seed", type=int, required=True)
    add("--size", type=int, default=100)
    add("-j", "--jobs", type=int, default=0)
    add("--time-limit", type=int, default=4 * 3600, help="seconds for one recipe's graph")
    add("--minutes", type=float, default=float("inf"), help="start no recipe after this time")
    add("--cheap", type=float, metavar="MB", help="pass over graphs with more source to compile")
    add("--systems", nargs="+", choices=SYSTEMS, help="draw only recipes with these build systems")
    add("--again", action="store_true", help="try the failures again")
    add("--only", nargs="+", metavar="NAME", help="these recipes, in place of the shuffled list")
    add("--spack", type=Path, help="a checkout of Spack, which is to try the failures")
    args = parser.parse_args()
    args.deadline = time.monotonic() + 60 * args.minutes
    if not landlock_abi():
        sys.exit("this kernel has no Landlock, so builds would not be confined")
    draw = Draw(args)
    draw.go()
    return int(not report(draw.records, draw.strata, is_chosen=bool(args.only)))


if __name__ == "__main__":
    sys.exit(main())
