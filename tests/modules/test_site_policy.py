"""Variables, filters, conflicts and autoloading from modules.yaml, in the real module systems."""

import pytest

from hpcpkg.model.envops import EnvOp, apply_ops
from hpcpkg.model.node import External
from hpcpkg.modules.ledger import ModuleLedger
from hpcpkg.modules.refresh import enabled_trees, write_modules
from hpcpkg.ops.marking import mark
from hpcpkg.shell.loading import runtime_ops
from support.files import write
from support.graphs import make_node
from support.module_files import COMPILER, MPI, built, configured, find, refresh
from support.module_systems import every_system, loaded_names, module_session
from support.shells import AWKWARD
from support.store import put

pytestmark = pytest.mark.first_run

POLICY = r"""
      hash_length: 0
      exclude: [skipped]
      ^mpi:
        environment:
          set: {BAR: later, "{name}_WITH_{^mpi.name}": "{^mpi.version.up_to_1}"}
          prepend_path: {PATH: "{^mpi.prefix}/wrappers:{prefix.sbin}"}
      all:
        environment:
          set: {"{name}_ROOT": "{prefix}", BAR: first, "lower_{name}": "\\{{hash:3}\\}"}
          append_path: {MPI_BINS: "{^mpi.prefix}/bin"}
      my-app:
        environment:
          unset: [OLD]
          remove_path: {LIST: b}
        filter: {exclude_env_vars: [FILTERED], environment_blacklist: [lower_MY_APP]}
      lib::
        environment: {set: {ONLY: lib}}
"""


@every_system
def test_the_sites_variables(site, system, kind):
    workspace = configured(site, kind, POLICY)
    store = workspace.store
    mpi = put(store, "mpich", "4.2", provides=MPI)
    lib, skipped = put(store, "lib", ops=[EnvOp("set", "FILTERED", "1")]), put(store, "skipped")
    app = built(store, "my-app", mpi=mpi, links=[lib, skipped])
    assert all(refresh(workspace, kind))
    commands = ["load lib", "unload lib", "load my-app"]
    (alone, _, seen), said = module_session(
        site, system, kind, *commands, env={"OLD": "1", "LIST": "a:b:c"}
    )
    assert said == ""
    assert [alone.get(name) for name in ("FILTERED", "ONLY", "BAR")] == ["1", "lib", None]
    expected = {
        "MY_APP_ROOT": str(app.prefix),
        "MPICH_ROOT": str(mpi.prefix),
        "lower_MPICH": f"{{{mpi.node.hash[:3]}}}",
        "BAR": "later",
        "MY_APP_WITH_MPICH": "4",
        "MPI_BINS": f"{mpi.prefix}/bin",
        "LIST": "a:c",
        **dict.fromkeys(["OLD", "FILTERED", "lower_MY_APP", "LIB_ROOT", "SKIPPED_ROOT"]),
    }
    assert {name: seen.get(name) for name in expected} == expected
    path = seen["PATH"].split(":")
    assert path[:3] == [f"{mpi.prefix}/wrappers", f"{app.prefix}/sbin", f"{app.prefix}/bin"]
    assert f"{skipped.prefix}/bin" in path


@every_system
def test_the_sites_values_and_the_recipes_help_arrive_as_text(site, system, kind):
    text = AWKWARD.replace("é", "e").replace("\\\\n", "") + ' ".. os.exit(3) .." [exit 3] ]===]'
    quoted = text.replace("'", "''")
    workspace = configured(site, kind, f"{{all: {{environment: {{set: {{TEXT: '{quoted}'}}}}}}}}")
    site.recipe("a", f"__doc__ = {'Adds numbers.' + chr(10) * 2 + text!r}\nhomepage = 'file:///a'")
    write_modules(workspace, put(workspace.store, "a"))
    (seen, *_), said = module_session(site, system, kind, "load a", "whatis a", "help a")
    assert seen["TEXT"] == text
    assert "Description: Adds numbers." in said and "URL: file:///a" in said
    assert "os.exit(3)" in said and "[exit 3]" in said


@pytest.mark.parametrize(
    ("inspections", "expected"),
    [
        (
            "prefix_inspections: {lib: [LIBS, 'L_{name}'], ./no: [NO]}",
            "PATH CMAKE_PREFIX_PATH LIBS L_A",
        ),
        ("prefix_inspections: {'./:': [ROOTS]}", "PATH ROOTS"),
        ("prefix_inspections:: {./lib: [LIBS], '': [ROOTS]}", "LIBS ROOTS"),
        ("prefix_inspections:: {}", ""),
    ],
)
def test_prefix_inspections(site, inspections, expected):
    workspace = configured(site, "lmod", "{}", inspections)
    store = workspace.store
    prefix = store.prefix_for(make_node("a"))
    receipt = put(store, "a", ops=[EnvOp("prepend_path", "CMAKE_PREFIX_PATH", str(prefix))])
    (prefix / "lib").mkdir()
    write_modules(workspace, receipt)
    lines = find(workspace, "lmod", receipt).path.read_text().splitlines()
    added = [line.split('"')[1] for line in lines if line.startswith("prepend_path")]
    assert sorted(added) == sorted(expected.split())


