import json
import shutil
import stat
import subprocess
from pathlib import Path

import pytest

from hpcpkg.base.errors import FormatError, HpcpkgError
from hpcpkg.cli.moves import print_moves
from hpcpkg.concretize.moves import moves_between
from hpcpkg.environments.changes.history import History, parse_state
from hpcpkg.environments.changes.rollback import forget_states, plan_rollback, roll_back
from hpcpkg.environments.editing import add_specs, remove_specs, tentatively_added
from hpcpkg.environments.installing import install_environment
from hpcpkg.environments.locking import is_current, lock
from hpcpkg.environments.registry import ensure_registered, forget
from hpcpkg.fetch.retriever import Retriever
from hpcpkg.install.options import InstallOptions
from hpcpkg.model.parser import parse_spec
from hpcpkg.ops.uninstall import InUse, plan_gc, plan_uninstall, uninstall
from hpcpkg.schedule.events import Observer
from support.environments import Folder
from support.git import commit, git
from support.recipes import script, toy

pytestmark = pytest.mark.slow

MANIFEST = """\
# My stack
hpcpkg:
  specs:
  - lib@1.0   # the paper used this
  - "other"
"""


@pytest.fixture
def folder(site):
    toy(
        site,
        "lib",
        'variant("kind", default="a", values=("a", "b"))',
        versions=("1.0", "2.0", "3.0"),
    )
    toy(site, "other")
    toy(site, "extra")
    folder = Folder(site)
    folder.manifest.write_text(MANIFEST)
    return folder


def install(folder):
    workspace = folder.workspace()
    if not is_current(workspace.environment):
        lock(workspace)
    install_environment(workspace, (), InstallOptions(), Observer(), Retriever(workspace.sources))
    return folder.lockfile.read_bytes()


def add(folder, *texts):
    add_specs(folder.workspace(), list(map(parse_spec, texts)))


def shown(folder, name="lib"):
    return subprocess.check_output([folder.view / "bin" / name], text=True).split()[0]


def garbage(site):
    return sorted(home.label.partition("/")[0] for home in plan_gc(site.workspace()))


def test_an_upgrade_and_its_rollback(site):
    toy(site, "lib")
    toy(site, "app", 'depends_on("lib")')
    folder = Folder(site, "specs: [app]")
    first = install(folder)
    shutil.rmtree(History(folder.path).folder)  # as an earlier release left it
    script(site, "lib", "exit 1", versions=("1.0", "2.0"))
    dry = folder.run("upgrade", "--dry-run", "lib")
    assert dry.stdout == "^ lib  1.0 -> 2.0\n~ app  1.0, another build, for lib\n"
    assert "would build 2 packages: lib, app" in dry.stderr
    assert "the lockfile and the view are as they were" in folder.run("upgrade", status=1).stderr
    assert folder.lockfile.read_bytes() == first and shown(folder) == "lib@1.0"

    toy(site, "lib", versions=("1.0", "2.0"))
    folder.run("upgrade", "-j1")
    assert shown(folder) == "lib@2.0"
    said = site.run("gc", "-y").stderr
    assert "kept only for rollback: 44 B in 2 packages" in said and "rollback --forget" in said
    assert "rollback --forget" in site.run("uninstall", "-yR", "lib@1", status=1).stderr
    assert [line[:5] for line in folder.run("rollback", "-l").stdout.splitlines()] == [
        "    1",
        "*   2",
    ]

    shutil.rmtree(site.repo / "packages")  # so nothing can be solved or built
    assert folder.run("rollback").stdout.startswith("v lib  2.0 -> 1.0\n")
    assert folder.lockfile.read_bytes() == first and shown(folder) == "lib@1.0"
    with pytest.raises(HpcpkgError, match="has no earlier state"):
        roll_back(folder.workspace())
    roll_back(folder.workspace(), 2)
    assert shown(folder) == "lib@2.0" and forget_states(folder.workspace()) == 1
    said = site.run("gc", "-y").stderr
    assert "(22 B)" in said and "freed 44 B in 2 packages" in said


