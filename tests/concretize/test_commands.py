"""spec, why, diff and graph, through the real command line."""

import json
import re
import signal
import subprocess
import sys
import time
from xml.etree import ElementTree

import pytest

from hpcpkg.cli.main import main
from hpcpkg.concretize.options import SolveOptions
from hpcpkg.concretize.solving import concretize
from support.recipes import write_pigeons


@pytest.fixture
def stack(site, monkeypatch, capsys):
    """A function that runs a command, in this process, on a few packages without code."""
    needs = 'depends_on("mid")\ndepends_on("maker", type="build")\nvariant("fast", default=False)'
    site.recipe("app", needs)
    site.recipe("mid", 'depends_on("talk")\ndepends_on("base@:2", reason="3 broke the API")')
    site.recipe("chat", 'provides("talk")\ndepends_on("base")')
    site.recipe("base", 'variant("debug", default=False)', versions=("1.0", "2.0", "3.0"))
    site.recipe("maker", 'version("0.9", preferred=True)')
    for name in ("HPCPKG_ROOT", "HPCPKG_SOURCES"):
        monkeypatch.setenv(name, site.environ[name])

    def run(line, status=0):
        assert main(line.split()) == status
        output = capsys.readouterr()
        return output.err if status else output.out

    return run


def test_spec_prints_each_node_once(stack):
    lines = [line.split(" target=")[0] for line in stack("spec --full app+fast").splitlines()]

    assert lines == [
        " -   app@1.0+fast",
        " -       ^maker@0.9",
        " -       ^mid@1.0",
        " -           ^base@2.0~debug",
        " -           ^chat@1.0",
    ]


def test_spec_json_has_prefixes_and_roots_in_order(stack, site):
    data = json.loads(stack("spec --json mid app"))

    nodes = {node["hash"]: node for node in data["nodes"]}
    assert [nodes[root]["name"] for root in data["roots"]] == ["mid", "app"]
    assert all(node["prefix"].startswith(str(site.root)) for node in nodes.values())
    edges = nodes[data["roots"][0]]["dependencies"]
    assert [(e["name"], e["virtuals"]) for e in edges] == [("base", []), ("chat", ["talk"])]


@pytest.mark.slow
def test_the_same_install_twice_does_nothing(stack, site):
    site.run("install", "app", "^base@1")

    assert "build" not in stack("install --dry-run app ^base@1")
    assert stack("spec app").count("[+]") == 5
    assert "^base@2.0" in stack("spec --fresh app")


@pytest.mark.slow
def test_a_changed_recipe_is_built_again_only_when_fresh(stack, site):
    site.run("install", "maker")
    site.recipe("maker", 'version("0.9", preferred=True)\ndef install(self, ctx): pass')

    assert stack("spec maker").startswith("[+]")
    assert stack("why --rebuild maker") == "nothing would be built\n"
    assert "recipe's build code: it has" in stack("why --rebuild --fresh maker")


@pytest.mark.slow
def test_a_hash_names_an_install(stack, site):
    site.run("install", "base@1+debug")
    short = json.loads(stack("find --json base"))[0]["hash"][:7]

    assert "^base@1.0+debug" in stack(f"spec --fresh app ^/{short}")
    assert "-   variant: +debug" in stack(f"diff /{short} base@1~debug")
    assert stack(f"diff --json /{short} /{short}") == "[]\n"


@pytest.mark.slow
def test_why_rebuild_names_the_one_attribute(stack, site):
    site.run("install", "app")

    lines = stack("why --rebuild app ^base+debug").splitlines()

    assert lines[0].startswith("base@2.0/")
    assert lines[1] == "  variant: it has ~debug, and the graph needs +debug"
    assert lines[-1].startswith("  dependency: it has mid@1.0/")
    assert stack("why app ^base+debug").splitlines() == lines


def test_why_gives_the_chain_and_what_holds_the_version(stack):
    text = " ".join(stack("why app base").split())

    assert "app needs mid (" in text
    assert "also needed by chat" in text
    assert "base@2.0 is chosen over the newest, 3.0, because that one is ruled out" in text
    assert "mid needs base@:2: 3 broke the API" in text.partition("is ruled out")[2]


@pytest.mark.parametrize(
    ("line", "wanted"),
    [
        ("why app maker", "because its recipe prefers it"),
        ("why app talk", "needs talk, which chat provides"),
        ("why app app", "you asked for it\napp@1.0 is the newest version"),
        ("why app ^base@1 base", "you asked for  base@1"),
        ("-c packages:base:version:[1.0] why base base", "packages.yaml prefers it"),
    ],
)
def test_why_of_other_kinds(stack, line, wanted):
    assert wanted in stack(line)


