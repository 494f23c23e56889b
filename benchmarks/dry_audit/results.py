"""Audits recipes in a confined process, and keeps the results on disk."""

import gc
import json
import os
import shutil
import signal
import sys
import tempfile
import traceback
from contextlib import contextmanager
from itertools import groupby
from unittest.mock import patch

from dry_audit.findings import FAILING, GAP, Finding
from dry_audit.steps import DryRun
from hpcpkg.build.confinement import _restrict_thread
from hpcpkg.model.envops import EnvOp
from hpcpkg_spack.api.host import ModuleChangePropagator
from stand_ins import StandIns

SECONDS_FOR_A_RECIPE = 120


class Results:
    """The findings in each recipe that has been audited. A later line replaces an earlier."""

    def __init__(self, path):
        self.path, self.findings, self.environments = path, {}, {}
        path.touch()
        for line in path.read_text().splitlines():
            self._note(*json.loads(line))

    def add(self, name, findings, environment):
        with self.path.open("a") as file:
            file.write(json.dumps([name, findings, environment]) + "\n")
        self._note(name, findings, environment)

    def failing(self):
        found = self.findings.items()
        return {name for name, findings in found if any(each.kind in FAILING for each in findings)}

    def _note(self, name, findings, environment):
        self.findings[name] = [Finding(*each) for each in findings]
        self.environments[name] = [EnvOp(*each) for each in environment]


def audit(workspace, furnisher, graphs, path, names):
    """Add to the results in ``path``. If a recipe ends the process, another takes the rest."""
    names = set(names) & graphs.file_of.keys()
    while names:
        ours, theirs = os.pipe()
        if not (child := os.fork()):
            try:
                _Auditor(workspace, furnisher, Results(path)).audit(graphs, names, theirs)
                os._exit(0)
            finally:
                os._exit(1)
        os.close(theirs)
        with open(ours) as pipe:
            begun = pipe.read().split()
        if os.waitpid(child, 0)[1] == 0:
            return
        if not begun:
            sys.exit("the audit could not start")
        Results(path).add(begun[-1], [Finding(GAP, "", "the run did not end", "")], [])
        names -= set(begun)


class _Auditor:
    """Confines this process. What a recipe changes in stand-ins and modules is undone after it."""

    def __init__(self, workspace, furnisher, results):
        self.workspace, self.furnisher, self.results = workspace, furnisher, results
        shutil.rmtree(furnisher.top, ignore_errors=True)
        os.mkdir(furnisher.top)
        self.store = StandIns(furnisher.top, results.environments)
        writable = [furnisher.top, furnisher.outputs, workspace.root, results.path]
        _restrict_thread(writable, [os.devnull])
        for stream in range(3):
            os.dup2(os.open(os.devnull, os.O_RDWR), stream)

    def audit(self, graphs, names, progress):
        """Dependencies come first, since they set variables for their dependents."""
        pending = [name for name in graphs.file_of if name in names]
        for file, group in groupby(pending, graphs.file_of.get):
            graph, wanted = graphs.read(file), set(group)
            for node in graph.in_order():
                if node.name in wanted and not node.external:
                    wanted.remove(node.name)
                    os.write(progress, f"{node.name}\n".encode())
                    self.results.add(node.name, *self._dry_run(graph, node))
            gc.collect()
            gc.freeze()

    def _dry_run(self, graph, node):
        signal.alarm(SECONDS_FOR_A_RECIPE)
        job = self.store.job(self.workspace, graph, node)
        tempfile.tempdir = str(job.stage / "tmp")  # as in a build
        try:
            loaded = self.workspace.catalog.load(node.name, node.namespace)
            with _globals_restored():
                run = DryRun(loaded, job, self.store, self.furnisher)
                run.run()
        except Exception as error:
            cause = f"the audit failed: {type(error).__name__}: {error}"
            return [Finding(GAP, "", cause, "", traceback.format_exc())], []
        finally:
            shutil.rmtree(job.stage.parent, ignore_errors=True)
            for name in {node.name, *self.furnisher.forget()}:
                self.store.discard(name)
        # Many steps meet one fault, and the reader meets what a step has met.
        gravest = {each.place: each for each in sorted(run.findings, key=_gravity)}
        return list(gravest.values()), run.run_environment.ops


@contextmanager
def _globals_restored():
    """Take back the names that a build puts in recipes' modules, or the next would find them."""
    before, real = {}, ModuleChangePropagator.__init__

    def remember(self, package):
        real(self, package)
        before.update({each: dict(vars(each)) for each in self._modules if each not in before})

    try:
        with patch.object(ModuleChangePropagator, "__init__", remember):
            yield
    finally:
        for module, names in before.items():
            vars(module).clear()
            vars(module).update(names)


def _gravity(finding):
    return finding.kind in FAILING, finding.kind == GAP, finding.step != "code"