def test_no_folder_of_the_system_is_inspected(site):
    workspace = configured(site, "lmod", "{}", "prefix_inspections: {lib: [LD_LIBRARY_PATH]}")
    write_modules(workspace, receipt := put(workspace.store, "a", external=External("/usr")))
    assert "LD_LIBRARY_PATH" not in find(workspace, "lmod", receipt).path.read_text()


def stack(store):
    """`app` links `lib`, which links `base`, and runs `tool`, which links `base` too."""
    base = put(
        store, "base", ops=[EnvOp("set", "BASE", "1"), EnvOp("prepend_path", "MANPATH", "/m")]
    )
    lib = built(store, "lib", links=[base], ops=[EnvOp("prepend_path", "PYTHONPATH", "/lib")])
    tool = built(store, "tool", links=[base])
    return base, lib, tool, built(store, "app", links=[lib], runs=[tool], explicit=True)


def assert_as_after_load(seen, store, receipt, ordered=False):
    """The variables that ``hpcpkg load`` sets have the same entries."""
    expected = apply_ops({"PATH": "/usr/bin:/bin"}, runtime_ops(store, [receipt]))
    for name, value in expected.items():
        assert set(seen[name].split(":")) == set(value.split(":")), name
    assert not ordered or seen["PATH"] == expected["PATH"]


@every_system
@pytest.mark.parametrize(
    ("keys", "modules"),
    [
        ("all: {autoload: direct}, hide_implicits: true", "base lib tool app"),
        ("all: {autoload: run}", "tool app"),
        ("all: {autoload: direct}, exclude: [lib], tool: {autoload: none}", "tool app"),
    ],
)
def test_autoloading_agrees_with_load(site, system, kind, keys, modules):
    workspace = configured(site, kind, f"{{{keys}, hash_length: 0}}")
    *_, app = stack(workspace.store)
    write_modules(workspace, app)  # it writes the missing modules that it loads
    (seen, end), said = module_session(site, system, kind, "load app", "unload app")
    assert loaded_names(seen) == modules.split(), said
    assert_as_after_load(seen, workspace.store, app, ordered="base" in modules)
    assert (loaded_names(end), end["PATH"], end.get("BASE")) == ([], "/usr/bin:/bin", None)


@every_system
def test_a_shared_dependency_stays_until_its_last_user_goes(site, system, kind):
    workspace = configured(site, kind, "{all: {autoload: all}, verbose: true, hash_length: 0}")
    stack(workspace.store)
    refresh(workspace, kind)
    seen, said = module_session(site, system, kind, "load lib tool", "unload lib", "unload tool")
    assert list(map(loaded_names, seen)) == [["base", "lib", "tool"], ["base", "tool"], []]
    assert seen[1]["BASE"] == "1" and "Autoloading base/1.0" in said


def test_without_autoloading_a_module_has_only_its_own_changes(site):
    workspace = configured(site, "lmod", "{all: {autoload: none}}")
    *_, app = stack(workspace.store)
    write_modules(workspace, app)
    (seen,), _ = module_session(site, "lmod", "lmod", "load app")
    assert seen["PATH"] == f"{app.prefix}/bin:/usr/bin:/bin"


@every_system
def test_loads_prerequisites_and_conflicts(site, system, kind):
    rules = "lib: {prerequisites: direct}, tool: {load: [extra], conflict: ['{name}', lib]}"
    workspace = configured(site, kind, f"{{{rules}, hash_length: 0}}")
    stack(workspace.store)
    put(workspace.store, "extra")
    refresh(workspace, kind)
    commands = ["load lib", "load base lib", "load tool", "unload lib", "load tool"]
    seen, said = module_session(site, system, kind, *commands, env={"MODULES_AUTO_HANDLING": "0"})
    assert [" ".join(loaded_names(each)) for each in seen] == [
        *("", "base lib", "base lib"),
        *("base", "base extra tool"),
    ], said