def test_the_manifest_goes_back_too_and_keeps_what_the_user_wrote(site, folder):
    first = install(folder)
    add(folder, "lib@2.0", "extra")
    assert "- lib@2.0   # the paper used this\n" in folder.manifest.read_text()
    second, text = install(folder), folder.manifest.read_text()
    remove_specs(folder.workspace(), [parse_spec("lib")])
    install(folder)
    roll_back(folder.workspace())
    assert (folder.manifest.read_text(), folder.lockfile.read_bytes()) == (text, second)

    toy(site, "later")
    edits = "  - later  # not installed yet\n  env_vars: {set: {A: b}}\n"
    folder.manifest.write_text(text + edits)
    assert list(map(str, plan_rollback(folder.workspace(), 1).edits)) == [
        "lib@2.0 out of specs",
        "extra out of specs",
        "lib@1.0 back in specs",
    ]
    roll_back(folder.workspace(), 1)
    assert (folder.manifest.read_text(), folder.lockfile.read_bytes()) == (MANIFEST + edits, first)
    kept = History(folder.path).folder.glob("hpcpkg.yaml.kept*")
    assert text + edits in [path.read_text() for path in kept]

    # A matrix goes back whole. An install that failed is undone, and is no state.
    folder.manifest.write_text(MANIFEST)
    script(site, "broken", "exit 1")
    folder.write("specs: [other, {matrix: [[lib, broken], ['@1.0']]}]")
    with pytest.raises(HpcpkgError):
        install(folder)
    assert roll_back(folder.workspace()).number == 1
    assert folder.roots() == ["lib@1.0", "other"] and install(folder) == first


def test_edits_that_were_never_locked_are_the_last_change(site, folder):
    install(folder)
    add(folder, "extra")
    second, text = install(folder), folder.manifest.read_text()
    bad = text.replace("lib@1.0", "lib@9").replace('  - "other"\n', "") + "  pip: [six==99]\n"
    folder.manifest.write_text(bad)
    said = folder.run("rollback").stderr
    assert "put lib@1.0 back in place of lib@9 in" in said and "took six==99 out of pip" in said
    assert (folder.manifest.read_text(), folder.lockfile.read_bytes()) == (text, second)
    assert bad in [path.read_text() for path in History(folder.path).folder.glob("*.kept*")]
    roll_back(folder.workspace())
    assert folder.manifest.read_text() == MANIFEST


def test_an_edit_of_another_file_does_not_cost_the_change_before_it(site, folder):
    included = folder.path / "more.yaml"
    folder.write("include: [more.yaml]\nspecs: [$more]")
    for names in ("lib", "lib, other", "lib, other, extra"):
        included.write_text(f"definitions: [{{more: [{names}]}}]")
        last = install(folder)
    included.write_text("definitions: [{more: [lib@9, other, extra]}]")
    assert "take lib@9 out of specs" in folder.run("rollback", status=1).stderr
    assert folder.lockfile.read_bytes() == last
    included.write_text(f"definitions: [{{more: [{names}]}}]")
    assert [roll_back(folder.workspace()).number for _ in range(2)] == [2, 1]


def test_the_last_states_are_private_move_with_the_environment_and_outlast_damage(site, folder):
    site.configure("config", "config: {rollback_states: 1}")
    install(folder)
    folder.manifest.chmod(0o600)
    for version in ("2.0", "3.0"):
        add(folder, f"lib@{version}")
        install(folder)
    history = History(folder.path)
    assert history.numbers() == [2, 3] and garbage(site) == ["lib@1.0"]
    assert stat.S_IMODE(history.path(2).stat().st_mode) == 0o600

    whole = history.path(2).read_bytes()
    history.path(2).write_bytes(whole[:50])
    install(folder)
    assert garbage(site) == ["lib@1.0"]
    with pytest.raises(FormatError, match=r"2\.json is damaged"):
        roll_back(folder.workspace())
    history.path(2).write_bytes(whole)

    folder.path.rename(site.folder / "moved")
    moved = Folder(site, "specs: [lib@3.0, other]", name="moved")
    ensure_registered(moved.workspace())
    forget(site.workspace().store, folder.path)
    assert garbage(site) == ["lib@1.0"]
    with pytest.raises(InUse):
        plan_uninstall(site.workspace(), [parse_spec("lib@2")])
    moved.lockfile.write_text("<<<<<<< ours\n")
    assert roll_back(moved.workspace()).number == 3

    homes = plan_uninstall(site.workspace(), [parse_spec("lib@2")], force=True)
    uninstall(site.workspace(), homes, force=True)
    with pytest.raises(HpcpkgError, match="no longer wholly installed"):
        roll_back(moved.workspace())
    roll_back(moved.workspace(), force=True)
    assert shown(moved) == "lib@3.0"
    install(moved)
    assert shown(moved) == "lib@2.0"


