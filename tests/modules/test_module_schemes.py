"""Names, defaults, hidden modules and the hierarchy, in the real module systems."""

from itertools import product

import pytest

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.config import ConfigError
from hpcpkg.model.node import External
from hpcpkg.model.parser import parse_specs
from hpcpkg.modules.refresh import write_modules
from hpcpkg.ops.uninstall import plan_gc, plan_uninstall, uninstall
from support.graphs import PLATFORM
from support.module_files import (
    COMPILER,
    LAPACK,
    MPI,
    built,
    configured,
    find,
    module_path,
    modules_in,
    refresh,
)
from support.module_systems import SYSTEMS, module_session
from support.store import put, receipt_file

pytestmark = pytest.mark.first_run


def session(site, system, folder, *commands):
    """PATH after each module command, and all that they said."""
    environs, said = module_session(site, system, folder, *commands)
    return [environ["PATH"].split(":") for environ in environs], said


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
    assert refresh(workspace, "tcl") == [True] * 3
    assert modules_in(site.root / "modules/tcl") == [
        f"app/1.0-mpich4.0.2-_._a_b-{app.node.hash[:3]}-cuda",
        "data/1.0-none",
        "mpich/4.0-gcc",
    ]
    with pytest.raises(HpcpkgError, match="excluded"):
        find(workspace, "tcl", gcc)


def test_a_clash_is_reported_and_the_first_keeps_the_name(site):
    workspace = configured(site, "lmod", "{hash_length: 0}")
    first, second = (put(workspace.store, "a", variants={"x": x}) for x in (True, False))
    assert write_modules(workspace, first) and not write_modules(workspace, second)
    [message] = workspace.reporter.messages
    assert second.node.label in message and f"a/1.0, is taken by {first.node.label}" in message
    with pytest.raises(HpcpkgError, match="has no lmod module"):
        find(workspace, "lmod", second)
    assert sorted(refresh(workspace, "lmod")) == [False, True]
    uninstall(workspace, plan_uninstall(workspace, parse_specs("a~x")))
    assert str(first.prefix) in find(workspace, "lmod", first).path.read_text()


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
    hidden = find(workspace, kind, lib).name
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
    refresh(workspace, "lmod")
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
    assert all(refresh(workspace, "lmod"))
    assert module_path(workspace, "lmod", tool.node) == site.root / "modules/lmod/Core/tool/1.0.lua"

    commands = ["load app", "load gcc mpich app", "swap gcc llvm", "load craympi", "load gcc"]
    paths, said = session(site, "lmod", "lmod/Core", *commands, "unload craympi")
    loaded = [[key for key, folder in apps.items() if folder in path] for path in paths]
    steps = [("gcc", "mpich"), ("llvm", "mpich"), ("llvm", "craympi"), ("gcc", "craympi")]
    assert loaded == [[], *([step] for step in steps), []], said
    assert "module spider app" in said


@pytest.mark.slow
@pytest.mark.parametrize("autoload", ["", "all: {autoload: direct}"])
def test_mpi_and_lapack_are_swapped_independently(site, autoload):
    workspace = configured(site, "lmod", f"{{hierarchy: [lapack], hash_length: 0, {autoload}}}")
    store, apps = workspace.store, {}
    vendor = put(store, "mkl", external=External(str(site.folder)), provides=LAPACK)
    for name in ("gcc", "llvm"):
        compiler = put(store, name, provides=COMPILER)
        mpis = [built(store, each, by=compiler, provides=MPI) for each in ("mpich", "openmpi")]
        for mpi, lapack in product(
            mpis, [built(store, "blis", by=compiler, provides=LAPACK), vendor]
        ):
            app = built(store, "app", by=compiler, mpi=mpi, lapack=lapack)
            apps[f"{app.prefix}/bin"] = f"{name} {mpi.node.name} {lapack.node.name}"
    assert all(refresh(workspace, "lmod"))
    commands = ["load gcc blis mpich app", "load openmpi", "load llvm", "load mkl", "load gcc"]
    environs, said = module_session(site, "lmod", "lmod/Core", *commands, "unload mkl", "purge")
    assert [[apps[p] for p in each["PATH"].split(":") if p in apps] for each in environs] == [
        ["gcc mpich blis"],
        ["gcc openmpi blis"],
        ["llvm openmpi blis"],
        ["llvm openmpi mkl"],
        ["gcc openmpi mkl"],
        [],
        [],
    ], said
    assert environs[-1]["MODULEPATH"] == str(site.root / "modules/lmod/Core")


@pytest.mark.parametrize(
    ("keys", "layers"),
    [
        ("hierarchy: [lapack]", ["compiler", "mpi", "lapack"]),
        ("'hierarchy:': [lapack]", ["compiler", "lapack"]),
        ("hierarchy: []", ["compiler"]),
        ("hierarchy: [lapack, mpi], filter_hierarchy_specs: {app: [mpi]}", ["compiler", "lapack"]),
        ("filter_hierarchy_specs: {^mpi: [compiler]}", []),  # its MPI needs the compiler
    ],
)
def test_the_layers_of_a_package(site, keys, layers):
    workspace = configured(site, "lmod", f"{{{keys}}}")
    store = workspace.store
    gcc = put(store, "gcc", provides=COMPILER)
    mpi, lapack = built(store, "mpich", by=gcc, provides=MPI), built(store, "mkl", provides=LAPACK)
    app = built(store, "app", by=gcc, mpi=mpi, lapack=lapack)
    refresh(workspace, "lmod")
    assert list(find(workspace, "lmod", app).level) == layers


