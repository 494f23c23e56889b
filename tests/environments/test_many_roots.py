"""Environments of many roots: solved side by side, and with work that follows the change."""

import random
import shutil
import signal
from contextlib import suppress
from pathlib import Path

import pytest

from hpcpkg.cli import step_progress
from hpcpkg.cli.terminal import TerminalReporter
from hpcpkg.concretize.batches import BatchSolver
from hpcpkg.concretize.options import SolveOptions
from hpcpkg.concretize.solving import concretize
from hpcpkg.environments.changes.upgrading import plan_upgrade
from hpcpkg.environments.locking import lock
from hpcpkg.model.parser import parse_spec
from hpcpkg.solver.engine import Engine
from hpcpkg.solver.errors import SolveError, Unsatisfiable
from support.environments import Folder
from support.processes import is_alive, wait_for
from support.recipes import toy, write_pigeons
from support.reporting import WarningCollector
from support.terminals import on_terminal, without_escapes

HERE = SolveOptions(jobs=1)  # where `solves` sees them


def apps(site, count):
    toy(site, "lib", 'variant("fast", default=False)', versions=("3.0", "2.0", "1.0"))
    for number in range(count):
        site.recipe(f"app{number}", 'depends_on("lib")')
    return [f"app{number}" for number in range(count)]


def environment(site, specs, unify="false", more="", name="env"):
    listed = "".join(f"\n- {spec}" for spec in specs)
    return Folder(site, f"specs:{listed}\nconcretizer: {{unify: {unify}}}\n{more}", name)


def test_the_lockfile_does_not_depend_on_the_jobs_or_on_what_was_kept(site):
    specs = [f"{app} ^lib@{number % 3 + 1}" for number, app in enumerate(apps(site, 9))]
    folder, lockfiles = environment(site, specs), set()
    for jobs, is_kept in ((1, False), (4, False), (4, True), (1, True)):
        workspace = folder.workspace(overrides=[f"config:solve_cache:{is_kept}"])
        lock(workspace, SolveOptions(jobs=jobs), force=True)
        lockfiles.add(folder.lockfile.read_text())

    assert len(lockfiles) == 1


def test_only_what_has_changed_is_solved_again(site, solves):
    specs = apps(site, 12)
    site.recipe("apart")
    site.recipe("late")
    folder = environment(site, [*specs, "apart"])

    def solved():
        solves.clear()
        lock(folder.workspace(), HERE)
        return solves

    assert solved() == [*specs, "apart"]
    assert solved() == []
    environment(site, ["late", *specs[1:], "apart"])
    assert solved() == ["late"]
    site.recipe("apart", "# an edit")
    assert solved() == ["apart"]
    assert solved() == []


@pytest.mark.parametrize("unify", ["true", "when_possible"])
def test_roots_that_are_solved_together_are_not_solved_again(site, solves, unify):
    folder = environment(site, apps(site, 3), unify)
    lock(folder.workspace())
    lock(folder.workspace())

    assert solves == ["app0 app1 app2"]


def test_a_new_requirement_still_changes_settled_roots(site):
    folder = environment(site, specs := apps(site, 2))
    lock(folder.workspace())
    environment(site, specs, more="packages: {lib: {require: '@2'}}")
    lock(folder.workspace())

    assert sorted(folder.locked()) == ["app0@1.0", "app1@1.0", "lib@2.0"]


def test_a_lockfile_from_elsewhere_is_checked(site):
    specs = apps(site, 2)
    other = environment(site, specs, name="other")
    folder = environment(site, specs, more="packages: {lib: {require: '@2'}}")
    lock(other.workspace())
    lock(folder.workspace())
    shutil.copy(other.lockfile, folder.lockfile)
    lock(folder.workspace())

    assert "lib@3.0" not in folder.locked()