@pytest.mark.parametrize(
    ("keys", "new", "roots"),
    [
        ("specs: [lib@1.0, other]", "lib@2.0", ["lib@2.0", "other"]),
        ("specs: [lib kind=a, lib@1.0]", "lib kind=b", ["lib kind=b", "lib@1.0"]),
        ("specs: ['lib@1:']", "lib@:2", ["lib@1:", "lib@:2"]),
        ("specs: [lib@1.0]\nconcretizer: {unify: false}", "lib@2.0", ["lib@1.0", "lib@2.0"]),
    ],
)
def test_a_new_root_replaces_only_what_cannot_stay_beside_it(folder, keys, new, roots):
    folder.write(keys)
    add(folder, new)
    assert folder.roots() == roots


@pytest.mark.parametrize(
    ("new", "cause"),
    [
        ("lib@1.33", "lib has no version 1.33"),
        ("extra+sharde", "extra has no variant sharde"),
        ("lib kind=c", "c is not a value"),
        ("extra ^lbi", "lbi"),
        ("lib@2.0 ^other", "cannot be solved, so it does not replace lib@1.0"),
    ],
)
def test_a_spec_that_nothing_meets_is_not_added(folder, new, cause):
    with pytest.raises(HpcpkgError, match=cause):
        add(folder, "extra", new)
    assert folder.manifest.read_text() == MANIFEST


def test_the_version_of_an_external_can_be_added(site, folder):
    external = f"{{spec: lib@7, prefix: {site.folder}}}"
    folder.write(f"specs: [lib@1.0]\npackages: {{lib: {{externals: [{external}]}}}}")
    add(folder, "lib@7")
    assert folder.roots() == ["lib@7"]


def test_a_ref_replaces_another_and_the_release_replaces_it(site, folder):
    repository = site.folder / "lib.git"
    commit(repository, {"a": "1"})
    git(repository, "branch", "feat/y")
    toy(site, "lib", f'git = "{repository.as_uri()}"')
    folder.write("specs: [lib@1.0]")
    for text, ref in (("git.main=1.0", "main"), ("git.feat/y=1.0", "feat/y"), ("1.0", None)):
        add(folder, f"lib@{text}")
        (node,) = lock(folder.workspace()).lockfile.graph.root_nodes
        assert folder.roots() == [f"lib@{text}"] and (node.git and node.git.ref) == ref
    folder.write("specs: [{matrix: [[lib], ['@git.main=1.0'], [kind=b]]}]")
    assert folder.roots() == ["lib@git.main=1.0 kind=b"]


def test_a_failed_install_puts_a_replaced_root_back(folder):
    workspace = folder.workspace()
    with pytest.raises(HpcpkgError), tentatively_added(workspace, [parse_spec("lib@9")]):
        lock(workspace)
    assert folder.manifest.read_text() == MANIFEST


def test_the_stored_formats_open(tmp_path):
    samples = Path(__file__).parents[1] / "formats/history-1"
    history = History(tmp_path)
    shutil.copytree(samples, history.folder)
    assert history.position() == (1, "")
    state = parse_state(history.path(1).read_bytes(), "the sample")
    assert [str(root.spec) for root in state.parsed().roots] == ["lib@1.0", "other"]
    assert state.manifest == "hpcpkg:\n  specs:\n  - lib@1.0\n  - other\n"
    assert history.held_hashes() == (set(json.loads(history.path(1).read_text())["hashes"]), True)


def test_a_branch_moves_down_in_a_rollback(site, folder, capsys):
    repository, graphs = site.folder / "lib.git", []
    toy(site, "lib", f'git = "{repository.as_uri()}"')
    folder.write("specs: [lib@git.main=1.0]")
    for text in "12":
        commit(repository, {"a": text})
        graphs.append(lock(folder.workspace(), force=True).lockfile.graph)
    print_moves(moves_between(*graphs))
    print_moves(moves_between(*reversed(graphs)), is_back=True)
    assert [line[0] for line in capsys.readouterr().out.splitlines()] == ["^", "v"]
