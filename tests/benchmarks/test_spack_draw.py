"""benchmarks/spack_draw.py, on made-up recipes."""

import importlib
import json
import subprocess
import sys
from random import Random

import pytest

from hpcpkg.build.confinement import landlock_abi
from support import CHECKOUT, require, skip_outside_ci
from support.files import write
from support.offline import without_network
from support.spack_recipes import SpackRepo

INSTALL = "def install(self, spec, prefix):\n    install_tree('.', prefix)\n"


@pytest.fixture
def benchmark_module(monkeypatch):
    monkeypatch.syspath_prepend(CHECKOUT / "benchmarks")
    return importlib.import_module


@pytest.mark.parametrize("size", [20, 100])
def test_a_draw_fills_its_strata_from_mostly_python(benchmark_module, size):
    draw, random = benchmark_module("spack_draw"), Random(size)
    strata = draw.Strata(size)
    while not strata.is_full:
        system = random.choice([*draw.SYSTEMS, *["python_pip"] * 50])
        labels = {system, "compiled"} if system in ("cmake", "autotools", "meson") else {system}
        if strata.admits(labels):
            strata.taken.append(labels)
    assert sum("compiled" in labels for labels in strata.taken) >= 0.6 * size
    assert set().union(*strata.taken) >= set(draw.SYSTEMS)


def test_a_released_quota_still_asks_for_each_build_system(benchmark_module):
    strata = benchmark_module("spack_draw").Strata(100)
    strata.release()
    assert (strata.lacking["meson"], strata.lacking["compiled"]) == (1, 60)


@pytest.mark.parametrize(
    ("peer", "is_met"),
    [
        ({"failed": "build", "package": "old", "cause": "too old"}, True),
        ({"failed": "build", "package": "another", "cause": "too old"}, False),
        ({"failed": "run", "package": "old", "cause": "too old"}, False),
        ({"failed": "could not try", "cause": "could not try"}, False),
        ({}, False),
    ],
)
def test_only_a_failure_that_spack_has_in_the_same_step_is_apart(
    benchmark_module, capsys, peer, is_met
):
    strata = benchmark_module("spack_draw").Strata(1, ["cmake"])
    strata.taken.append({"cmake", "compiled"})
    drawn = {"labels": ["cmake", "compiled"], "was retried": False}
    records = {
        "old": {**drawn, "failed": "build", "package": "old", "cause": "too old", "peer": peer},
        "new": {**drawn, "ran": {"programs": 1}, "has_machine_code": True},
    }
    assert benchmark_module("draw_report").report(records, strata, is_chosen=False) is is_met
    assert "1 of 2 build and run" in capsys.readouterr().out


@pytest.mark.slow
def test_the_checks_find_what_does_not_run(benchmark_module, tmp_path, monkeypatch):
    scripts = {
        "refuses": "#!/bin/sh\nexit 2",
        "lost": "#!/no/shell",
        "crash": "#!/bin/sh\nkill -11 $$",
    }
    for name, text in scripts.items():
        write(tmp_path / "bin" / name, text.encode()).chmod(0o755)
    modules, perl = tmp_path / "lib/python3/site-packages", tmp_path / "lib/perl5"
    write(modules / "space/sound/__init__.py", b"")
    write(modules / "needy.py", b"import lacking")
    write(perl / "Toy/Top.pm", b"package Toy::Top;\nuse Lacking;\n1;")
    monkeypatch.setenv("PYTHONPATH", str(modules))
    monkeypatch.setenv("PERL5LIB", str(perl))
    require("perl")
    source = write(tmp_path / "a.c", b"extern int lacking; int f(void) { return lacking; }")
    subprocess.run(["cc", "-shared", "-fPIC", source, "-o", tmp_path / "lib/liba.so"], check=True)
    found = benchmark_module("draw_checks").check(tmp_path)
    assert found["ran"] == {"programs": 3, "libraries": 1, "Python modules": 2, "Perl modules": 1}
    failed = [fault.partition(": ")[0] for fault in found["faults"]]
    assert failed == ["crash", "lost", "liba.so", "needy", "Toy::Top"]


@pytest.mark.slow
def test_a_draw_lists_its_failures_and_is_resumed(site):
    without_network()
    if not landlock_abi():
        skip_outside_ci("this kernel has no Landlock")
    repo = SpackRepo(site.folder)
    # It passes only with loopback alone, and with no right to write outside its scratch folder.
    isolated = f"! grep -q '^ *[ew]' /proc/net/dev && ! touch {site.folder}/out || kill -11 $$"
    repo.recipe("sound", INSTALL, files={"bin/tool": f"#!/bin/sh\n{isolated}\n", "README": ""})
    repo.recipe("broken", "def install(self, *_):\n    Executable('false')()", files={"a": ""})
    repo.recipe("above", f"depends_on('broken')\n{INSTALL}", files={"a": ""})
    repo.recipe("absent", f"version('1', url='https://example.invalid/a.tgz', sha256='{'a' * 64}')")
    command = [
        sys.executable,
        CHECKOUT / "benchmarks/spack_draw.py",
        repo.top,
        site.root,
        "--seed=1",
    ]

    def draw():
        return subprocess.run(command, env=site.environ, capture_output=True, text=True)

    first = draw()
    assert "sound@1.0 [generic] passed: 1 programs" in first.stdout, first.stdout + first.stderr
    assert "passed over: no source of its own 1" in first.stdout
    assert "1 of 3 build and run" in first.stdout and first.returncode == 1
    records = json.loads((site.root / "draws/1/records.json").read_text())
    assert records["above"]["package"] == records["broken"]["package"] == "broken"
    assert draw().stdout == first.stdout[first.stdout.index("\n\n") + 1 :]
