"""bin/hpcpkg once it has its environment, and its errors before that."""

import os
import shlex
import sys

import pytest

from support import require
from support.launcher import Clone
from support.programs import write_script
from support.shells import AWKWARD

SHELLS = {"dash": [], "bash": ["--posix"], "busybox": ["sh"]}


@pytest.fixture(params=SHELLS)
def shell(request):
    return [require(request.param), *SHELLS[request.param]]


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    ensurepip = pytest.importorskip("ensurepip")
    if int(ensurepip.version().split(".")[0]) < 23:
        pytest.skip("this Python's pip is so old that the launcher needs an index")
    made = Clone(tmp_path_factory.mktemp("launcher"))
    made.run()
    return made


@pytest.mark.slow
def test_arguments_input_and_status_pass_through(clone, shell):
    words = ["fail", "", AWKWARD, "two\nlines", "--from-function"]
    seen = clone.run(*words, command=[*shell, clone.program], input="typed", status=7)
    assert (seen["arguments"], seen["input"], seen["said"]) == (words, "typed", "")
    assert seen["pid"] == seen["started_as"]  # so signals reach hpcpkg itself


@pytest.mark.slow
def test_load_starts_no_other_process(clone, shell):
    # The limit counts all of the user's processes, so every fork fails.
    command = [require("prlimit"), "--nproc=1", *shell, clone.program]
    seen = clone.run("load", "zlib", command=command, env={"PATH": "/nowhere"})
    assert (seen["arguments"], seen["said"]) == (["load", "zlib"], "")


@pytest.mark.slow
def test_run_gets_the_environment_as_it_was(clone, shell):
    own = {"ID": "a", "VERSION_ID": "b", "root": "c", "BASH_FUNC_module%%": "() {  echo 'x';\n}"}
    own.update({"odd.name": "d", "PYTHONHOME": "/nowhere", "PYTHONPATH": "/elsewhere"})
    environ = clone.run("run", "zlib", command=[*shell, clone.program], env=own)["environ"]
    for name in ("PWD", "SHLVL", "_"):
        environ.pop(name, None)
    assert environ == {**clone.environ, **own}


@pytest.mark.slow
def test_no_module_of_the_users_is_imported(clone, tmp_path):
    for name in ("clingo", "hpcpkg", "json", "sitecustomize", "venv_record"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('imported')")
    seen = clone.run(cwd=tmp_path, env={"PYTHONPATH": str(tmp_path)})
    assert seen["code"].startswith(str(clone.path))


@pytest.mark.slow
def test_it_is_found_through_links_and_relative_paths(clone, shell, tmp_path):
    (tmp_path / "first").symlink_to(os.path.relpath(clone.program, tmp_path))
    (tmp_path / "second").symlink_to("first")
    for path, cwd in (("./second", tmp_path), ("hpcpkg", clone.path / "bin")):
        seen = clone.run(command=[*shell, path], cwd=cwd)
        assert (seen["said"], [seen["venv"]]) == ("", clone.venvs())


@pytest.mark.slow
def test_a_tilde_in_the_root_is_the_home(clone, shell):
    assert (
        clone.run(command=[*shell, clone.program], env={"HPCPKG_ROOT": "~/.hpcpkg"})["said"] == ""
    )


@pytest.mark.slow
def test_roots_can_share_one_environment(clone, tmp_path):
    env = {"HPCPKG_ROOT": str(tmp_path / "root"), "HPCPKG_LAUNCHER_DIR": str(clone.launcher_dir)}
    assert clone.run(env=env)["said"] == ""


@pytest.mark.slow
def test_comments_and_the_checkers_settings_renew_nothing(clone):
    clone.edit_pyproject("line-length = 100", "line-length = 99")
    clone.edit_pyproject("[project]\n", "[project]\n# A comment.\n\n")
    assert clone.run()["said"] == ""


def test_without_a_recent_python_it_says_what_to_do(tmp_path, shell):
    clone = Clone(tmp_path)
    (clone.tools / "python3").unlink()
    write_script(clone.tools / "python3", "echo False")
    write_script(
        clone.tools / "python3.12", "echo 'pyenv: python3.12: command not found' >&2; exit 127"
    )
    for stray in ("tools/python3-config", "tools/python3.12-config", "python3"):
        write_script(clone.folder / stray, f': >"{tmp_path}/was-run"')
    env = {"PATH": f"{clone.tools}::."}
    said = clone.run(command=[*shell, clone.program], env=env, status=1)["said"]
    assert said.startswith("error: hpcpkg needs Python 3.9 or later")
    assert "HPCPKG_PYTHON" in said
    assert not (tmp_path / "was-run").exists()


def test_a_named_python_is_not_replaced_by_another(tmp_path):
    said = Clone(tmp_path).run(env={"HPCPKG_PYTHON": "python2"}, status=1)["said"]
    assert "HPCPKG_PYTHON names no working Python 3.9 or later: python2" in said


@pytest.mark.parametrize(("root", "cause"), [("file/root", "Not a directory"), ("a:b", "a colon")])
def test_a_root_that_cannot_be_used_is_an_error(tmp_path, root, cause):
    (tmp_path / "file").touch()
    said = Clone(tmp_path).run(env={"HPCPKG_ROOT": str(tmp_path / root)}, status=1)["said"]
    assert cause in said
    assert "hint: HPCPKG_ROOT or HPCPKG_LAUNCHER_DIR" in said


@pytest.mark.slow
def test_the_newest_ordinary_python_is_tried_first(tmp_path):
    """The Pythons are stand-ins, which describe themselves and can do nothing else."""
    clone = Clone(tmp_path)
    for name, version, is_usual, first in [
        ("python3.8", "3, 8, 0", "true", ""),
        ("python3.9", "3, 9, 0", "true", ""),
        ("python3.10", "3, 10, 0", "true", ""),
        ("python3.14t", "3, 14, 0", "false", ""),
        ("python3.13", "3, 13, 0", "true", '[ -n "$LD_LIBRARY_PATH" ] || exit 127'),
        ("python312", "3, 12, 0", "true", ""),
    ]:
        answer = f'echo "[\\"$0\\", [{version}], {is_usual}]"'
        write_script(tmp_path / "more" / name, f'{first}\n[ "$2" = -c ] || exit 1\n{answer}')
    (clone.tools / "python3").unlink()
    real = shlex.quote(sys.executable)
    write_script(clone.tools / "python3", f'case $3 in *json*) exit 1;; esac; exec {real} "$@"')
    env = {"PATH": f"{tmp_path / 'more'}:{clone.tools}", "LD_LIBRARY_PATH": "/module/lib"}
    said = clone.run(env=env, status=1)["said"]
    tried = [
        line.split(" with Python ")[1] for line in said.splitlines() if " with Python " in line
    ]
    assert [each.split()[0] for each in tried] == [
        "3.12.0",
        "3.10.0",
        "3.9.0",
        "3.13.0",
        "3.14.0",
    ] * 2
    assert ["compiling" in each for each in tried] == [False] * 5 + [True] * 5
    assert "cannot be installed for any Python here" in said
    assert clone.venvs() == []
