import re
from pathlib import Path

import pytest

from hpcpkg.model.envops import EnvOp
from hpcpkg.modules.names import module_name
from hpcpkg.modules.refresh import write_modules
from support.module_files import module_path
from support.module_systems import every_system, module_program
from support.shells import AWKWARD, BRACKETS, SHELLS, SNAPSHOT, evaluate, run_script, snapshots
from support.store import put


@pytest.fixture
def workspace(site):
    return site.workspace()


def install(workspace, name, **fields):
    receipt = put(workspace.store, name, **fields)
    write_modules(workspace, receipt)
    return receipt


def session(site, shell, system, kind, *commands):
    """Run module commands, with a snapshot after each."""
    module = f"{module_program(system)} {SHELLS[shell]}"
    lines = [f"{evaluate(shell, f'{module} {command}')}\n{SNAPSHOT}" for command in commands]
    return run_script(site, shell, lines, {"MODULEPATH": str(site.root / "modules" / kind)})


@every_system
def test_modules_that_share_a_dependency_load_and_unload(site, workspace, system, kind):
    ops = [
        EnvOp("set", "C_HOME", "/c"),
        EnvOp("prepend_path", "MANPATH", "/c/man"),
        EnvOp("append_path", "C_LIST", "x", ";"),
        EnvOp("append_path", "C_LIST", "y", ";"),
    ]
    shared = install(workspace, "c", ops=ops)
    a, b = install(workspace, "a", on=[shared]), install(workspace, "b", on=[shared])
    commands = [f"load {module_name(a.node)}", "load b", "unload a", "unload b"]
    one, _, last, end = snapshots(session(site, "bash", system, kind, *commands))
    assert one["PATH"] == f"{a.prefix}/bin:{shared.prefix}/bin:/usr/bin:/bin"
    assert last["PATH"] == f"{b.prefix}/bin:{shared.prefix}/bin:/usr/bin:/bin"
    for environ in (one, last):
        assert [environ[name] for name in ("C_HOME", "C_LIST")] == ["/c", "x;y"]
        assert environ["MANPATH"].split(":")[:2] == ["/c/man", ""]
    assert end["PATH"] == "/usr/bin:/bin"
    assert [end.get(name) for name in ("C_HOME", "C_LIST")] == [None, None]
    assert end.get("MANPATH") == ("::" if (system, kind) == ("lmod", "tcl") else None)


@every_system
@pytest.mark.parametrize("shell", SHELLS)
def test_values_arrive_as_text(site, workspace, shell, system, kind):
    text = AWKWARD if shell == "tcsh" else AWKWARD + BRACKETS
    path = text
    if (system, kind) == ("lmod", "tcl"):
        text, path = text.replace("é", "e"), re.sub(r'["\\é]', "e", text)
    ops = [EnvOp("set", "TEXT", text), EnvOp("prepend_path", "LIST", path)]
    install(workspace, "a", ops=ops, variants={"note": AWKWARD + BRACKETS})
    during, end = snapshots(session(site, shell, system, kind, "load a", "unload a"))
    assert (during["TEXT"], during["LIST"]) == (text, path)
    assert "TEXT" not in end and "LIST" not in end


@every_system
def test_a_value_that_csh_would_get_garbled_is_refused_by_name(site, workspace, system, kind):
    install(workspace, "a", ops=[EnvOp("set", "ODD", BRACKETS)])
    result = session(site, "tcsh", system, kind, "load a")
    assert "ODD" in result.stderr and "ODD=" not in result.stdout


def test_what_lmod_would_garble_in_a_tcl_file_is_refused_by_name(site, workspace):
    ops = [EnvOp("set", "PADDED", "x "), EnvOp("append_path", "ODD", '"')]
    install(workspace, "a", ops=[*ops, EnvOp("set", "ACCENT", "é")])
    assert "ACCENT, ODD, PADDED" in " ".join(
        session(site, "bash", "lmod", "tcl", "load a").stderr.split()
    )


@every_system
def test_unloading_gives_the_user_their_value_back(site, workspace, system, kind):
    install(workspace, "a", ops=[EnvOp("set", "HOME", "/a")])
    during, end = snapshots(session(site, "bash", system, kind, "load a", "unload a"))
    assert (during["HOME"], end["HOME"]) == ("/a", str(site.folder))


@pytest.mark.slow
def test_a_value_with_a_newline_gets_no_module(site, workspace):
    put(workspace.store, "a", ops=[EnvOp("set", "LINES", "a\nb")])
    assert "LINES" in site.run("module", "tcl", "refresh", status=1).stderr
    assert "refresh" in site.run("module", "tcl", "find", "a", status=1).stderr


def test_writing_again_changes_nothing(workspace):
    receipt = install(workspace, "a")
    path = module_path(workspace, "lmod", receipt.node)
    inode = path.stat().st_ino
    write_modules(workspace, receipt)
    assert path.stat().st_ino == inode


@pytest.mark.slow
def test_refresh_writes_what_is_missing_and_removes_only_its_own_stale_files(site, workspace):
    stale, node = install(workspace, "stale"), put(workspace.store, "a").node
    stale.prefix.rename(site.folder / "moved")
    theirs = module_path(workspace, "lmod", stale.node).with_name("by-hand.lua")
    theirs.write_text("-- mine")
    site.run("module", "lmod", "refresh")
    assert list(theirs.parent.iterdir()) == [theirs]
    assert site.run("module", "lmod", "find", "a").stdout == f"a/1.0-{node.short_hash}\n"
    assert Path(site.run("module", "lmod", "find", "--full-path", "a").stdout.strip()).is_file()


@pytest.mark.parametrize(
    ("system", "kind"), [("lmod", "lmod"), ("lmod", "tcl"), ("modulecmd", "tcl")]
)
def test_a_description_arrives_as_text(site, system, kind):
    text = " ".join(f"{AWKWARD} {BRACKETS} ]==]".replace("é", "e").split())
    workspace = site.workspace()
    receipt = put(workspace.store, "a", variants={"note": text})
    write_modules(workspace, receipt)
    env = {
        "MODULEPATH": str(site.root / "modules" / kind),
        "COLUMNS": "400",
        "LMOD_TERM_WIDTH": "400",
    }
    result = run_script(site, "bash", [f"{module_program(system)} bash whatis a"], env)
    assert str(receipt.node) in " ".join(result.stderr.split())
