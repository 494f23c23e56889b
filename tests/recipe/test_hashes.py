"""If the installed bytes change, the hash changes."""

import ast
import json
import os
import random
import re
import shutil
import subprocess
import textwrap
from contextlib import suppress

import pytest

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.concretize.options import SolveOptions
from hpcpkg.concretize.solving import concretize
from hpcpkg.config.site_environment import environment_digest
from hpcpkg.config.values import BuildSettings
from hpcpkg.install.installer import install
from hpcpkg.model.envops import EnvOp
from hpcpkg.model.parser import parse_spec
from support import require
from support.environments import Folder
from support.module_systems import Modules
from support.recipes import script
from support.spack_recipes import SpackRepo

# Each `w` and number is a word that may reach the prefix.
FILES = {
    "package.py": """
        import importlib
        from pathlib import Path
        from hpcpkg.package import *
        from .starred import *
        from .deep import helper

        OPTS = ["w1"]
        OPTS.append("w2")
        if len(OPTS) > 1:
            OPTS += ["w3"]
        try:
            import no_such_module
        except ImportError:
            OPTS.append("w4")

        def note(word):
            OPTS.append(word)
            return "1.0"

        class App(Package):
            "A docstring, w5."
            has_code = False
            homepage = "w6"
            url = "w7"  # a comment, w8
            _hidden = "w9"
            version(note("w10"))
            for _word in ("w11", "w12"):
                variant(_word.rstrip("0123456789") + "v", default=True, description="w13")
            for _last in ("w14", "w15"):
                license(_last)

            def test(self, ctx):
                return "w16"

            def detect(self, probe):
                return "w17"

            def install(self, ctx):
                from . import late
                words = [*OPTS, STARRED, helper.word(), late.WORD, self.homepage, self._last]
                words += [getattr(self, "_hid" + "den"), self.detect(None)]
                words += [importlib.import_module(".dynamic", __name__).WORD]
                words += [p.read_text() for p in sorted(Path(__file__).parent.rglob("*.txt"))]
                ctx.write(ctx.prefix / "words", " ".join(words))
        """,
    "starred.py": 'STARRED = "w18"',
    "deep/helper.py": 'from ..inner import INNER\ndef word(): return INNER + "w19"',
    "inner.py": 'INNER = "w20"',
    "late.py": 'WORD = "w21"',
    "dynamic.py": 'WORD = "w22"',
    "data.txt": "w23",
    "tables/.hidden.txt": "w24",
}
KNOWN_NOT_TO_MATTER = {"w5", "w7", "w8", "w13", "w16"}


def write_recipe(site, edited="", new=""):
    for name, text in FILES.items():
        path = site.repo / "packages/app" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        text = textwrap.dedent(text)
        path.write_text(re.sub(rf"\b{edited}\b", new, text) if edited else text)


def solved_hash(site):
    return concretize(site.workspace(), ["app"], SolveOptions(fresh=True)).roots[0]


def edit_a_statement(path, chance):
    """Remove, repeat or move one statement of a module, at any depth, or change a value in it."""
    tree = ast.parse(path.read_text())
    blocks = (getattr(node, part, []) for node in ast.walk(tree) for part in ("body", "orelse"))
    places = [(body, n) for body in blocks if isinstance(body, list) for n in range(len(body))]
    body, number = chance.choice(places)
    values = [node for node in ast.walk(body[number]) if isinstance(node, ast.Constant)]
    edit = chance.choice(["remove", "repeat", "move", *(["change"] * 3 if values else [])])
    if edit == "change":
        node = chance.choice(values)
        node.value = f"{node.value}x" if isinstance(node.value, str) else not node.value
    elif edit == "remove":
        body[number] = ast.Pass()
    else:
        statement = body.pop(number) if edit == "move" else body[number]
        body.insert(chance.randrange(len(body) + 1), statement)
    path.write_text(ast.unparse(tree))


