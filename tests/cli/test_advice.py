"""A mistake on the command line or in a setting gets the advice that mends it."""

import shlex

import pytest

from hpcpkg.cli.main import main
from support.environments import Folder
from support.store import put


@pytest.fixture
def run(site, monkeypatch, capfd):
    """Runs a command line in this process, and returns its stdout and stderr."""
    site.recipe("base", 'variant("kind", default="lean", values=("lean", "full"))', versions="12")
    site.recipe("app", 'depends_on("base@2")\nvariant("debug", default=False)')
    site.recipe("legacy", 'depends_on("base@1")')
    for name in ("HPCPKG_ROOT", "HPCPKG_SOURCES"):
        monkeypatch.setenv(name, site.environ[name])
    monkeypatch.chdir(site.folder)

    def run(line, status=0):
        found, printed = main(shlex.split(line)), capfd.readouterr()
        assert found == status, printed.err
        return printed

    return run


def follow(run, message):
    """Run the commands that ``message`` suggests."""
    for command in message.partition("try: ")[2].split(" && "):
        run(command.removeprefix("hpcpkg "))


@pytest.mark.parametrize("command", ["load --sh", "location -i", "log", "uninstall -y", "test"])
def test_a_misspelt_name_is_not_offered_for_install(run, site, command):
    assert run(f"{command} opnmpi+cuda", 1).err.splitlines() == [
        "error: opnmpi+cuda is not installed",
        "hint: did you mean openmpi?",
        "try: hpcpkg install openmpi+cuda",
    ]
    put(site.workspace().store, "openmpi")
    assert run(f"{command} opnmpi", 1).err.endswith("did you mean openmpi?\ntry: hpcpkg find\n")


@pytest.mark.parametrize(
    ("spec", "ending"),
    [
        ("app+debug", "try: hpcpkg install app+debug"),
        ("mpi", "try: hpcpkg install mpi"),
        ("app+debugg", "hint: app has no variant debugg; did you mean +debug?"),
        ("base@9", "try: hpcpkg info base"),
        ("qqqqqq", "no recipe named qqqqqq either\ntry: hpcpkg find"),
    ],
)
def test_only_what_exists_is_offered_for_install(run, spec, ending):
    assert run(f"load --sh {spec}", 1).err.endswith(f"{ending}\n")


@pytest.mark.slow
@pytest.mark.parametrize("unify", ["true", "false", "when_possible"])
@pytest.mark.parametrize("specs", ["[app ^base@1]", "[base, app ^base@1]"])
def test_the_advice_for_a_root_replaces_it(run, site, specs, unify):
    folder = Folder(site, f"specs: {specs}\nconcretizer: {{unify: {unify}}}")
    follow(run, run("-e env concretize", 1).err)
    assert [root for root in folder.roots() if root != "base"] == ["app ^base@2"]
    run("-e env concretize")


def test_the_advice_for_a_root_finds_its_group(run, site):
    folder = Folder(site, "specs: [{group: new, specs: [app ^base@1]}]")
    follow(run, run("-e env install", 1).err)
    assert [str(s) for s in folder.workspace().environment.groups[1].specs] == ["app ^base@2"]


def test_a_root_from_a_matrix_is_changed_by_hand(run, site):
    Folder(site, "specs: [{matrix: [[app], [^base@1]]}]")
    message = run("-e env spec", 1).err
    assert "app ^base@2 would solve; change what gives app ^base@1" in message
    assert "try:" not in message


@pytest.mark.slow
def test_the_advice_for_a_root_that_was_taken_back_adds_it(run, site):
    folder = Folder(site)
    follow(run, run("-e env install --add app ^base@1", 1).err)
    assert (folder.roots(), site.installed()) == (["app ^base@2"], ["app", "base"])


def test_the_advice_for_a_deprecated_version_allows_it(run, site):
    site.recipe("base", 'version("1", deprecated=True)', versions="2")
    folder = Folder(site, "specs: [legacy]")
    follow(run, run("-e env install", 1).err)
    assert "base@1" in folder.locked()