def test_why_tells_what_the_newest_would_cost(stack, site):
    body = 'depends_on("base@:1", when="@2")\ndepends_on("base")'
    site.recipe("torn", body, versions=("1.0", "2.0"))

    assert stack("why torn base").endswith(
        "need a less preferred version of the root:\n  torn@2.0 would become torn@1.0\n"
    )


def test_why_refuses_what_is_not_there(stack):
    assert "did you mean base?" in stack("why app bass", status=1)
    assert "bare name" in stack("why app base@2", status=2)


@pytest.mark.slow
def test_why_and_graph_in_an_environment(stack, tmp_path):
    (tmp_path / "hpcpkg.yaml").write_text("hpcpkg: {specs: [maker, app]}")
    stack(f"-e {tmp_path} concretize")

    assert "3 broke the API" in stack(f"-e {tmp_path} why base")
    assert "the lockfile pins it" in stack(f"-e {tmp_path} why maker")
    assert stack(f"-e {tmp_path} graph").startswith("maker@0.9\napp@1.0\n")


def test_diff_lists_attributes_by_package(stack):
    lines = stack("diff app app+fast ^base@1").splitlines()

    assert lines[2:] == [
        *("app", "-   variant: ~fast", "+   variant: +fast"),
        *("base", "-   version: @2.0", "+   version: @1.0"),
    ]
    assert "two specs" in stack("diff app", status=2)


def test_graph_as_text(stack):
    assert stack("graph app").splitlines() == [
        "app@1.0",
        "|-- maker@0.9 [build]",
        "`-- mid@1.0",
        "    |-- base@2.0",
        "    `-- chat@1.0 [talk]",
        "        `-- base@2.0",
    ]
    assert "maker" not in stack("graph --deptype link,run app")
    assert stack("graph --dot app").count(" -> ") == 5
    assert stack("graph --mermaid app").count("->") == 5


def test_graph_as_svg_puts_dependencies_to_the_right(stack):
    image = ElementTree.fromstring(stack("graph --svg app"))

    across = {text.text: int(text.get("x")) for text in image.iterfind(".//{*}text")}
    assert across["app@1.0"] < across["mid@1.0"] < across["chat@1.0"] < across["base@2.0"]
    assert len(image.findall("{*}path")) == 5


def test_a_failure_suggests_the_command_that_was_run(stack):
    error = stack("install --fresh app ^base@3", status=1)

    assert error.endswith("try: hpcpkg install --fresh app ^base@2\n")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "suggested"),
    [
        ("install app --dry-run ^base@3 -j 2", "install --dry-run -j 2"),
        (
            "install --only dependencies --deprecated app ^base@3",
            "install --only dependencies --deprecated",
        ),
        ("spec --machine example-a100 --json app ^base@3", "--machine example-a100 spec --json"),
        ("-c config:build_jobs:1 why app ^base@3 mid", "-c config:build_jobs:1 spec"),
    ],
)
def test_a_suggestion_keeps_the_options_that_were_typed(stack, line, suggested):
    assert stack(line, status=1).endswith(f"try: hpcpkg {suggested} app ^base@2\n")
    stack(f"{suggested} app ^base@2")


def test_a_suggestion_leaves_out_the_option_that_is_wrong(stack):
    assert stack("--machine lost spec app", status=1).endswith("try: hpcpkg machine list\n")


def test_the_name_of_a_gpu_is_not_taken_for_a_misspelt_number(stack):
    error = stack("spec xgboost+cuda cuda_arch=V100", status=1)

    assert "70 (V100)" in error and "did you mean" not in error


def test_a_cycle_is_called_one(stack, site):
    site.recipe("base", 'depends_on("mid")')

    assert "would have to depend on itself" in stack("spec app", status=1)


def test_a_requirement_of_a_variant_that_does_not_exist_says_so(stack):
    error = stack("-c packages:base:require:+debugg spec app", status=1)

    assert "its recipe has no variant debugg" in error


def test_a_ban_on_a_virtual_is_told_of_the_virtual(stack):
    error = stack("-c packages:talk:buildable:false spec app", status=1)

    assert "a provider of talk is not to be built here" in " ".join(error.split())
    assert "chat" not in error


def test_a_rule_for_all_is_quoted_as_it_was_written(stack):
    error = stack("-c packages:all:require:'%gcc@99' spec zlib", status=1)

    assert "is required to be %gcc@99 " in error