def edit_a_file(path, chance):
    """Change, remove or rename a file, or put another beside it."""
    other = path.with_name(f"new{path.suffix}")
    edits = [path.unlink, lambda: path.rename(other), lambda: other.write_text("x = 1")]
    chance.choice([*edits, lambda: path.write_text(path.read_text() + "\n0")])()


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(int(os.environ.get("HPCPKG_TEST_SEEDS", 2))))
def test_an_edit_that_changes_the_bytes_changes_the_hash(site, seed):
    """Each edit that keeps the hash is built, and has to give the same bytes."""

    def built():
        site.run("uninstall", "-y", "--all")
        site.run("install", "--fresh", "app")
        return (site.prefix("app") / "words").read_text()

    write_recipe(site)
    first_hash, first_bytes = solved_hash(site), built()
    chance, folder, hashes = random.Random(seed), site.repo / "packages/app", []
    for _ in range(40):
        shutil.rmtree(folder)
        write_recipe(site)
        path = folder / chance.choice([*FILES, *["package.py"] * 16])
        is_code = path.suffix == ".py" and chance.random() < 0.9
        (edit_a_statement if is_code else edit_a_file)(path, chance)
        with suppress(HpcpkgError):  # the edit has broken the recipe
            hashes.append(solved_hash(site))
            assert hashes[-1] != first_hash or built() == first_bytes, path.read_text()
    assert len(set(hashes)) > 10


@pytest.mark.slow
def test_each_word_that_is_installed_is_in_the_hash_and_idle_ones_are_not(site):
    write_recipe(site)
    graph = install(site.workspace(), [parse_spec("app")])
    installed = set(re.findall(r"w\d+", (site.prefix("app") / "words").read_text()))
    assert len(installed) == 16
    for word in installed | KNOWN_NOT_TO_MATTER:
        write_recipe(site, word, "w99")
        assert (solved_hash(site) == graph.roots[0]) == (word in KNOWN_NOT_TO_MATTER), word


def test_a_file_that_appears_beside_a_recipe_counts_and_an_editors_does_not(site):
    write_recipe(site)
    first = solved_hash(site)
    for name in (".package.py.swp", "package.py~"):
        (site.repo / "packages/app" / name).write_text("litter")
    assert solved_hash(site) == first
    (site.repo / "packages/app/tables/more.txt").write_text("new")
    assert solved_hash(site) != first


@pytest.mark.parametrize(
    "code",
    [
        'Path(__file__).parent.parent.joinpath("other", "table").read_text()',
        'Path(__file__).parents[2].joinpath("common/flags").read_text()',
        'os.readlink(Path(__file__).with_name("link"))',
        '[getattr(self, name) for name in ["url"]]',
    ],
)
def test_what_is_reached_in_a_roundabout_way_counts(site, code):
    hashes = set()
    for word in ("a", "b"):
        site.recipe("other").with_name("table").write_text(word)
        (site.repo / "common").mkdir(exist_ok=True)
        (site.repo / "common/flags").write_text(word)
        url = word if "url" in code else ""
        link = site.recipe("app", f"url = {url!r}\ndef install(self, ctx): {code}").with_name(
            "link"
        )
        link.unlink(missing_ok=True)
        link.symlink_to(word if "link" in code else "nowhere")
        hashes.add(solved_hash(site))
    assert len(hashes) == 2


def test_the_place_of_a_resource_is_in_the_hash(site):
    hashes = set()
    for place in ("a", "b"):
        site.recipe("app", f"resource(url='file:///r.tar', sha256='0' * 64, destination={place!r})")
        hashes.add(solved_hash(site))
    assert len(hashes) == 2


@pytest.mark.parametrize(
    "body",
    [
        '@run_after("install")\ndef _private(self): print("WORD")',
        '@run_after("install")\ndef test_hook(self): print("WORD")',
        'run_before("install")(lambda self: print("WORD"))',
        'version("1.0", flavour="WORD")',
    ],
)
def test_each_hook_of_a_spack_recipe_is_in_the_hash(tmp_path, body):
    digests = set()
    for word in ("one", "two"):
        (repo := SpackRepo(tmp_path / word)).recipe("t", body.replace("WORD", word))
        digests.add(repo.read("t").digest)
    assert len(digests) == 2