@pytest.mark.slow
def test_the_advice_for_roots_that_disagree_solves_them_apart(run, site):
    folder = Folder(site, "specs: [app, legacy]")
    follow(run, run("-e env concretize", 1).err)
    run("-e env concretize")
    assert {"base@1", "base@2"} <= folder.locked().keys()


@pytest.mark.parametrize(
    ("entry", "warning"),
    [
        (
            "all:\n  variants: kind=ful",
            "ful is not a value of base's variant kind; did you mean full",
        ),
        ("all:\n  variants: +debugg", "has the variant debugg; did you mean debug?"),
        ("all:\n  require: +debugg", "has the variant debugg; did you mean debug?"),
        ("all:\n  target: [zen33]", "zen33 is not a known CPU target; did you mean zen3"),
        ("base:\n  version: [2, 9]", "base has no version 9; the nearest are 2, 1"),
        ("base:\n  variants: kind=xxx", "its values are lean, full"),
        ("base:\n  variants: +other", "base has no variant other"),
        ("base:\n  require: [any_of: ['@2', +kindd]]", "base has no variant kindd"),
        ("base:\n  prefer: ['@9']", "base has no version 9"),
        ("base:\n  conflict: [kind=ful]", "did you mean full?"),
    ],
)
def test_a_setting_without_effect_is_named_with_its_line(run, site, entry, warning):
    path = site.configure("packages", "packages:\n  " + entry.replace("\n", "\n  "))
    (line,) = run("spec app").err.splitlines()
    assert line.startswith(f"warning: {path}:3, packages:") and warning in line


def test_settings_for_other_packages_and_for_externals_get_no_warning(run, site):
    text = """
        packages:
          all: {variants: +cuda kind=full}
          legacy: {version: [9]}
          base: {version: [2.5], externals: [{spec: base@2.5, prefix: /opt/base}]}
    """
    site.configure("packages", text)
    assert run("spec app").err == ""


def test_a_bad_value_is_named_where_the_solve_fails_too(run):
    message = run("-c packages:all:variants:kind=ful spec app ^base@1", 1).err
    assert "did you mean full?" in message


@pytest.mark.parametrize("entry", ["all", "app", "base"])
def test_an_unknown_target_in_a_requirement_is_named(run, entry):
    message = run(f"-c packages:{entry}:require:target=zen33 spec app", 1).err
    assert f"packages:{entry}:require: zen33 is not a known CPU target" in message
    assert "did you mean zen3" in message


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ('default="xl", values=("s", "m")', "the default xl is not a value"),
        ('default=True, values=("s", "m")', "the default true is not a value"),
        ('default="s,xl", values=("s", "m"), multi=True', "the default xl is not a value"),
        ('default="s,m", values=("s", "m")', "the default s,m is not a value"),
        ('default="s,m", values=disjoint_sets("s", "m")', "the default of the variant size has"),
    ],
)
def test_a_default_must_be_one_of_the_values(run, site, arguments, cause):
    path = site.recipe("thing", f'variant("size", {arguments})')
    assert f"{path}:7: {cause}" in run("info thing", 1).err


def test_config_edits_the_keys_of_an_environment(run, site):
    folder = Folder(site, "specs: []  # none yet")
    for setting in ("concretizer:unify:false", "view:false", "env_vars:set:A:1"):
        run(f"-e env config add {setting}")
    assert folder.manifest.read_text() == (
        "hpcpkg:\n  specs: []  # none yet\n  concretizer:\n    unify: false\n  view: false\n"
        "  env_vars:\n    set:\n      A: 1\n"
    )
    assert run("-e env config get concretizer:unify").out == "false\n"
    run("-e env config add view:here")
    assert run("-e env config get view").out == f"view: {site.folder}/here\n"
    run("-e env config remove concretizer:unify")
    assert "concretizer" not in folder.manifest.read_text()


