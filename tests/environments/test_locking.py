import json
import shutil

import pytest

from hpcpkg.environments.locking import lock
from hpcpkg.solver.errors import Unsatisfiable
from support.environments import Folder
from support.recipes import toy


@pytest.fixture(autouse=True)
def toy_recipes(site):
    toy(site, "lib", 'variant("fast", default=False)', versions=("2.0", "1.0"))
    toy(site, "other", versions=("1.0",))
    toy(site, "app", 'depends_on("lib")\ndepends_on("other")')
    toy(site, "legacy", 'depends_on("lib@:1")')


def files_of(site):
    paths = (path for path in site.folder.rglob("*") if "cache" not in path.parts)
    return {path: path.is_file() and path.read_bytes() for path in paths}


@pytest.mark.slow
def test_adding_a_root_changes_no_pin_unless_it_must_and_then_says_why(site):
    folder = Folder(site, "specs: [app]")
    lock(folder.workspace())
    first = folder.locked()
    toy(site, "lib", 'variant("fast", default=False)', versions=("3.0", "2.0", "1.0"))
    toy(site, "other", versions=("2.0", "1.0"))
    toy(site, "tool", 'depends_on("lib")')
    folder.write("specs: [app, tool]")
    assert lock(folder.workspace()).changes == []
    assert first.items() < folder.locked().items()

    folder.write("specs: [app, tool, legacy]")
    said = folder.run("concretize").stderr
    assert f"changed lib@2.0/{first['lib@2.0'][:7]} to lib@1.0/" in said
    assert "version: @2.0 -> @1.0\n  why: legacy needs lib@:1 (" in said
    assert said.count("why: it depends on lib\n") == 2
    assert folder.locked()["other@1.0"] == first["other@1.0"]

    lock(folder.workspace(), force=True)
    assert "other@2.0" in folder.locked()


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ("specs: [app, lib+fast]", "you asked for lib+fast"),
        ("specs: [app ^lib@1]", "you asked for app ^lib@1"),
        ("specs: [app]\npackages: {lib: {require: +fast}}", "hpcpkg.yaml:3"),
    ],
)
def test_the_reason_for_a_change_is_named(site, keys, reason):
    folder = Folder(site, "specs: [app]")
    lock(folder.workspace())
    folder.write(keys)
    change = lock(folder.workspace()).changes[0]
    assert change.old.startswith("lib@2.0") and reason in change.reason


@pytest.mark.slow
@pytest.mark.parametrize(
    ("unify", "specs", "libs"),
    [
        ("true", "[app, legacy]", ["lib@1.0"]),
        ("false", "[app, legacy]", ["lib@1.0", "lib@2.0"]),
        ("when_possible", "[app, legacy]", ["lib@1.0"]),
        ("when_possible", "[legacy, lib@2, app]", ["lib@1.0", "lib@2.0"]),
    ],
)
def test_roots_are_solved_together_or_apart(site, unify, specs, libs):
    folder = Folder(site, f"specs: {specs}\nconcretizer: {{unify: {unify}}}")
    lock(folder.workspace())
    text = folder.lockfile.read_text()
    assert [name for name in folder.locked() if name.startswith("lib@")] == libs
    assert lock(folder.workspace()).changes == [] and folder.lockfile.read_text() == text


def test_roots_that_disagree_leave_no_lockfile(site):
    folder = Folder(site, "specs: [legacy, lib@2]")
    with pytest.raises(Unsatisfiable) as caught:
        lock(folder.workspace())
    assert "unify: false" in caught.value.hint and not folder.lockfile.exists()


@pytest.mark.slow
def test_one_file_holds_two_flavours_each_with_a_view(site):
    folder = Folder(
        site,
        """
        specs:
        - {group: slow, specs: [app]}
        - {group: fast, specs: [app], override: {packages: {all: {variants: +fast}}}}
        view: {slow: {root: slow, group: slow}, fast: {root: fast, group: fast}}
        """,
    )
    folder.run("install")
    assert "~fast" in (folder.path / "slow/bin/lib").read_text()
    assert "+fast" in (folder.path / "fast/bin/lib").read_text()
    site.run("env", "create", "copy", folder.lockfile)
    assert "locked" not in site.run("-e", "copy", "install").stderr