def test_all_failures_are_told_at_once_and_the_other_answers_kept(site, solves):
    good = apps(site, 3)
    site.recipe("needy", 'depends_on("lib@1")')
    bad = ["needy ^lib@2", "needy ^lib@3", "lib+fastt", "nosuch"]
    group = "{group: more, specs: [app0 ^lib@9]}"
    folder = environment(site, [good[0], *bad, *good[1:], group])

    with pytest.raises(SolveError) as failure:
        lock(folder.workspace(), HERE)

    assert failure.value.cause == "5 roots cannot be solved"
    told = "\n".join(failure.value.details)
    assert all(spec in told for spec in [*bad, "app0 ^lib@9"])
    assert len(failure.value.details) <= 9
    assert "did you mean +fast?" in Path(told.split()[-1]).read_text()
    assert not folder.lockfile.exists()
    solves.clear()
    lock(environment(site, good).workspace(), HERE)
    assert solves == []


def test_many_failures_take_a_dozen_lines(site):
    names = [f"unknown{number}" for number in range(30)]

    said = environment(site, names).run("concretize", status=1).stderr

    error = said[said.index("error: 30 roots cannot be solved") :].splitlines()
    assert len(error) <= 12
    report = next(line for line in error if "explained in" in line).split()[-1]
    assert all(f"named {name}\n" in Path(report).read_text() for name in names)


@pytest.mark.slow
def test_the_time_limit_is_for_each_root(site, solves):
    write_pigeons(site)
    specs = apps(site, 3)
    folder = environment(site, ["pigeons", *specs], more="config: {solve_time_limit: 2}")

    with pytest.raises(
        SolveError, match=r"^pigeons: the solve was stopped at its time limit of 2 s"
    ):
        lock(folder.workspace(), HERE)

    solves.clear()
    lock(environment(site, specs).workspace(), HERE)
    assert solves == []


@pytest.mark.slow
def test_ctrl_c_ends_the_workers_and_keeps_their_answers(site, solves):
    write_pigeons(site)
    specs = apps(site, 4)
    folder = environment(site, [*specs, "pigeons"])
    kept = site.workspace().cache_dir / "solves"
    process = site.start("-e", folder.path, "concretize")
    try:
        wait_for(lambda: len(list(kept.glob("[!.]*"))) == len(specs))
        workers = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=120)[0].endswith("interrupted\n")
    finally:
        process.kill()

    assert not any(map(is_alive, workers))
    lock(environment(site, specs).workspace(), HERE)
    assert solves == []


def test_a_log_gets_a_line_for_each_root_of_a_long_solve(site, monkeypatch, capsys):
    monkeypatch.setattr(step_progress, "QUIET_SECONDS", 0)
    folder = environment(site, apps(site, 8))

    lock(folder.workspace(reporter=TerminalReporter()), HERE)

    lines = [line.partition(" in ")[0] for line in capsys.readouterr().err.splitlines()]
    assert lines == ["solving 8 roots", *(f"[{n + 1}/8] solved app{n}" for n in range(8))]


def test_a_terminal_gets_a_bar(site):
    folder = environment(site, apps(site, 4))

    screen = without_escapes(on_terminal(site, "-e", folder.path, "concretize", "-q"))

    assert "solving 4 roots" in screen
    assert "4/4 solved app" in screen


def test_unify_names_every_root_that_clashes(site):
    specs = apps(site, 6)
    site.recipe("tool", 'variant("big", default=False)')
    specs[1:5] = ["app1 ^lib@1", "tool+big", "app3 ^lib@2", "tool~big"]

    with pytest.raises(Unsatisfiable) as failure:
        lock(environment(site, specs, "true").workspace())

    assert failure.value.cause == "app1 ^lib@1 app3 ^lib@2 cannot be satisfied"
    assert failure.value.details[-1] == "also, tool+big cannot go with tool~big"


def test_when_possible_grounds_as_often_for_many_roots_as_for_few(site, monkeypatch):
    names, programs = apps(site, 60), []
    real = Engine.__init__
    monkeypatch.setattr(Engine, "__init__", lambda *a, **k: programs.append(1) or real(*a, **k))

    def groundings(count):
        programs.clear()
        specs = [f"{name} ^lib@{number % 3 + 1}" for number, name in enumerate(names[:count])]
        lock(environment(site, specs, "when_possible", name=f"env{count}").workspace())
        return len(programs)

    assert groundings(6) == groundings(60)


