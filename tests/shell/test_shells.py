import shlex
import subprocess
import sys

import pytest

from hpcpkg.model.envops import EnvOp
from hpcpkg.model.node import External
from hpcpkg.model.parser import parse_specs
from hpcpkg.shell.loading import load
from support import HPCPKG
from support.shells import AWKWARD, BRACKETS, SHELLS, SNAPSHOT, evaluate, run_script, snapshots
from support.store import put, receipt_file

every_shell = pytest.mark.parametrize("shell", SHELLS)


@pytest.fixture
def store(site):
    return site.workspace().store


def session(site, shell, *lines, env=None):
    setup = evaluate(shell, f"{shlex.join(HPCPKG)} shell-init {SHELLS[shell]}")
    return run_script(site, shell, [setup, *lines], env)


@pytest.mark.slow
@every_shell
def test_unload_is_exact(site, store, shell):
    ops = [
        EnvOp("set", "KEPT", "c"),
        EnvOp("set", "TEXT", f"{AWKWARD}\t{BRACKETS}\\"),
        EnvOp("unset", "GONE"),
        EnvOp("prepend_path", "EMPTY", "/c"),
        EnvOp("prepend_path", "MANPATH", "/c/man"),
        EnvOp("prepend_path", "PYTHONPATH", str(site.repo)),
    ]
    shared = put(store, "c", ops=ops)
    a, b = put(store, "a", on=[shared]), put(store, "b", on=[shared])
    (site.repo / "argparse.py").write_text("raise SystemExit('this is not the real one')")
    commands = ["load a", "-c config:build_jobs:2 load b", "load b", "unload a", "unload b"]
    lines = [f"hpcpkg {command}\n{SNAPSHOT}" for command in commands]
    env = {"KEPT": AWKWARD, "GONE": "g\udcff", "EMPTY": ""}
    start, one, both, again, last, end = snapshots(session(site, shell, SNAPSHOT, *lines, env=env))
    assert one["PATH"] == f"{a.prefix}/bin:{shared.prefix}/bin:/usr/bin:/bin"
    assert (one["TEXT"], one["MANPATH"], "GONE" in one) == (ops[1].value, "/c/man:", False)
    assert (again["PATH"], again["EMPTY"]) == (both["PATH"], "/c")
    assert last["PATH"] == f"{b.prefix}/bin:{shared.prefix}/bin:/usr/bin:/bin"
    assert last["KEPT"] == "c"
    assert end == start


@pytest.mark.slow
@every_shell
def test_the_function_passes_on_arguments_output_and_status(site, store, shell):
    node = put(store, "a").node
    status = "echo $status" if shell in ("tcsh", "fish") else "echo $?"
    result = session(
        site,
        shell,
        *("hpcpkg load a", status, "a"),
        *("hpcpkg load --list > listed", "cat listed", "hpcpkg find | cat"),
        *("hpcpkg load absent", status, "hpcpkg load", status),
        *("hpcpkg run a -- printf '<%s>' load 'x  *' '' '$y'", "echo"),
        *("hpcpkg run a -- sh -c 'exit 7'", status, "hpcpkg --version > /dev/null", status),
    )
    expected = ["0", "a 1.0", node.label, "a@1.0      21 B", "1", "2"]
    expected += ["<load><x  *><><$y>", "7", "0"]
    assert result.stdout.splitlines() == expected, result.stderr


@pytest.mark.slow
@every_shell
def test_printed_code_needs_no_function(site, store, shell):
    put(store, "a", ops=[EnvOp("set", "TEXT", AWKWARD + BRACKETS)])
    flag = {"tcsh": "--csh", "fish": "--fish"}.get(shell, "--sh")
    load, unload = (
        evaluate(shell, f"{shlex.join(HPCPKG)} {name} {flag} a") for name in ("load", "unload")
    )
    result = run_script(site, shell, [SNAPSHOT, load, SNAPSHOT, unload, SNAPSHOT])
    start, during, end = snapshots(result)
    assert (during["TEXT"], end) == (AWKWARD + BRACKETS, start)