def test_a_failure_is_explained_in_a_folder_that_is_gone(stack, tmp_path, monkeypatch):
    (tmp_path / "gone").mkdir()
    monkeypatch.chdir(tmp_path / "gone")
    (tmp_path / "gone").rmdir()

    assert "3 broke the API" in stack("spec app ^base@3", status=1)


@pytest.mark.slow
def test_near_misses_in_packages_yaml_get_a_warning(stack, site):
    text = """
        packages:
          all: {providers: {talk: [chatt, elsewhere]}}
          base: {variants: +debugg+foreign}
          app: {externals: [{spec: app@1.0+fasst, prefix: /usr}]}
    """
    site.configure("packages", text)

    warnings = site.run("spec", "maker").stderr.splitlines()

    assert [line.partition("; ")[2] for line in warnings] == [
        f"did you mean {word}?" for word in ("chat", "debug", "fast")
    ]


def test_graphs_of_other_origin_are_reused(stack, site):
    workspace = site.workspace()
    cached = concretize(workspace, ["mid ^base@1"])

    assert cached.roots[0] in concretize(workspace, ["app"], SolveOptions(pinned=cached)).nodes
    options = SolveOptions(pinned=cached, fresh=True)
    assert cached.roots[0] in concretize(workspace, ["app"], options).nodes


@pytest.mark.slow
def test_without_upstream_a_version_that_is_at_hand_comes_first(stack, site):
    remote = f'version("2.0", url="https://example.org/near-2.0.tar.gz", sha256="{"0" * 64}")'
    site.recipe("near", remote, files={"README": ""})

    assert "near@1.0" in stack("spec near")
    assert "holds that one's source" in stack("why near near")
    assert "near@2.0" in site.run("spec", "near", env={"HPCPKG_SOURCES": "upstream"}).stdout


@pytest.mark.slow
def test_typos_do_not_start_the_solver(stack, site):
    result = site.run("spec", "base+debugg", status=1, env={"PYTHONPROFILEIMPORTTIME": "1"})

    assert "did you mean +debug?" in result.stderr
    assert "hpcpkg.solver.request_checks" in result.stderr
    assert "clingo" not in result.stderr


@pytest.mark.slow
def test_hashes_do_not_follow_the_hash_seed_or_the_locale(site):
    # Either flip would do, so only the breaking of ties decides.
    ties = 'variant("a", default=True)\nvariant("b", default=True)\nconflicts("+a+b")\n'
    for name in ("one", "other"):
        site.recipe(name, f'{ties}provides("some")', versions=("1.0", "2.0"))
    for name in ("two", "three"):
        site.recipe(name, ties)
    site.recipe("app", f'{ties}depends_on("some")\ndepends_on("three")\ndepends_on("two")')
    settings = [
        {"PYTHONHASHSEED": seed, "LC_ALL": lc} for seed, lc in zip("123", ["C", "C.UTF-8"] * 2)
    ]

    answers = {site.run("spec", "--json", "app", env=env).stdout for env in settings}

    assert len(answers) == 1


@pytest.mark.slow
def test_a_solve_stops_at_its_time_limit(site):
    write_pigeons(site)

    result = site.run("-c", "config:solve_time_limit:1", "spec", "pigeons", status=1)

    assert "time limit of 1 s" in result.stderr
    assert "narrow the request" in result.stderr


@pytest.mark.slow
def test_ctrl_c_stops_the_search(site):
    write_pigeons(site)
    restore = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    process = site.start("spec", "pigeons", **restore)
    try:
        with open(f"/proc/{process.pid}/status") as status:
            while process.poll() is None and "Threads:\t1\n" in status.read():
                status.seek(0)
                time.sleep(0.05)
        process.send_signal(signal.SIGINT)

        assert process.communicate(timeout=120)[0].endswith("interrupted\n")
        assert process.returncode == 130
    finally:
        process.kill()


@pytest.mark.slow
def test_typos_in_shipped_recipes_get_the_nearest_without_the_solver(site):
    code = """if True:
        import sys
        from hpcpkg.cli.main import main
        assert {main(["spec", spec]) for spec in sys.argv[1:]} == {1}
        assert "clingo" not in sys.modules
    """
    specs = ["hwloc+cudaa", "opnmpi", "nccl cuda_arch=71", "hwloc@99"]
    command = [sys.executable, "-c", code, *specs]
    result = subprocess.run(command, env=site.environ, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    variant, name, value, version = re.findall("hint: (.*)", result.stderr)
    assert (variant, value) == ("did you mean +cuda?", "did you mean 70 or 72?")
    assert name.startswith("did you mean openmpi") and version.startswith("the nearest are 2.")
