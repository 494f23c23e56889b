"""An update changes only part of a view, and gives what a view made from nothing has."""

import os
import random
import signal
import sys
import warnings
from itertools import count
from pathlib import Path

import pytest

from hpcpkg.base.listings import read_listing
from hpcpkg.environments.trees.merging import Member
from hpcpkg.environments.trees.publishing import Contents, publish, remove_view
from hpcpkg.environments.view_venv import Venv
from hpcpkg.model.receipt import Receipt
from hpcpkg.store import Store
from support import CHECKOUT, make_graph, make_node
from support.counting import counting
from support.files import listing, write

SITE = "lib/python3.99/site-packages"
FOLDERS = ["", "bin", "lib", "lib/x", "lib64", "share/x/y", "x", SITE, SITE.replace("lib", "lib64")]


def put(folder, name, files, links=()):
    store, node = Store(folder / "store"), make_node(name)
    prefix = store.home(node)
    prefix.mkdir(parents=True)
    for path, text in [*files.items(), *links]:
        try:
            (prefix / path).parent.mkdir(parents=True, exist_ok=True)
            (prefix / path).write_text(text) if path in files else (prefix / path).symlink_to(text)
        except OSError:
            continue  # a file and a folder were drawn for one path
    store.commit(receipt := Receipt(make_graph(node), prefix))
    return Member(receipt, "")


def show(root, members, venv=None, **options):
    """Publish a view, and return its problems and warnings."""
    warned = []
    root.parent.mkdir(exist_ok=True)
    problems = publish(
        root, Contents(members, "symlink", venv), root.parent, warned.append, **options
    )
    let_the_clock_tick(root)
    return problems + warned


def let_the_clock_tick(root):
    """Make the listings later than their folders, as they are unless a view is tiny."""
    for file in root.with_name("._view").glob(".*.json"):
        written = file.stat().st_mtime_ns
        while file.stat().st_mtime_ns == written:
            os.utime(file)


def entries(root):
    """Each link's target, each folder's mode and each file's text, by path."""
    found = {}
    for parent, folders, files in os.walk(root):
        for path in (Path(parent, name) for name in (*folders, *files)):
            if path.is_symlink():
                value = os.readlink(path)
            else:
                value = path.stat().st_mode if path.is_dir() else path.read_text()
            found[str(path.relative_to(root))] = value
    return found


def random_package(folder, name, draw):
    def path():
        return os.path.join(draw.choice(FOLDERS), draw.choice(["a", "b", "x", name]))

    files = {path(): draw.choice(["same", name]) for _ in range(draw.randrange(8))}
    if draw.random() < 0.5:
        files[f"bin/{draw.choice(['tool', name])}"] = f"#!/usr/bin/python3\n{name}"
    links = [("lib64", "lib"), ("lib/up", ".."), ("share/gone", "nowhere"), ("x", "share/x")]
    member = put(
        folder, name, files, [each for each in draw.sample(links, 1) if each[0] not in files]
    )
    if draw.random() < 0.2 and not os.path.lexists(added := member.receipt.prefix / "a"):
        added.write_text("added to the prefix")
    return member


def disturb(root, draw, mine):
    """Do what users, Python and the purging of scratch space do to a view."""
    tree = draw.choice([root.resolve(), root.resolve(), root.with_name("._view") / ".spare"])
    folder = Path(draw.choice(sorted(parent for parent, _, _ in os.walk(tree))))
    links = sorted(path for path in folder.iterdir() if path.is_symlink())
    action = draw.choice(["add", "delete", "compile", "chmod"])
    if action == "add":
        mine.append(name := f"mine-{len(mine)}")
        write(folder / name, name)
    elif action == "delete" and links:
        draw.choice(links).unlink()
    elif action == "compile":
        write(folder / "__pycache__/a.pyc", "")
    elif action == "chmod" and folder != tree:
        folder.chmod(0o775)