@pytest.mark.parametrize("seed", range(4))
def test_when_possible_puts_each_root_in_the_first_batch_that_it_fits(site, seed):
    choose = random.Random(seed).choice
    for name in "abc":
        site.recipe(name, versions=("3", "2", "1"))
    for number in range(8):
        # A clash that comes through `old` is found only once that recipe is expanded.
        site.recipe(f"old{number}", f'depends_on("{choose("abc")}@{choose("123")}")')
        needs = f'depends_on("{choose("abc")}@{choose(["1", "2", "3", "1:2", "2:3"])}")'
        other = f'depends_on("old{number}", when="@1")\nconflicts("@2", when="^a")'
        site.recipe(f"app{number}", f"{needs}\n{other}", versions=("2", "1"))
    workspace = site.workspace()
    specs, expected = [], []
    for spec in (parse_spec(f"app{number}") for number in range(8)):
        for batch in (*expected, []):
            with suppress(Unsatisfiable):
                concretize(workspace, [*batch, spec], SolveOptions(explain=False))
                expected += [] if batch else [batch]
                batch.append(spec)
                specs.append(spec)
                break

    batches = BatchSolver(workspace, concretize, HERE).when_possible(specs)

    assert [list(some) for some, _ in batches] == expected
    assert len(expected) > 1


@pytest.mark.parametrize("is_kept", [True, False])
def test_when_possible_keeps_its_pins_though_pinned_roots_would_fit(site, is_kept):
    site.recipe("lib", versions=("2", "1"))
    site.recipe("tool", versions=("2", "1"))
    site.recipe("x", 'depends_on("lib@1")\ndepends_on("tool@1", type="build")')
    site.recipe("y", 'depends_on("lib")\ndepends_on("tool@2", type="build")')
    folder = environment(site, "xy", "when_possible", f"config: {{solve_cache: {is_kept}}}")
    first = lock(folder.workspace()).lockfile

    assert lock(folder.workspace()).lockfile == first


@pytest.mark.parametrize("unify", ["false", "true", "when_possible"])
def test_each_misspelt_root_is_named_whatever_unify_says(site, unify):
    bad = ["lib+fastt", "app1 ^lib@9", "app2 ^lib@9"]
    folder = environment(site, [apps(site, 3)[0], *bad], unify)

    with pytest.raises(SolveError, match="3 roots cannot be solved") as failure:
        lock(folder.workspace())

    assert all(spec in "\n".join(failure.value.details) for spec in bad)


def test_a_root_that_fails_alone_does_not_hide_a_clash_of_others(site):
    apps(site, 2)
    site.recipe("needy", 'depends_on("lib@1")')
    folder = environment(site, ["needy ^lib@2", "app0 ^lib@1", "app1 ^lib@3"], "true")

    with pytest.raises(SolveError) as failure:
        lock(folder.workspace())

    assert failure.value.details[0] == "needy ^lib@2 cannot be satisfied"
    assert any(line.startswith("app0 ^lib@1 app1 ^lib@3: ") for line in failure.value.details)


def test_a_settled_root_still_warns_of_typos(site, solves):
    folder = environment(site, apps(site, 1), more="packages: {lib: {version: [9]}}")
    reporters = [WarningCollector(), WarningCollector()]
    for reporter in reporters:
        lock(folder.workspace(reporter=reporter))

    assert reporters[0].messages == reporters[1].messages != []
    assert solves == ["app0"]


def test_a_root_whose_tool_the_site_has_dropped_is_not_settled(site):
    site.recipe("gen")
    site.recipe("app", 'depends_on("gen", type="build")')
    listed = site.configure(
        "packages", "packages: {gen: {externals: [{spec: gen@1.0, prefix: /usr}]}}"
    )
    site.run("install", "app")
    listed.unlink()
    folder = environment(site, ["app"])
    lock(folder.workspace())

    changes = lock(folder.workspace(), SolveOptions(fresh=True)).changes

    assert changes[0].reason == "this site lists no gen@1.0 in /usr"


def test_an_upgrade_solves_each_root_once(site, solves):
    folder = environment(site, specs := apps(site, 3))
    lock(folder.workspace())
    toy(site, "lib", versions=("4.0", "3.0"))
    solves.clear()

    plan_upgrade(folder.workspace(), frozenset(), HERE)

    assert solves == specs
