"""Names, defaults, hidden modules and the hierarchy, in the real module systems."""

import pytest

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.config import ConfigError
from hpcpkg.model.node import Dependency, External
from hpcpkg.model.parser import parse_specs
from hpcpkg.modules.refresh import find_module, refresh_modules, write_modules
from hpcpkg.ops.uninstall import plan_gc, plan_uninstall, uninstall
from support.module_files import module_path
from support.module_systems import module_program
from support.reporting import WarningCollector
from support.shells import SNAPSHOT, evaluate, run_script
from support.store import put, receipt_file

pytestmark = pytest.mark.first_run

SYSTEMS = [("lmod", "lmod"), ("lmod", "tcl"), ("modulecmd", "tcl")]
COMPILER, MPI = {"c": ":", "cxx": ":"}, {"mpi": ":3"}


def configured(site, kind, text):
    site.configure("modules", f"modules:\n  default:\n    enable: [{kind}]\n    {kind}: {text}")
    return site.workspace(reporter=WarningCollector())


def built(store, name, version="1.0", by=None, mpi=None, **fields):
    """Install a package that the compiler ``by`` built against ``mpi``."""
    uses = [(by, ("build",), ("c",)), (mpi, ("build", "link"), ("mpi",))]
    edges = tuple(Dependency(r.node.name, r.node.hash, *rest) for r, *rest in uses if r)
    return put(store, name, version, on=list(filter(None, [by, mpi])), dependencies=edges, **fields)


def modules_in(root):
    return sorted(str(path.relative_to(root)) for path in root.rglob("*") if path.is_file())


def session(site, system, folder, *commands):
    """PATH after each module command, and all that they said."""
    module = f"{module_program(system)} bash"
    lines = [f"{evaluate('bash', f'{module} {command}')}\n{SNAPSHOT}" for command in commands]
    result = run_script(site, "bash", lines, {"MODULEPATH": str(site.root / "modules" / folder)})
    entries = (entry for entry in result.stdout.split("\0") if "PATH=" in entry)
    paths = (entry.rpartition("\n")[2] for entry in entries)
    return [p.removeprefix("PATH=").split(":") for p in paths if p[:5] == "PATH="], result.stderr


def test_names_follow_projections_and_suffixes(site):
    workspace = configured(
        site,
        "tcl",
        """
      hash_length: 0
      exclude: [gcc]
      all: {autoload: direct, suffixes: {+cuda: cuda}}
      projections:
        all: "{name}/{version.up_to_2}-{compiler.name}"
        ^mpi: "{name}/{version}-{^mpi.name}{^mpi.version}-{variants.note.value}-{hash:3}"
        """,
    )
    store = workspace.store
    gcc = put(store, "gcc", provides=COMPILER)
    mpi = built(store, "mpich", "4.0.2", by=gcc, provides=MPI)
    app = built(store, "app", by=gcc, mpi=mpi, variants={"cuda": True, "note": "../a b"})
    put(store, "data")
    assert refresh_modules(workspace, "tcl") == [True] * 3
    assert modules_in(site.root / "modules/tcl") == [
        f"app/1.0-mpich4.0.2-_._a_b-{app.node.hash[:3]}-cuda",
        "data/1.0-none",
        "mpich/4.0-gcc",
    ]
    workspace.reporter.warn_of_ignored_keys()
    assert "autoload (" in workspace.reporter.messages[0]
    with pytest.raises(HpcpkgError, match="excluded"):
        find_module(workspace, "tcl", gcc)


def test_a_clash_is_reported_and_the_first_keeps_the_name(site):
    workspace = configured(site, "lmod", "{hash_length: 0}")
    first, second = (put(workspace.store, "a", variants={"x": x}) for x in (True, False))
    assert write_modules(workspace, first) and not write_modules(workspace, second)
    [message] = workspace.reporter.messages
    assert second.node.label in message and f"a/1.0, is taken by {first.node.label}" in message
    with pytest.raises(HpcpkgError, match="has no lmod module"):
        find_module(workspace, "lmod", second)
    assert sorted(refresh_modules(workspace, "lmod")) == [False, True]
    uninstall(workspace, plan_uninstall(workspace, parse_specs("a~x")))
    assert str(first.prefix) in find_module(workspace, "lmod", first).path.read_text()


def test_a_file_written_by_hand_is_not_replaced(site):
    workspace = configured(site, "tcl", "{hash_length: 0}")
    theirs = site.root / "modules/tcl/a/1.0"
    theirs.parent.mkdir(parents=True)
    theirs.write_text("#%Module")
    assert not write_modules(workspace, put(workspace.store, "a"))
    uninstall(workspace, plan_uninstall(workspace, parse_specs("a")))
    assert theirs.read_text() == "#%Module"