@pytest.mark.parametrize("seed", range(int(os.environ.get("HPCPKG_TEST_SEEDS", 8))))
def test_an_updated_view_equals_one_made_from_nothing(tmp_path, seed, monkeypatch):
    monkeypatch.setattr("hpcpkg.environments.venv.seeding._copies", lambda venv: [])
    draw, root, mine = random.Random(seed), tmp_path / "env/view", []
    packages = [random_package(tmp_path, f"p{number}", draw) for number in range(6)]
    members, is_venv = [], draw.random() < 0.5
    for step in range(8):
        changed = draw.choice(packages)
        others = [each for each in members if each.receipt != changed.receipt]
        if others == members or draw.random() < 0.4:
            place = draw.choice(["", "", "", "x", "opt/in"])
            others.insert(draw.randint(0, len(others)), changed._replace(folder=place))
        members, is_venv = others, is_venv != (draw.random() < 0.2)
        users = tuple(each.receipt.node.hash for each in members)
        venv = Venv(root, Path(sys.executable), "3.99.0", "3.99", users, ()) if is_venv else None

        said = [line for line in show(root, members, venv) if not line.startswith("kept in")]
        fresh = tmp_path / f"fresh{step}/view"
        assert said == show(fresh, members, venv)
        found, expected = entries(root), entries(fresh)
        needed = {str(above) for path in found if "mine-" in path for above in Path(path).parents}
        for path in found.keys() - expected.keys():
            is_in_theirs = "__pycache__" in path and path.partition("/__pycache__")[0] in needed
            assert "mine-" in path or path in needed or is_in_theirs
        assert expected.keys() <= found.keys()
        assert all(found[path] == expected[path] for path in expected.keys() - needed)
        kept = entries(root.parent).items()
        assert sorted(text for path, text in kept if "mine-" in path) == sorted(mine)
        for _ in range(draw.randrange(3)):
            disturb(root, draw, mine)


@pytest.mark.parametrize("size", [3, 12])
def test_adding_and_removing_a_package_touches_only_its_files(tmp_path, size):
    def package(name):
        paths = (f"share/{name}/{number // 5}/{number}" for number in range(20))
        return put(tmp_path, name, dict.fromkeys([f"bin/{name}", *paths], ""))

    root, members = tmp_path / "env/view", [package(f"p{number}") for number in range(size)]
    new = put(tmp_path, "new", {"bin/new": "", "share/new/a": ""})
    show(root, members)
    write(root / "share/notes", "mine")
    for wanted, links in (([*members, new], 2), (members, 0), ([new, *members], 2)):
        with counting() as work:
            show(root, wanted)
        # Once in the new tree, and once in its spare. One more link is the view's root.
        assert len(work["os.symlink"] + work["os.link"]) == 2 * links + 1
        assert not [path for path in work["os.scandir"] if "/share/p" in path]
        assert not [path for path in work["os.remove"] if "/p" in path.partition("/._view/")[2]]
        assert (root / "bin/new").exists() == bool(links) and (root / "share/notes").is_file()


def test_regenerating_reads_the_prefixes_again(tmp_path):
    root, one = tmp_path / "env/view", put(tmp_path, "one", {"share/one/a": ""})
    show(root, [one])
    write(one.receipt.prefix / "share/one/b", "")
    show(root, [one], whole=True)
    show(root, [one, put(tmp_path, "two", {"bin/two": ""})])
    assert sorted(os.listdir(root / "share/one")) == ["a", "b"]


def killed_at(moment, work):
    """Run ``work`` in a child that is killed before its change number ``moment``, if it has one."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        child = os.fork()
    if not child:
        events = [
            f"os.{name}" for name in ("symlink", "link", "rename", "remove", "mkdir", "rmdir")
        ]
        changes, status = count(), 1
        try:
            sys.addaudithook(
                lambda event, _: (
                    event in events
                    and next(changes) == moment
                    and os.kill(os.getpid(), signal.SIGKILL)
                )
            )
            work()
            status = 0
        finally:
            os._exit(status)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, -signal.SIGKILL)
    return bool(status)


@pytest.mark.slow
def test_a_kill_at_any_step_leaves_a_whole_view_and_the_users_files(tmp_path):
    base, old, new = (put(tmp_path, name, {f"bin/{name}": ""}) for name in ("base", "old", "new"))
    for moment in count():
        root = tmp_path / f"env{moment}/view"
        show(root, [base, old])
        write(root / "bin/mine", "mine")
        was_killed = killed_at(moment, lambda root=root: show(root, [base, new]))
        assert {*os.listdir(root / "bin")} - {"mine"} in ({"base", "old"}, {"base", "new"})
        show(root, [old, new])
        assert sorted(os.listdir(root / "bin")) == ["mine", "new", "old"]
        remove_view(root, lambda message: None)
        assert [each for each in listing(root.parent) if ".tmp" not in each] == [
            "view.kept/bin/mine"
        ]
        if not was_killed:
            break
    assert moment > 15


def test_a_listing_of_format_2_still_opens():
    found = read_listing(CHECKOUT / "tests/formats/listing-2.json")
    assert found.files == {"bin": None, "bin/a": "/store/one/bin/a", "bin/b": "/store/two/bin/b"}
    assert found.folders["bin"].names == "a/b"
    assert found.folders["bin"].clashes == [("one@1.0/aaaaaaa", "two@1.0/bbbbbbb", "bin/a")]
