"""Sets a build up as hpcpkg does, over prefixes in which nothing was built.

Each is a folder with one command that does nothing. Python and Perl are the host's.
"""

import io
import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from unittest.mock import patch

from configure_call import configure_words
from hpcpkg.build.environment import build_context
from hpcpkg.build.job import BuildSlot
from hpcpkg.install.jobs import job_for
from hpcpkg.model.receipt import Receipt
from hpcpkg.recipe.layout import default_offer, search_path_ops
from hpcpkg_spack.api import finding

_REAL_COMMANDS = {"python": os.path.realpath(sys.executable), "perl": shutil.which("perl")}


@contextmanager
def stand_ins():
    with TemporaryDirectory() as folder:
        yield StandIns(Path(folder).resolve())


class StandIns:
    """A store with one prefix for each name."""

    def __init__(self, folder):
        self.folder, self.store = folder, folder / "store"

    def prefix(self, name):
        prefix = self.store / name
        if prefix.exists():
            return prefix
        if name == "python-venv":
            subprocess.run([sys.executable, "-m", "venv", "--without-pip", prefix], check=True)
            return prefix
        for folder in ("bin", "lib", "include"):
            (prefix / folder).mkdir(parents=True)
        (prefix / "bin" / name).symlink_to(_REAL_COMMANDS.get(name) or shutil.which("true"))
        return prefix

    def put(self, *paths):
        """Make empty files, each given as ``NAME/PATH``."""
        for path in paths:
            name, _, rest = path.partition("/")
            (self.prefix(name) / rest).touch(0o755)

    def job(self, workspace, graph, node):
        """The job that builds ``node``, in an empty source tree."""
        job = job_for(workspace, graph, node, Path(mkdtemp(dir=self.folder)))
        (job.stage / "source").mkdir(parents=True)
        below = (each for each in job.graph.nodes.values() if each is not node)
        receipts = {each.hash: self._receipt(graph, each) for each in below}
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
        prefix = Path(node.external.prefix) if node.external else self.prefix(node.name)
        compilers = node.external.attributes.get("compilers", {}) if node.external else {}
        offer = default_offer(prefix)._replace(commands=compilers)
        return Receipt(graph.below(node), prefix, tuple(search_path_ops(prefix)), offer=offer)


def _example(wildcard):
    """Text that one wildcard of a pattern matches."""
    return wildcard[1] or "x"
