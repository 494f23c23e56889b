"""Random sequences of commands, among files that hpcpkg did not write, lose none of them.

The commands are those of the real command line, run in this process for speed.
"""

import os
import random
import subprocess

import pytest

from hpcpkg.base.ownership import MARKER
from hpcpkg.cli.main import main
from support.recipes import toy

pytestmark = pytest.mark.slow

HASH = "abcdefghijklmnopqrstuvwxyz234567"
PACKAGES = {"lib": (), "app": ("lib",), "tool": ()}
# Spack's layouts, names like hpcpkg's own, and ordinary files.
LITTER = [
    f"linux-zen3/zlib-1.3-{HASH}/lib/libz.so",
    f"linux-zen3/zlib-1.3-{HASH}/.spack/spec.json",
    f"spack-stage-zlib-1.3-{HASH}/spack-src/configure",
    f"app-1.0-{HASH}/source/Makefile",
    f"app/1.0-{HASH}/bin/app",
    f"app/1.0-{HASH[:7]}.lua",
    "_source-cache/archive/ab/ab.tar.gz",
    ".git/HEAD",
    "bin/mine",
    "bin/tool",
    "index/table",
    "notes.txt",
]
STEPS = 60


class World:
    """A root and two environments, with what must survive in them."""

    def __init__(self, site, seed):
        self.site, self.random = site, random.Random(seed)
        self.strewn, self.explicit, self.history = set(), set(), []
        self.places = {"named": site.root / "environments/named", "free": site.folder / "free"}
        self.viewed = {name: set() for name in self.places}
        self.away = {}

    def run(self, *words):
        self.history.append(" ".join(map(str, words)))
        return main([*map(str, words)]) == 0

    def pick(self, things):
        return self.random.choice(sorted(things))

    def strew(self):
        root = self.site.root
        folders = [root, root / "store", root / "cache", root / "cache/downloads"]
        folders += [root / "modules/lmod", root / "modules/tcl", self.site.folder / "stages"]
        folders += [home.parent.parent for home in root.glob("store/*/*/.hpcpkg/receipt.json")]
        for place in filter(os.path.isdir, self.places.values()):
            folders += [place, place / ".hpcpkg-env", *place.glob(".hpcpkg-env/view")]
        for _ in range(3):
            path = self.random.choice(sorted(folders)) / self.random.choice(LITTER)
            if not os.path.lexists(path) and not (path.parent / MARKER).exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(token := f"user's file {len(self.strewn)}")
                self.strewn.add(token)
                self.history.append(f"write {path}")

    def install(self):
        if self.run("install", name := self.pick(PACKAGES)):
            self.explicit.add(name)

    def fail_to_build(self):
        assert not self.run("install", "broken")

    def uninstall(self):
        name = self.pick(PACKAGES)
        if self.run("uninstall", "-y", *self.random.choice([(), ("--dependents",)]), name):
            self.explicit -= {name, *(each for each in PACKAGES if name in PACKAGES[each])}

    def gc(self):
        assert self.run("gc", "-y")

    def clean(self):
        assert self.run("clean", self.random.choice(["--stage", "--downloads", "--all"]))

    def repair(self):
        for program in sorted(self.site.root.glob("store/tool/*/share/data"))[:1]:
            program.unlink()
        assert self.run("verify", "--repair")

    def refresh_modules(self):
        self.run("module", self.random.choice(["tcl", "lmod"]), "refresh")

    def change_environment(self):
        if (name := self.pick(self.places)) not in self.away:
            place, wanted = self.places[name], self.random.sample(sorted(PACKAGES), 2)
            place.mkdir(parents=True, exist_ok=True)
            (place / "hpcpkg.yaml").write_text(f"hpcpkg: {{specs: [{', '.join(wanted)}]}}")
            assert self.run("-e", place, "install")
            self.viewed[name] = set(wanted)

    def regenerate_view(self):
        self.run("-e", self.places[self.pick(self.places)], "env", "view", "regenerate")

    def remove_environment(self):
        if self.run("env", "remove", "-y", "named"):
            self.viewed["named"] = set()

    def move_environment(self):
        """As when its disk is unmounted, or mounted again."""
        name = self.pick(self.places)
        if name in self.away:
            self.away.pop(name).rename(self.places[name])
        elif self.places[name].exists():
            self.away[name] = self.places[name].rename(self.site.folder / f"away-{name}")

    def check(self):
        found = set()
        for folder, _, names in os.walk(self.site.folder):
            for path in (os.path.join(folder, name) for name in names):
                if not os.path.islink(path) and os.path.getsize(path) < 32:
                    with open(path, errors="replace") as file:
                        found.add(file.read())
        assert self.strewn <= found, "\n".join(self.history)
        programs = [
            self.away.get(name, self.places[name]) / ".hpcpkg-env/view/bin" / package
            for name, packages in self.viewed.items()
            for package in packages
        ]
        store = self.site.workspace().store
        for name in self.explicit.union(*map(PACKAGES.get, self.explicit)):
            (receipt,) = store.named(name)
            programs.append(receipt.prefix / "bin" / name)
        for program in programs:
            assert subprocess.check_output([program], text=True).startswith(program.name)


ACTIONS = [World.strew] * 3 + [
    act
    for name, act in vars(World).items()
    if name[0] != "_" and name not in ("run", "pick", "check")
]


@pytest.mark.parametrize("seed", range(int(os.environ.get("HPCPKG_TEST_SEEDS", 4))))
def test_nothing_is_lost_and_nothing_in_use_breaks(site, monkeypatch, capfd, seed):
    for name, needs in PACKAGES.items():
        body = "".join(f'depends_on("{each}")\n' for each in needs)
        toy(site, name, body, files={"share/data": name} if name == "tool" else {})
    site.recipe("broken", "def install(self, ctx): ctx.run('false')", files={"README": "text"})
    site.configure("config", f"config: {{build_stage: [{site.folder}/stages]}}")
    for name in [name for name in os.environ if "HPCPKG" in name]:
        monkeypatch.delenv(name)
    for name, value in site.environ.items():
        monkeypatch.setenv(name, value)
    world = World(site, seed)
    for _ in range(STEPS):
        world.random.choice(ACTIONS)(world)
        world.check()
        assert "internal error" not in capfd.readouterr().err, "\n".join(world.history)
    assert world.strewn
