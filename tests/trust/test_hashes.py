"""If the installed bytes change, the hash changes."""

import json
import random
import re
import textwrap

import pytest

from build_support import script
from environment_support import Folder
from hpcpkg.config.site_environment import environment_digest
from hpcpkg.config.values import BuildSettings
from hpcpkg.model.envops import EnvOp
from hpcpkg.model.parser import parse_spec
from hpcpkg.ops.install import install
from hpcpkg.ops.solving import concretize
from spack_support import SpackRepo
from support import require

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
    return concretize(site.workspace(), ["app"], fresh=True).roots[0]


@pytest.mark.parametrize("seed", range(2))
def test_an_edit_that_changes_the_bytes_changes_the_hash(site, seed):
    def built():
        root = solved_hash(site)
        site.run("uninstall", "-y", "--all")
        site.run("install", "--fresh", "app")
        return root, (site.prefix("app") / "words").read_text()

    write_recipe(site)
    first_hash, first_bytes = built()
    chance = random.Random(seed)
    for word in chance.sample(sorted(set(re.findall(r"w\d+", str(FILES)))), 4):
        write_recipe(site, word, f"w{chance.randrange(100, 999)}")
        new_hash, new_bytes = built()
        assert new_bytes == first_bytes or new_hash != first_hash, word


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
        '[getattr(self, name) for name in ["url"]]',
    ],
)
def test_what_is_reached_in_a_roundabout_way_counts(site, code):
    hashes = set()
    for word in ("a", "b"):
        site.recipe("other").with_name("table").write_text(word)
        url = word if "url" in code else ""
        site.recipe("app", f"url = {url!r}\ndef install(self, ctx): {code}")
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