@pytest.mark.slow
def test_a_group_that_overrides_the_build_environment_installs_under_the_usual_hash(site):
    override = "{config: {build_environment: {set: {WORD: x}}}}"
    folder = Folder(site, f"specs:\n- {{group: own, specs: [lib], override: {override}}}")
    folder.run("install")
    (plain,) = json.loads(site.run("spec", "--json", "--fresh", "lib").stdout)["roots"]
    assert plain in folder.lockfile.read_text()


@pytest.mark.slow
def test_a_lockfile_installs_with_no_solver_or_names_the_changed_recipe(site):
    folder = Folder(site, "specs: [app]")
    lock(folder.workspace())
    locked = folder.locked()
    recipe = toy(site, "other", files={"changed": ""})
    refusal = folder.run("install", status=1).stderr
    assert "the recipe of other has changed" in refusal and str(recipe) in refusal
    assert "concretize --force" in refusal and not (site.root / "store/lib").exists()

    toy(site, "other", versions=("2.0", "1.0"))
    imports = folder.run("install", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "hpcpkg.model.graph" in imports and "clingo" not in imports
    found = json.loads(site.run("find", "--json").stdout)
    assert {node["hash"] for node in found} == set(locked.values())


def newer(text):
    return text.replace('"format": 1', '"format": 99', 1)


def conflicted(text):
    return text.replace('  "roots": [\n', '<<<<<<< HEAD\n  "roots": [\n=======\n>>>>>>> other\n', 1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (newer, "has format 99"),
        (conflicted, "hpcpkg.lock:3: the lockfile has merge-conflict marks"),
    ],
)
def test_a_lockfile_that_cannot_be_trusted_is_refused_and_nothing_changes(site, spoil, words):
    folder = Folder(site, "specs: [app]")
    lock(folder.workspace())
    folder.lockfile.write_text(spoil(folder.lockfile.read_text()))
    before = files_of(site)
    for command in (
        ["install"],
        ["install", "--add", "legacy"],
        ["concretize"],
        ["mirror", "create", "-d", site.folder / "mirror"],
        ["env", "create", "copy", folder.lockfile],
    ):
        assert words in folder.run(*command, status=1).stderr
    assert files_of(site) == before


@pytest.mark.slow
def test_a_dry_run_and_spec_write_nothing(site):
    folder = Folder(site, "specs: [legacy]")
    assert folder.run("install", "--dry-run").stdout.count("build ") == 2
    assert "^lib@1.0" in folder.run("spec").stdout
    assert [path.name for path in folder.path.iterdir()] == ["hpcpkg.yaml"]


@pytest.mark.slow
def test_a_mirror_carries_sources_includes_and_recipes_for_another_machine(site, tmp_path):
    site.recipe("packed", "def install(self, ctx): ctx.copy('a', 'a')", files={"a": "text"})
    site.configure("repos", "")
    site.configure("machines", "machines: {old: {target: x86_64, glibc: '2.17'}}")
    folder = Folder(site, "include: [more.yaml]\nrepos: [recipes]")
    (folder.path / "more.yaml").write_text("specs: [packed]")
    site.repo.rename(folder.path / "recipes")
    mirror = tmp_path / "mirror"
    folder.run("--machine", "old", "mirror", "create", "-d", mirror)
    locked = folder.locked()
    assert '"libc": "2.17"' in folder.lockfile.read_text()
    said = folder.run("mirror", "create", "-d", tmp_path / "two", "--lockfile", folder.lockfile)
    assert "1 added" in said.stderr
    for path in (folder.path, site.root / "cache/downloads", site.folder / "sources"):
        shutil.rmtree(path)

    site.run("mirror", "add", "carried", mirror)
    site.run("env", "create", "far", mirror / "environment")
    site.run("-e", "far", "install")
    assert site.prefix("packed").name == f"1.0-{locked['packed@1.0']}"