@pytest.mark.parametrize(("system", "kind"), SYSTEMS)
def test_defaults_and_hidden_dependencies(site, system, kind):
    workspace = configured(site, kind, "{hash_length: 0, hide_implicits: true, defaults: [app@1]}")
    store = workspace.store
    lib = put(store, "lib")
    apps = [put(store, "app", v, on=[lib], explicit=True) for v in ("1.2", "1.1", "2.0")]
    for receipt in (lib, *apps):
        write_modules(workspace, receipt)
    hidden = find_module(workspace, kind, lib).name
    assert hidden == f"lib/.1.0-{lib.node.short_hash}"
    paths, said = session(site, system, kind, "-t avail", "load app", f"load {hidden}")
    assert "app/2.0" in said and "1.0-" not in said
    assert paths[1][:2] == [f"{apps[0].prefix}/bin", f"{lib.prefix}/bin"]
    assert "rror" not in said and "ERROR" not in said

    store.mark_explicit(lib.node)
    write_modules(workspace, lib)
    uninstall(workspace, plan_uninstall(workspace, parse_specs("app"), every_match=True))
    assert modules_in(site.root / "modules" / kind) == ["lib/1.0" + ".lua" * (kind == "lmod")]


def test_refresh_moves_modules_to_a_new_scheme(site):
    receipt = put(site.workspace().store, "a")
    write_modules(site.workspace(), receipt)
    workspace = configured(site, "lmod", "{hierarchy: [mpi], defaults: [a], hash_length: 0}")
    refresh_modules(workspace, "lmod")
    root = site.root / "modules/lmod"
    assert modules_in(root) == ["Core/a/.modulerc.lua", "Core/a/1.0.lua"]
    receipt_file(workspace.store, receipt).write_text("{")
    uninstall(workspace, plan_uninstall(workspace, parse_specs("a")))
    assert list(root.iterdir()) == []


@pytest.mark.slow
def test_the_hierarchy_swaps_what_was_built_with_a_compiler_or_an_mpi(site):
    workspace = configured(site, "lmod", "{hierarchy: [mpi], hash_length: 0, hide_implicits: true}")
    store = workspace.store
    system = put(store, "gcc", "8", external=External("/usr"), provides=COMPILER)
    gcc, llvm = (built(store, n, "14", by=system, provides=COMPILER) for n in ("gcc", "llvm"))
    vendor = put(store, "craympi", external=External(str(site.folder)), provides=MPI)
    tool = built(store, "tool", by=system, explicit=True)
    apps = {}
    for compiler in (gcc, llvm):
        for mpi in (built(store, "mpich", by=compiler, provides=MPI), vendor):
            app = built(store, "app", by=compiler, mpi=mpi, explicit=True)
            apps[compiler.node.name, mpi.node.name] = f"{app.prefix}/bin"
    assert all(refresh_modules(workspace, "lmod"))
    assert module_path(workspace, "lmod", tool.node) == site.root / "modules/lmod/Core/tool/1.0.lua"

    commands = ["load app", "load gcc mpich app", "swap gcc llvm", "load craympi", "load gcc"]
    paths, said = session(site, "lmod", "lmod/Core", *commands, "unload craympi")
    loaded = [[key for key, folder in apps.items() if folder in path] for path in paths]
    steps = [("gcc", "mpich"), ("llvm", "mpich"), ("llvm", "craympi"), ("gcc", "craympi")]
    assert loaded == [[], *([step] for step in steps), []], said
    assert "module spider app" in said


def test_gc_keeps_the_compiler_that_opens_a_level(site):
    workspace = configured(site, "lmod", "{core_compilers: [gcc@8]}")
    store = workspace.store
    for version in ("8", "14"):
        gcc = put(store, "gcc", version, external=External("/opt"), provides=COMPILER)
        built(store, "app", by=gcc, explicit=True)
    assert [(home.name, home.version) for home in plan_gc(workspace)] == [("gcc", "8")]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("{projections: {all: '{name}/{verison}'}}", "{verison} is not a field"),
        ("{projections: {all: '../{name}'}}", "cannot name a module"),
        ("{projections: {all: '/{name}'}}", "cannot name a module"),
        ("{projection: {all: '{name}'}}", "unknown key 'projection'"),
        ("{hash_length: 33}", "at most 32"),
        ("{hierarchy: [lapack]}", "one of compiler, mpi"),
    ],
)
def test_a_wrong_scheme_is_refused_with_its_line(site, text, words):
    with pytest.raises(ConfigError) as error:
        _ = configured(site, "lmod", text).config.modules
    assert "modules.yaml:4" in error.value.cause and words in error.value.cause
