"""bin/check, in a clone whose ruff, mypy and pytest are stand-ins that say how they were run."""

import os
import shutil

import pytest

from support.launcher import Clone
from support.programs import write_script

FAKE_PYTHON = """\
echo "user $(id -u): $*"
case $2 in "$FAILING") exit 1;; esac
"""


def make_clone(folder):
    clone = Clone(folder)
    write_script(clone.path / "venv/bin/python", FAKE_PYTHON)
    (clone.path / "bin/lib/make-venv.sh").write_text('echo "${0%/bin/lib/*}/venv"')
    (clone.path / "venv/has-man").touch()
    clone.environ["PATH"] = "/usr/bin:/bin"
    return clone


def check(clone, *arguments, status=0, **options):
    process = clone.start(*arguments, command=[clone.path / "bin/check"], **options)
    printed, said = process.communicate()
    assert process.returncode == status, printed + said
    return [line for line in printed.splitlines() if line.startswith("user ")], printed + said


def test_it_runs_every_check_and_names_those_that_fail(tmp_path):
    runs, said = check(make_clone(tmp_path), status=1, env={"FAILING": "mypy"})
    assert [line.split()[3] for line in runs] == ["ruff", "ruff", "mypy", "pytest"]
    assert "Not run: the builds of real software" in said
    assert said.endswith("Failed: mypy\n")


def test_other_arguments_go_to_pytest(tmp_path):
    (run,), _ = check(make_clone(tmp_path), "--tests-only", "-m", "not long")
    assert run.endswith(" -m not long")


@pytest.mark.parametrize(
    ("arguments", "is_quick"),
    [("", True), ("-x", True), ("--all", False), ("tests/store", False), ("-k lock", False)],
)
def test_slow_tests_run_only_when_asked_for_or_selected(tmp_path, arguments, is_quick):
    (run,), said = check(make_clone(tmp_path), "--tests-only", *arguments.split())
    assert ("-m not slow" in run) == ("Not run: the slow tests" in said) == is_quick


def test_the_manual_is_built_strictly_with_tools_that_are_installed_once(tmp_path):
    clone = make_clone(tmp_path)
    (manual, _), said = check(clone, "--tests-only", "--docs")
    assert "mkdocs build --strict" in manual and ".[docs]" in said
    assert ".[docs]" not in check(clone, "--tests-only", "--docs")[1]


@pytest.mark.as_root
def test_root_runs_the_tests_only_when_it_asks_to(tmp_path):
    clone = make_clone(tmp_path)
    runs, said = check(clone, "--tests-only")
    assert "as the user nobody" in said
    assert [line.startswith("user 0:") for line in runs] == [False]
    assert check(clone, "--as-root", "--tests-only")[0][0].startswith("user 0:")

    (clone.tools / "id").symlink_to(shutil.which("id"))
    runs, said = check(clone, status=1, env={"PATH": os.fspath(clone.tools)})
    assert (runs, "pass --as-root" in said) == ([], True)