@pytest.mark.parametrize(
    "setting",
    ["concretizer:unify:maybe", "concretizer:unfiy:true", "view:a:link:all", "container:format:x"],
)
def test_a_bad_key_of_an_environment_changes_nothing(run, site, setting):
    folder = Folder(site)
    before = folder.manifest.read_text()
    run(f"-e env config add {setting}", 1)
    assert folder.manifest.read_text() == before
    if not setting.startswith("concretizer"):
        assert "belongs to an environment" in run(f"config add {setting}", 2).err


@pytest.mark.parametrize("line", ["install -e env", "install --env=env -j1", "install -j1 -e env"])
def test_the_environment_may_follow_the_command(run, site, line):
    Folder(site, "specs: [base]")
    assert "base@2" in run(f"{line} --dry-run").out


def test_other_global_options_may_follow_the_command(run, site):
    Folder(site)
    line = "-c packages:base:version:[1] spec base -c packages:base:variants:kind=full --debug"
    assert "base@1 kind=full" in run(line).out
    assert run("env status -e env").out == run("location -e env").out
    assert "not allowed with" in run("-e env find -E", 2).err
    assert "expected one argument" in run("find -e", 2).err
    assert "after --" in run("run base python -c pass", 2).err


def test_use_buildcache(run):
    for value in ("only", "package:only,dependencies:only"):
        assert "cannot be pulled" in run(f"install --dry-run --use-buildcache {value} base", 1).err
    for value in ("auto", "never"):
        assert run(f"install --dry-run --use-buildcache={value} base").out.startswith("build")
    mixed = run("install --use-buildcache package:never,dependencies:only base", 2).err
    assert "`--only dependencies --use-buildcache only`" in mixed
    assert "is not auto, only or never" in run("install --use-buildcache base", 2).err


@pytest.mark.parametrize(
    ("line", "hint", "command"),
    [
        ("env crate x", "did you mean create", "env"),
        ("mirror zzz", "choose from create, add", "mirror"),
        ("module tcl refrsh", "did you mean refresh?", "module"),
        ("install --only dependency app", "did you mean dependencies?", "install"),
        ("install --frehs app", "did you mean --fresh?", "install"),
        ("env create --without-veiw x", "did you mean --without-view?", "env create"),
    ],
)
def test_a_wrong_word_gets_the_near_one_and_the_right_help(run, line, hint, command):
    message = run(line, 2).err
    assert f"hint: {hint}" in message and message.endswith(f"try: hpcpkg {command} --help\n")


def test_a_time_limit_of_0_is_none(run):
    run("-c config:solve_time_limit:0 spec base")
    assert "or 0 for no limit" in run("-c config:solve_time_limit:-1 spec base", 1).err


@pytest.mark.slow
def test_smoke_tests_leave_stdout_to_their_results(run, site):
    body = 'def test(self, ctx):\n    print("from Python")\n    ctx.run("echo", "from a child")'
    site.recipe("thing", body)
    label = put(site.workspace().store, "thing").node.label
    result = site.run("test", "thing")
    assert result.stdout == f"{label} passed\n"
    assert result.stderr == "from Python\n==> echo 'from a child'\nfrom a child\n"


def test_a_locale_that_cannot_write_a_setting_is_named(site):
    (site.root / "config/mirrors.yaml").write_bytes("mirrors: {zoë: /mirror}".encode())
    plain = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert "LC_ALL=C.UTF-8" in site.run("config", "get", "mirrors", status=1, env=plain).stderr


@pytest.mark.parametrize(
    ("line", "status", "said", "unsaid"),
    [
        ("import", 2, "required: tool", "SPEC"),
        ("spec app@git.main=1.0", 1, "the recipe would not use the checkout", "name=value"),
        ("spec app debgu=full", 1, "its variants are debug", "debug=full"),
        ("external find py-torch --path /usr", 1, "no install of py-torch", "Traceback"),
    ],
)
def test_a_refusal_gives_no_false_lead(run, line, status, said, unsaid):
    message = run(line, status).err
    assert said in message and unsaid not in message
