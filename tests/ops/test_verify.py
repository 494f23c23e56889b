import shutil

import pytest

from support.recipes import library, program


@pytest.fixture
def stack(site):
    library(site, "answer")
    program(site, "ask", uses="answer", body='depends_on("answer")')
    site.run("install", "ask")
    return site


@pytest.mark.slow
def test_each_kind_of_damage_is_named_and_mended(stack):
    assert stack.run("verify").stdout == ""
    prefix = stack.prefix("answer")
    (prefix / "include/answer.h").write_text("int answer(long);\n")
    (prefix / "lib/libanswer.so").unlink()
    (prefix / "lib/stray").touch()
    (prefix / "include").chmod(0o700)
    (prefix / "lib/__pycache__").mkdir()
    result = stack.run("verify", "ask", status=1)
    assert [line.strip() for line in result.stdout.splitlines() if line[0] == " "] == [
        "include has the mode 700, and had 755",
        "include/answer.h has changed",
        "lib/libanswer.so is missing",
        "lib/stray was added",
        "bin/ask needs libanswer.so, which no package in the graph provides"
        "; the loader will not find it",
    ]
    assert result.stderr.endswith("try: hpcpkg verify --repair ask\n")

    built = (stack.prefix("ask") / "bin/ask").stat().st_mtime_ns
    stack.run("verify", "--repair")
    assert stack.run("run", "ask", "--", "ask").stdout == "42"
    assert (stack.prefix("ask") / "bin/ask").stat().st_mtime_ns == built


@pytest.mark.slow
@pytest.mark.parametrize(
    "spoil", [shutil.rmtree, lambda prefix: (prefix / ".hpcpkg/receipt.json").write_text("{")]
)
def test_a_lost_dependency_is_rebuilt_from_its_users_graph(stack, spoil):
    spoil(stack.prefix("answer"))
    assert "needs answer@1.0" in stack.run("verify", status=1).stdout
    stack.run("verify", "--repair")
    assert stack.run("run", "ask", "--", "ask").stdout == "42"


@pytest.mark.slow
def test_a_repair_that_cannot_begin_changes_nothing(stack):
    (stack.prefix("ask") / "bin").chmod(0o700)
    shutil.rmtree(stack.folder / "sources")
    stack.run("clean", "--downloads")
    assert "cannot be fetched" in stack.run("verify", "--repair", status=1).stderr
    assert stack.run("run", "ask", "--", "ask").stdout == "42"


@pytest.mark.slow
def test_a_killed_repair_goes_on(stack):
    records = stack.prefix("ask") / ".hpcpkg"
    (records / "receipt.json").rename(records / "receipt.repairing")
    assert "its repair has not finished" in stack.run("verify", status=1).stdout
    stack.run("verify", "--repair")
    assert "ask" in stack.run("find", "-x").stdout


@pytest.mark.slow
def test_a_changed_recipe_holds_up_only_its_package_and_those_above(stack):
    library(stack, "other")
    stack.run("install", "other")
    for name in ("answer", "ask", "other"):
        next(stack.prefix(name).glob("[bl]*")).chmod(0o700)
    library(stack, "answer", "parallel = False")
    result = stack.run("verify", "--repair", status=1)
    assert "the recipe of answer has changed" in result.stderr and "--fresh" not in result.stderr
    left = [line.partition("@")[0] for line in result.stdout.splitlines() if line[0] != " "]
    assert left == ["answer", "ask"]


def test_in_one_log_the_findings_come_before_the_error(stack):
    (stack.prefix("ask") / "stray").touch()
    log = stack.start("verify", env={"PYTHONUNBUFFERED": ""}).communicate()[0]
    assert log.index("stray was added") < log.index("error:")
