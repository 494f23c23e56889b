"""Sets a build up as hpcpkg does, over prefixes in which nothing was built.

Each is a folder with one command that does nothing. Python and Perl are the host's.
"""

import io
import os
import re
import shutil
import sys
import venv
from contextlib import contextmanager, redirect_stdout
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from unittest.mock import patch

from configure_call import configure_words
from hpcpkg.build.environment import build_context
from hpcpkg.build.job import BuildSlot
from hpcpkg.build.stage import claim_stage
from hpcpkg.install.jobs import job_for
from hpcpkg.model.receipt import Receipt
from hpcpkg.recipe.layout import default_offer, search_path_ops
from hpcpkg_spack.api import finding
from hpcpkg_spack.importer import make_importable

_TRUE = shutil.which("true")
_REAL_COMMANDS = {"python": os.path.realpath(sys.executable), "perl": shutil.which("perl")}


@contextmanager
def stand_ins():
    with TemporaryDirectory() as folder:
        yield StandIns(Path(folder).resolve())


class StandIns:
    """A store with one prefix for each name. ``environments`` has what some of them set."""

    def __init__(self, folder, environments=None):
        self.folder, self.store = Path(folder), Path(folder, "store")
        self.environments, self._prefixes = {} if environments is None else environments, {}

    def prefix(self, name):
        if name not in self._prefixes:
            self._prefixes[name] = self._make(name)
        return self._prefixes[name]

    def discard(self, name):
        """Remove the prefix of ``name``, so that it is made anew."""
        shutil.rmtree(self._prefixes.pop(name, self.store / name), ignore_errors=True)

    def _make(self, name):
        prefix = self.store / name
        if name == "python-venv":
            venv.create(prefix, symlinks=True)
            return prefix
        for folder in ("bin", "lib", "include"):
            (prefix / folder).mkdir(parents=True)
        (prefix / "bin" / name).symlink_to(_REAL_COMMANDS.get(name, _TRUE))
        return prefix

    def put(self, *paths):
        """Make empty files, each given as ``NAME/PATH``."""
        for path in paths:
            name, _, rest = path.partition("/")
            (self.prefix(name) / rest).touch(0o755)

    def job(self, workspace, graph, node):
        """The job that builds ``node``, in an empty source tree."""
        job = job_for(workspace, graph, node, Path(mkdtemp(dir=self.folder)))
        claim_stage(job.stage)
        (job.stage / "source").mkdir()
        below = (each for each in job.graph.nodes.values() if each is not node)
        receipts = {each.hash: self._receipt(job.graph, each) for each in below}
        return job._replace(prefix=self.prefix(node.name), receipts=receipts)

    def arguments(self, workspace, graph):
        """What the root, a recipe of Spack's, gives configure or cmake; a string is a failure."""
        node = graph.root_nodes[0]
        try:
            recipe = workspace.catalog.load(node.name, node.namespace)
            with redirect_stdout(io.StringIO()):
                ctx = build_context(self.job(workspace, graph, node), recipe, BuildSlot())
                with recipe.running(ctx) as package:
                    return configure_words(package, package.builder)
        except Exception as error:
            return f"{type(error).__name__}: {error}"

    def furnishing(self):
        """Within this, a library or header that is looked for in vain comes into being."""
        make_importable([])  # or recipes would be given the replacement, for good
        real = finding.find

        def find(root, files, *args, **options):
            if str(root).startswith(str(self.store)) and not real(root, files, *args, **options):
                for pattern in [files] if isinstance(files, str) else files:
                    path = Path(root, re.sub(r"[*?]|\[(.).*?\]", _example, pattern))
                    if path.suffix in (".so", ".a", ".h"):
                        path.parent.mkdir(parents=True, exist_ok=True)
                        path.touch()
            return real(root, files, *args, **options)

        return patch.object(finding, "find", find)

    def _receipt(self, graph, node):
        own = graph._replace(roots=(node.hash,))
        if node.external:
            prefix, attributes = Path(node.external.prefix), node.external.attributes
            offer = _layout(prefix)[1]._replace(commands=attributes.get("compilers", {}))
            return Receipt(own, prefix, _layout(prefix)[0], offer=offer)
        prefix = self.prefix(node.name)
        ops, offer = _layout(prefix)
        return Receipt(own, prefix, (*ops, *self.environments.get(node.name, ())), offer=offer)


@cache
def _layout(prefix):
    return tuple(search_path_ops(prefix)), default_offer(prefix)


def _example(wildcard):
    """Text that one wildcard of a pattern matches."""
    return wildcard[1] or "x"