@pytest.mark.slow
@pytest.mark.parametrize("shell", ["dash", "bash", "zsh"])
def test_a_strict_batch_script_works_and_stops_at_a_failure(site, store, shell):
    put(store, "a")
    setup = f"eval $({shlex.join(HPCPKG)} shell-init {SHELLS[shell]})"
    lines = ["set -eu", setup, "hpcpkg load a", "a", "hpcpkg unload --all", "hpcpkg load b", "echo"]
    result = run_script(site, shell, lines)
    assert (result.returncode, result.stdout) == (1, "a 1.0\n")
    assert result.stderr.startswith("error: b is not installed")


def test_a_bash_script_inherits_the_function(site, store):
    put(store, "a")
    assert session(site, "bash", "bash -c 'hpcpkg load a; a'").stdout == "a 1.0\n"


@pytest.mark.slow
def test_what_was_uninstalled_can_still_be_unloaded(site, store):
    put(store, "a")
    lines = ["hpcpkg load a", "hpcpkg uninstall -y a 2>/dev/null", "hpcpkg unload a@1"]
    start, end = snapshots(session(site, "dash", SNAPSHOT, *lines, SNAPSHOT))
    assert end == start


@pytest.mark.parametrize(
    ("flag", "op"),
    [("--csh", EnvOp("set", "LINES", "a\nb")), ("--sh", EnvOp("set", "NOT;A_NAME", "x"))],
)
def test_what_a_shell_cannot_carry_is_refused_by_name(site, store, flag, op):
    put(store, "a", ops=[op])
    result = site.run("load", flag, "a", status=1)
    assert result.stdout == "false\n" and op.name in result.stderr


def test_load_says_how_to_set_up(site, store):
    put(store, "a")
    result = site.run("load", "a", status=1, env={"SHELL": "/bin/zsh"})
    assert 'eval "$(hpcpkg shell-init zsh)"' in result.stderr


def test_system_folders_and_build_tools_stay_off_the_path(site, store):
    lib = put(store, "lib", on=[put(store, "gcc")], types=("build",))
    app = put(store, "app", on=[lib, put(store, "ssl", external=External("/usr"))])
    result = site.run("run", "app", "--", "printenv", "PATH", env={"PATH": "/mine:/usr/bin:/bin"})
    assert result.stdout == f"{app.prefix}/bin:{lib.prefix}/bin:/mine:/usr/bin:/bin\n"


@pytest.mark.slow
def test_mistakes_are_explained(site, store):
    zlib = put(store, "zlib")
    put(store, "app", on=[zlib])
    assert "after --" in site.run("run", "app", "ls", status=2).stderr
    assert "cannot run absent" in site.run("run", "app", "--", "absent", status=1).stderr
    assert "app is not loaded" in site.run("unload", "--sh", "app", status=1).stderr
    receipt_file(store, zlib).unlink()
    assert f"needs {zlib.node.label}" in site.run("load", "--sh", "app", status=1).stderr


@pytest.mark.slow
def test_load_imports_nothing_heavy(site, store):
    put(store, "a")
    site.run("load", "--sh", "a")
    code = "import sys; old = set(sys.modules); from hpcpkg.cli.main import main; "
    code += "assert main(['load', '--sh', 'a']) == 0; print(*set(sys.modules) - old)"
    output = subprocess.check_output([sys.executable, "-c", code], env=site.environ, text=True)
    imported = set(output.splitlines()[-1].split())
    assert "hpcpkg.store" in imported
    assert not imported & {"clingo", "yaml", "archspec", "hpcpkg.recipe", "hpcpkg.package"}
    assert not imported & {"subprocess", "dataclasses", "hashlib", "rich"}


def test_an_external_in_usr_that_is_loaded_itself_leaves_path_and_man_alone(site):
    store = site.workspace().store
    put(
        store,
        "ssl",
        external=External("/usr"),
        ops=[EnvOp("prepend_path", "MANPATH", "/usr/share/man")],
    )
    environ = load(store, parse_specs("ssl"), {"PATH": "/mine:/usr/bin"})
    assert (environ["PATH"], environ.get("MANPATH")) == ("/mine:/usr/bin", None)
