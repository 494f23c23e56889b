"""Running the host's programs."""

import os
import select

import pytest

from hpcpkg.base.programs import Outcome, run_briefly, run_program


def test_input_folder_environment_and_status(tmp_path):
    words = ["/bin/sh", "-c", '/bin/cat; pwd -P >&2; exit "$STATUS"']
    outcome = run_program(words, {"STATUS": "3"}, cwd=tmp_path, stdin=b"caf\xe9" * 100_000)
    assert outcome == Outcome(3, os.fsdecode(b"caf\xe9") * 100_000, f"{tmp_path.resolve()}\n")


@pytest.mark.parametrize("stdin", [None, b""])
def test_no_input_is_waited_for(stdin):
    assert run_program(["cat"], stdin=stdin, time_limit=60) == Outcome(0)


def test_a_missing_program(tmp_path):
    with pytest.raises(FileNotFoundError):
        run_program([tmp_path / "missing"])
    assert run_briefly([str(tmp_path / "missing")], {}).status == 127


@pytest.mark.parametrize(
    "stop",
    [{"time_limit": 0.05}, {"until": lambda: True}, {"time_limit": 0.05, "until": lambda: False}],
)
def test_a_program_is_stopped(stop):
    assert run_program(["sleep", "600"], **stop) == Outcome(None)


def test_polling_loses_no_output():
    words = ["sh", "-c", "echo a; sleep 0.25; echo b"]
    assert run_program(words, until=lambda: False) == Outcome(0, "a\nb\n")


def test_children_in_a_new_session_are_killed_too():
    reader, writer = os.pipe()
    with open(writer, "wb") as file:
        run_program(["sh", "-c", "sleep 90 & wait"], stdout=file, time_limit=0.2, new_session=True)
    with open(reader, "rb") as file:
        assert select.select([file], [], [], 30)[0], "a child still holds the pipe"


def test_a_brief_run_has_an_empty_folder_and_bounded_output():
    outcome = run_briefly(["sh", "-c", "ls -A >&2; head -c 5000000 /dev/zero"], os.environ)
    assert (outcome.status, len(outcome.stdout), outcome.stderr) == (0, 4 << 20, "")