def test_a_suffix_tells_apart_the_externals_for_two_compilers(site):
    keys = "{hierarchy: [mpi], hash_length: 0, mpich: {suffixes: {'%llvm': llvm}}}"
    workspace = configured(site, "lmod", keys)
    for name in ("gcc", "llvm"):
        external = External(f"/opt/{name}")
        put(workspace.store, "mpich", external=external, provides=MPI, compiler=f"{name}@14")
    assert all(refresh(workspace, "lmod"))
    names = modules_in(site.root / "modules/lmod/Core/mpich")
    assert names == ["1.0-llvm.lua", "1.0.lua"]


def test_a_rule_for_a_misspelt_name_is_reported(site):
    rules = ", ".join(f"{name}: {{load: [x]}}" for name in ("al", "opnmpi", "zlib", "vasp", "mpi"))
    workspace = configured(site, "lmod", f"{{{rules}}}")
    for name in ("openmpi", "zlibs"):
        put(workspace.store, name)
    refresh(workspace, "lmod")
    first, second = workspace.reporter.messages
    assert "modules.yaml:4" in first and first.endswith("no package al; did you mean all?")
    assert second.endswith("did you mean openmpi?")


@pytest.mark.parametrize("name", ["defualt", "defaults"])
def test_a_misspelt_default_is_not_a_set(site, name):
    site.configure(
        "modules", f"modules:\n  default2: {{enable: [tcl]}}\n  {name}: {{enable: [tcl]}}"
    )
    with pytest.raises(ConfigError, match=f"modules.yaml:3.*unknown key '{name}'"):
        site.workspace().config.check("modules")


@pytest.mark.slow
def test_a_name_may_have_the_signs_of_a_spec(site):
    keys = "{hash_length: 0, projections: {all: '{name}/{version}-std=17,x~y%z@1'}}"
    workspace = configured(site, "lmod", keys)
    write_modules(workspace, put(workspace.store, "a"))
    [environ], said = module_session(site, "lmod", "lmod", "load a")
    assert environ["LOADEDMODULES"] == "a/1.0-std=17,x~y%z@1", said


def test_a_layer_that_nothing_provides_is_reported(site):
    workspace = configured(site, "lmod", "{hierarchy: [lapak]}")
    put(workspace.store, "mkl", provides=LAPACK)
    refresh(workspace, "lmod")
    assert "did you mean lapack?" in workspace.reporter.messages[0]


@pytest.mark.parametrize(
    ("kind", "file"),
    [("tcl", "linux-debian12-zen3/a/1.0"), ("lmod", "linux-debian12-x86_64/Core/a/1.0.lua")],
)
def test_an_arch_folder_comes_first(site, kind, file):
    keys = "{hash_length: 0" + (", hierarchy: [mpi]}" if kind == "lmod" else "}")
    workspace = configured(site, kind, keys, "arch_folder: true")
    write_modules(workspace, put(workspace.store, "a", platform=PLATFORM._replace(target="zen3")))
    assert modules_in(site.root / "modules" / kind) == [file]


def test_old_spellings_and_hidden_folders(site):
    keys = "naming_scheme: 'deps/.{name}/{version}', blacklist: [a, b], whitelist: [b, c]"
    workspace = configured(site, "tcl", f"{{{keys}, blacklist_implicits: true, hash_length: 0}}")
    for name in "abcde":
        put(workspace.store, name, explicit=name in "ae")
    refresh(workspace, "tcl")
    assert modules_in(site.root / "modules/tcl") == [f"deps/.{name}/1.0" for name in "bce"]


def test_a_build_that_nothing_needs_gives_its_name_to_an_explicit_one(site):
    workspace = configured(site, "tcl", "{hash_length: 0}")
    old, new = (put(workspace.store, "a", variants={"x": x}, explicit=x) for x in (False, True))
    assert write_modules(workspace, old) and write_modules(workspace, new)
    assert not write_modules(workspace, old)
    assert str(new.prefix) in find(workspace, "tcl", new).path.read_text()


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
        ("{projections: {all: '{name}/{verison}'}}", "{verison} is not a known token"),
        ("{projections: {all: '../{name}'}}", "cannot name a module"),
        ("{projections: {all: '/{name}'}}", "cannot name a module"),
        ("{projection: {all: '{name}'}}", "unknown key 'projection'"),
        ("{hash_length: 33}", "at most 32"),
        ("{hierarchy: [p, q, r, s, t, u]}", "at most 6"),
        ("{projections: {all: '{prefix}'}}", "a prefix cannot be part of a name"),
        ("{all: {autoload: yes}}", "one of none, run, direct, all"),
        ("{zlib: {autolaod: run}}", "unknown key 'autolaod'"),
        ("{all: {environment: {set: {A-B: x}}}}", "not the name of a variable"),
        ("{all: {environment: {set: {A: {prefix}}}}}", "expected a template"),
        ("{all: {environment: {set: {A: '${HOME}'}}}}", "${HOME} is not expanded"),
        ('{all: {environment: {set: {A: "a\\nb"}}}}', "line break"),
        ("{all: {load: [--force]}}", "the name of a module"),
        ("{all: {template: ../x.lua}}", "config:template_dirs"),
        ("{hierarchy: [mpi@3]}", "the name of a virtual"),
    ],
)
def test_a_wrong_scheme_is_refused_with_its_line(site, text, words):
    with pytest.raises(ConfigError) as error:
        _ = configured(site, "lmod", text).config.modules
    assert "modules.yaml:4" in error.value.cause and words in error.value.cause