def test_dependents_follow_a_module_that_changes_its_name(site):
    keys = "{all: {autoload: direct}, hide_implicits: true, hash_length: 0}"
    workspace = configured(site, "lmod", keys)
    base, *_, app = stack(workspace.store)
    refresh(workspace, "lmod")
    for explicit, name in ((True, "base/1.0"), (False, f"base/.1.0-{base.node.short_hash}")):
        mark(workspace, [base], explicit)
        (seen,), said = module_session(site, "lmod", "lmod", "load app")
        assert seen["LOADEDMODULES"].startswith(f"{name}:"), said
        assert_as_after_load(seen, workspace.store, app)


def test_a_name_that_leads_to_another_build_is_not_loaded(site):
    workspace = configured(site, "lmod", "{all: {autoload: direct}, hash_length: 0, hierarchy: []}")
    store = workspace.store
    gcc, llvm = (put(store, name, provides=COMPILER) for name in ("gcc", "llvm"))
    taken, lost = (put(store, "twin", variants={"x": x}, explicit=True) for x in (True, False))
    core, foreign = put(store, "zlib"), built(store, "other", by=llvm)
    app = built(store, "app", by=gcc, links=[lost, core, foreign, llvm])
    for receipt in (gcc, llvm, taken, lost, core, foreign, app):
        write_modules(workspace, receipt)
    assert 'depends_on("zlib/1.0")' in find(workspace, "lmod", app).path.read_text()
    write_modules(workspace, built(store, "zlib", by=gcc))  # it hides the one in Core
    (seen,), said = module_session(site, "lmod", "lmod/Core", "load gcc app")
    assert loaded_names(seen) == ["gcc", "app"], said
    assert f"{core.prefix}/bin" in seen["PATH"] and f"{lost.prefix}/bin" in seen["PATH"]
    assert f"{foreign.prefix}/bin" in seen["PATH"]


def test_an_install_notices_each_input_that_has_changed(site):
    templates = site.folder / "templates"
    templates.mkdir()
    site.configure("config", f"config: {{template_dirs: [{templates}]}}")
    _, lib, _, app = stack(site.workspace().store)

    def text_after_install(keys, others=""):
        workspace = configured(site, "lmod", f"{{hide_implicits: true, {keys}}}", others)
        ledger = ModuleLedger(workspace, enabled_trees(workspace))
        ledger.update(app)
        ledger.save()
        return find(workspace, "lmod", app).path.read_text()

    assert "depends_on" not in text_after_install("")
    assert "BINS" in text_after_install("", "prefix_inspections: {bin: [BINS]}")
    keys = "all: {autoload: direct}"
    assert 'depends_on("lib/.1.0' in text_after_install(keys)
    site.workspace().store.mark_explicit(lib.node)
    assert 'depends_on("lib/1.0' in text_after_install(keys)
    for word in ("first", "later"):
        site.recipe("app", f"__doc__ = '{word} words'")
        assert f"{word} words" in text_after_install(keys)
    for word in ("first", "later"):
        write(templates / "modules/modulefile.lua", f"-- the {word} template")
        assert f"the {word} template" in text_after_install(keys)


def test_a_refresh_gives_a_name_to_the_explicit_build_before_a_dependency(site):
    workspace = configured(site, "lmod", "{all: {autoload: direct}, hash_length: 0}")
    store = workspace.store
    used, asked = (put(store, "zlib", variants={"x": x}, explicit=x) for x in (False, True))
    app = built(store, "app", links=[used], explicit=True)
    assert sorted(refresh(workspace, "lmod")) == [False, True, True]
    assert str(asked.prefix) in find(workspace, "lmod", asked).path.read_text()
    text = find(workspace, "lmod", app).path.read_text()
    assert "depends_on" not in text and f"{used.prefix}/bin" in text


def test_a_credential_is_no_more_open_than_its_file(site):
    workspace = configured(site, "lmod", "{base: {environment: {set: {API_TOKEN: s3cret-value}}}}")
    (site.root / "config/modules.yaml").chmod(0o600)
    *_, app = stack(workspace.store)
    other = put(workspace.store, "other")
    refresh(workspace, "lmod")
    modes = [find(workspace, "lmod", each).path.stat().st_mode & 0o044 for each in (app, other)]
    assert modes[0] == 0 and modes[1] != 0


def test_an_excluded_dependency_stays_out_of_the_sites_variables(site):
    inspections = "prefix_inspections:: {bin: [PATH, SITE_PATH]}"
    workspace = configured(site, "lmod", "{exclude: [base]}", inspections)
    base, lib, *_ = stack(workspace.store)
    write_modules(workspace, lib)
    (seen,), _ = module_session(site, "lmod", "lmod", "load lib")
    assert seen["PATH"] == f"{lib.prefix}/bin:{base.prefix}/bin:/usr/bin:/bin"
    assert seen["SITE_PATH"] == f"{lib.prefix}/bin"