def test_what_the_site_adds_counts_but_for_licences_proxies_and_credentials():
    def digest(name, **settings):
        ops = (EnvOp("set", name, "value"),)
        return environment_digest(BuildSettings(ops, **settings), {"KEPT": "1"})

    idle = ["LM_LICENSE_FILE", "https_proxy", "NO_PROXY", "HF_TOKEN", "SLURM_JOB_ID"]
    assert not any(map(digest, idle))
    assert digest("USE_LICENSED_SOLVER")
    assert digest("MINE", unhashed_variables=("M*",)) == ""
    others = [{}, {"keep_variables": ("KE*",)}, {"modules": ("PrgEnv-gnu",)}]
    assert len({"", *(digest("CFLAGS", **settings) for settings in others)}) == 4


@pytest.mark.slow
def test_a_build_under_other_settings_is_neither_reused_nor_taken_from_a_lockfile(site):
    script(site, "app", 'echo "${CFLAGS-}" > $PREFIX/flags')
    setting = ("-c", "config:build_environment:set:CFLAGS:-ffast-math")
    folder = Folder(site, "specs: [app]")
    folder.run(*setting, "install")
    site.run("install", "app")
    (own,) = json.loads(site.run("spec", "--json", "app").stdout)["nodes"]
    assert (site.root / own["prefix"] / "flags").read_text() == "\n"
    assert "another config:build_environment" in folder.run("install", status=1).stderr
    folder.run("concretize")
    assert folder.locked() == {"app@1.0": own["hash"]}


def declare_gcc(site, stated, real):
    """Declare a stand-in: the host's gcc behind a script that reports the version ``real``."""
    command = site.folder / "gcc/bin/gcc"
    command.parent.mkdir(parents=True, exist_ok=True)
    answer = f'[ "$1" = -dumpfullversion ] && exec echo {real}'
    command.write_text(f'#!/bin/sh\n{answer}\nexec {require("gcc")} "$@"\n')
    command.chmod(0o755)
    external = {"spec": f"gcc@{stated}", "prefix": str(command.parents[1])}
    external["extra_attributes"] = {"compilers": {"c": str(command)}}
    site.configure("packages", json.dumps({"packages": {"gcc": {"externals": [external]}}}))


@pytest.mark.slow
def test_a_compiler_that_was_upgraded_in_place_is_refused_or_hashed_anew(site):
    site.recipe("app", 'depends_on("c", type="build")')
    hashes = set()
    for real in ("11.4.0", "11.5.0"):
        declare_gcc(site, "11", real)
        hashes.add(concretize(site.workspace(), ["app %gcc@11"]).roots[0])
    assert len(hashes) == 2
    declare_gcc(site, "11", "13.2.0")
    said = site.run("install", "app %gcc@11", status=1).stderr
    assert "is now 13.2.0" in said
    assert "try: hpcpkg compiler find" in said
    assert site.installed() == []


def test_a_file_beside_a_spack_build_system_is_in_the_hash(tmp_path):
    digests = set()
    for word in ("one", "two"):
        repo = SpackRepo(tmp_path / word)
        repo.write("build_systems/site.cmake", word)
        repo.write("build_systems/site.py", 'FILE = __file__[:-7] + "site.cmake"')
        repo.recipe("t", "pass", before="from spack_repo.toy.build_systems.site import FILE")
        digests.add(repo.read("t").digest)
    assert len(digests) == 2


@pytest.mark.slow
def test_the_users_variables_do_not_reach_a_recipe_on_import(site):
    body = 'def install(self, ctx): ctx.write(ctx.prefix / "word", self.word)'
    site.recipe("app", f'import os\nword = os.environ.get("WORD", "plain")\n{body}')
    site.run("install", "app", env={"WORD": "fast"})
    assert (site.prefix("app") / "word").read_text() == "plain"


@pytest.mark.slow
@pytest.mark.parametrize(
    "words", [("-c", "config:build_environment:set:CFLAGS:-ffast-math"), ("cflags=-ffast-math",)]
)
def test_what_another_user_built_with_other_flags_is_not_pulled(site, tmp_path, words):
    require("ssh-keygen")
    code = "$CC ${CFLAGS-} -dM -E -xc /dev/null > $PREFIX/macros"
    script(site, "app", code, 'depends_on("c", type="build")')
    site.run("install", "app", *words)
    site.run("buildcache", "push", tmp_path / "cache", "app")
    site.run("uninstall", "-y", "app")
    site.run("mirror", "add", "team", tmp_path / "cache")
    site.run("install", "app")
    assert "__FAST_MATH__" not in (site.prefix("app") / "macros").read_text()
    site.run("install", "--cache-only", "app", *words)


