"""The work of an install follows what has changed. It is counted, and not timed."""

import os
from collections import Counter

import pytest

from hpcpkg.environment_files.lockfile import Lockfile, Root, write_lockfile
from hpcpkg.environments.activation import activate
from hpcpkg.environments.views import update_views
from hpcpkg.install.installer import install_graph
from hpcpkg.model.envops import EnvOp
from hpcpkg.model.graph import Graph
from hpcpkg.model.parser import parse_spec
from hpcpkg.modules import writing
from hpcpkg.shell.loading import load
from hpcpkg.store import receipt_reader
from support.counting import counting
from support.environments import Folder
from support.store import put, put_dense_graph, receipt_file

pytestmark = pytest.mark.first_run


@pytest.fixture(autouse=True)
def index_for_any_store(monkeypatch):
    monkeypatch.setattr(receipt_reader, "_BYTES_WITHOUT_INDEX", -1)


@pytest.fixture
def install(site, monkeypatch):
    """Installs a receipt's graph, and returns the packages whose modules were computed."""
    computed, module_text = [], writing.module_text

    def spy(kind, module, body):
        computed.append(module.name)
        return module_text(kind, module, body)

    def run(receipt):
        computed.clear()
        install_graph(site.workspace(), receipt.graph)
        return sorted(set(computed))

    monkeypatch.setattr(writing, "module_text", spy)
    return run


def opened(work, part):
    return [path for path in work["open"] if part in path]


def test_with_nothing_to_do_no_receipt_or_module_file_is_opened(site, install):
    *_, top = put_dense_graph(site.workspace().store, 12)
    with counting() as first:
        assert len(install(top)) == 12
    assert set(Counter(opened(first, "receipt.json")).values()) == {1}
    with counting() as again:
        assert install(top) == []
    assert opened(again, "receipt.json") + opened(again, f"{site.root}/modules/") == []
    assert install(put(site.workspace().store, "new", on=[top])) == ["new"]


def test_modules_are_computed_again_when_their_inputs_change(site, install):
    store = site.workspace().store
    _, middle, top = put_dense_graph(store, 3)
    install(top)
    next(site.root.glob("modules/tcl/p0/*")).unlink()
    assert install(top) == ["p0"]
    store.commit(middle._replace(environment=(EnvOp("set", "CHANGED", "yes"),)))
    assert install(top) == ["p1", "p2"]
    assert "CHANGED" in next(site.root.glob("modules/lmod/p2/*")).read_text()
    site.configure("modules", "modules: {tcl: {hide_implicits: true}}")
    assert install(top) == ["p0", "p1", "p2"]
    assert install(middle) == ["p1"]  # it is now explicit
    assert [name[0] for name in os.listdir(site.root / "modules/tcl/p1")] == ["1"]


@pytest.mark.parametrize("count", [6, 24])
def test_each_command_looks_at_a_receipt_a_fixed_number_of_times(site, count, monkeypatch):
    store, folder = site.workspace().store, Folder(site)
    lowest, *_, top = put_dense_graph(store, count)
    write_lockfile(
        folder.lockfile, Lockfile((Root("", parse_spec("a"), top.node.hash),), top.graph)
    )
    commands = {
        "install": lambda: install_graph(site.workspace(), top.graph),
        "views": lambda: update_views(folder.workspace()),
        "load": lambda: load(site.workspace().store, [parse_spec(top.node.name)], {}),
        "find": lambda: site.workspace().store.all(),
        "activate": lambda: activate(folder.workspace(), {}),
    }
    watched, stat, walk = str(receipt_file(store, lowest)), os.stat, Graph.closure
    looks, walks = Counter(), Counter()
    for name, command in commands.items():
        command()
        with monkeypatch.context() as patch:

            def counted_stat(path, name=name, **options):
                looks[name] += str(path) == watched
                return stat(path, **options)

            def counted_walk(*arguments, name=name):
                walks[name] += 1
                return walk(*arguments)

            patch.setattr(os, "stat", counted_stat)
            patch.setattr(Graph, "closure", counted_walk)
            command()
    assert looks == {"install": 2, "views": 1, "load": 1, "find": 1, "activate": 1}
    assert max(walks.values()) < 12