@pytest.mark.slow
def test_flags_are_reused_only_as_they_were_asked_for(site):
    site.recipe("app")
    site.run("install", 'app cflags="-O2 -O0"')
    for flags in ("-O0 -O2", "-O2"):
        (node,) = concretize(site.workspace(), [f'app cflags="{flags}"']).root_nodes
        assert node.flags == {"cflags": tuple(flags.split())}


@pytest.mark.slow
def test_what_the_modules_of_every_build_set_is_in_the_hash(site):
    modules = Modules(site.folder, "LMOD_CMD")
    script(site, "app", 'echo "$CFLAGS" > $PREFIX/flags')
    site.configure("config", "config: {build_modules: [site]}")
    for flags in ("-O2", "-ffast-math"):
        modules.write("site/1", f"setenv CFLAGS {flags}")
        site.run("install", "app", env=modules.environ)
    assert len({path.read_text() for path in site.root.glob("store/app/*/flags")}) == 2


@pytest.mark.parametrize("name", ["SLURM_ROOT", "ENABLE_PROXY"])
def test_a_variable_that_only_looks_exempt_counts(name):
    settings = (BuildSettings(environment=(EnvOp("set", name, value),)) for value in ("0", "1"))
    assert len({environment_digest(each, {}) for each in settings}) == 2


@pytest.mark.slow
def test_a_folder_of_the_repository_that_a_recipe_names_counts_whole(site):
    body = """
        def install(self, ctx):
            import pathlib, shutil
            shutil.copytree(pathlib.Path(__file__).parents[2] / "files", ctx.prefix / "etc")
        """
    site.recipe("app", body)
    (site.repo / "files").mkdir()
    hashes = set()
    for text in ("old", "newer"):
        (site.repo / "files/app.cfg").write_text(text)
        hashes.update(json.loads(site.run("spec", "--json", "app").stdout)["roots"])
    assert len(hashes) == 2


@pytest.mark.slow
def test_a_build_with_other_flags_of_its_compiler_is_not_taken(site):
    gcc = require("gcc")
    version = subprocess.check_output([gcc, "-dumpfullversion"], text=True).strip()

    def declare(**flags):
        attributes = {"compilers": {"c": str(gcc)}, "flags": flags}
        external = {"spec": f"gcc@{version}", "prefix": "/usr", "extra_attributes": attributes}
        site.configure("packages", json.dumps({"packages": {"gcc": {"externals": [external]}}}))

    script(
        site, "app", "$CC -dM -E -xc /dev/null > $PREFIX/macros", 'depends_on("c", type="build")'
    )
    declare(cflags="-ffast-math")
    folder = Folder(site, "specs: [app]")
    folder.run("install")
    assert "already installed" in site.run("install", "app").stderr
    declare()
    assert "other flags of gcc" in folder.run("install", status=1).stderr
    site.run("install", "app")
    found = ("__FAST_MATH__" in path.read_text() for path in site.root.glob("store/app/*/macros"))
    assert sorted(found) == [False, True]


def test_hashes_do_not_follow_the_order_of_a_directory(site, monkeypatch):
    for name in ("one", "other", "third"):
        folder = site.recipe(name, 'provides("some")').parent
        (folder / "a.txt").write_text("a")
        (folder / "b.txt").write_text("b")
    site.recipe("app", 'depends_on("some")')
    listdir, iterdir = os.listdir, type(site.repo).iterdir

    def solved(reverse):
        monkeypatch.setattr(os, "listdir", lambda *at: sorted(listdir(*at), reverse=reverse))
        monkeypatch.setattr(
            type(site.repo), "iterdir", lambda path: iter(sorted(iterdir(path), reverse=reverse))
        )
        for file in site.repo.rglob("package.py"):
            file.touch()  # so that the index is made anew
        return concretize(site.workspace(), ["app"])

    assert solved(reverse=False) == solved(reverse=True)
