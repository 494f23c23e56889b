"""The cost of solving Spack's stacks, and how that of many roots grows.

`benchmarks/scale.py` prints these rows. U is 20 runs of `python -c pass`.
"""

import json
import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from measuring import HPCPKG, Row, measure, python_start
from spack_stacks import STACKS, copy_stacks

# In U. For the stacks in BEFORE, the limit is half of what they took at commit bd2288f, as the
# median of three runs.
LIMITS = {"e4s": 400, "ml-linux-x86_64": 600, "data-vis-sdk": 150, "hep": 150}
BEFORE = {
    "aws-pcluster-x86_64_v4": 12.2,
    "bootstrap-x86_64-linux-gnu": 8.6,
    "build_systems": 1.9,
    "developer-tools-x86_64_v3-linux-gnu": 7.8,
    "e4s-cray-rhel": 7.9,
    "e4s-cray-sles": 40.5,
    "e4s-oneapi": 102.0,
    "e4s-rocm-external": 14.5,
    "radiuss": 30.5,
    "tools-sdk": 2.6,
    "tutorial": 7.3,
}
MOST_LINES = 12
FEW_ROOTS, MANY_ROOTS = 20, 200

INDEX_ALL = """\
import sys
from hpcpkg.workspace import Workspace

catalog = Workspace().in_environment(sys.argv[1]).catalog
for name in (*catalog.providers, *catalog.names()):
    catalog.fingerprint(name)
"""

RECIPE = """\
from hpcpkg.package import Package, depends_on, version


class Made(Package):
    has_code = False
    version("2.0")
    version("1.0")
{needs}
"""


def stack_rows(recipes: Path, folder: Path, names=STACKS) -> Iterator[Row]:
    """Solve each stack with no lockfile and no kept answers, and have the checker pass its graphs.

    Every recipe is in the index, as after some use.
    """
    stacks, root = copy_stacks(recipes, folder), folder / "root"
    measure([*HPCPKG, "repo", "add", "--first", recipes / "repos/spack_repo/builtin"], root)

    measure([sys.executable, "-c", INDEX_ALL, stacks / "build_systems"], root)
    # The first solve also looks for the host's tools.
    measure([*HPCPKG, "-e", stacks / "build_systems", "spec"], root)

    def row(what, name, limit, *options, again=False):
        if not again:
            for kept in root.glob("cache/*/solves"):
                shutil.rmtree(kept)
            for lockfile in (stacks / name).glob("*.lock"):
                lockfile.unlink()
        command = [*HPCPKG, "-e", stacks / name, *options, "concretize", "-q"]
        unit = 20 * python_start()
        usage = measure(command, root, status=None)
        remark = f"{usage.seconds:.1f} s, {usage.mebibytes:.0f} MiB; {_outcome(usage.output)}"
        if not again and any((stacks / name).glob("*.lock")):
            measure(
                [sys.executable, Path(__file__).with_name("spack_stacks.py"), stacks / name], root
            )
        return Row(what, usage.seconds / unit, limit, "U", remark)

    for name in names:
        yield row(name, name, LIMITS.get(name) or BEFORE[name] / 2)
        if name == "e4s":
            yield row("e4s again, with nothing changed", name, 2, again=True)
        if name == "hep":
            yield row("hep with unify: true", name, 60, "-c", "concretizer:unify:true")


def _outcome(output: str) -> str:
    if "Traceback (most recent call last)" in output:
        raise SystemExit(output)
    if error := re.search(r"^error: .*", output, re.MULTILINE | re.DOTALL):
        lines = error[0].splitlines()
        if len(lines) > MOST_LINES:
            raise SystemExit(f"more than {MOST_LINES} lines:\n{error[0]}")
        return f"{lines[0][:50]}, in {len(lines)} lines"
    locked = len(re.findall(r"^locked ", output, re.MULTILINE))
    return f"{locked} roots locked" if locked else output.splitlines()[-1]


def rows(folder: Path) -> Iterator[Row]:
    """Measure environments of made-up roots, each over ten libraries of a shared fifty."""
    root = _root_with_recipes(folder)

    def concretize(unify, count, again=False):
        environment = folder / f"{unify}-{count}"
        if not again:
            environment.mkdir()
            # Every tenth root wants the old version of a library, and the one after it the new.
            wants = {0: " ^lib0@1", 1: " ^lib0@2"}
            specs = [f"app{number}{wants.get(number % 10, '')}" for number in range(count)]
            manifest = {"specs": specs, "view": False, "concretizer": {"unify": unify}}
            (environment / "hpcpkg.yaml").write_text(json.dumps({"hpcpkg": manifest}))
        return measure([*HPCPKG, "-e", environment, "concretize", "-q"], root).seconds

    concretize(False, MANY_ROOTS)
    seconds = min(concretize(False, MANY_ROOTS, again=True) for _ in range(3))
    what = f"concretize again, {MANY_ROOTS} roots apart"
    yield Row(what, seconds / (20 * python_start()), 2, "U", f"{seconds:.2f} s")
    few, many = (concretize("when_possible", count) for count in (FEW_ROOTS, MANY_ROOTS))
    what = f"when_possible, {MANY_ROOTS} roots to {FEW_ROOTS}"
    yield Row(what, many / few, 12, "times", f"{few:.2f} s and {many:.2f} s")


def _root_with_recipes(folder: Path) -> Path:
    needs = {f"lib{n}": [f"lib{below}" for below in range(max(n - 3, 0), n)] for n in range(50)}
    for number in range(MANY_ROOTS):
        needs[f"app{number}"] = [f"lib{(number * 7 + step * 5) % 50}" for step in range(10)]
    for name, others in needs.items():
        path = folder / f"repo/packages/{name}/package.py"
        path.parent.mkdir(parents=True)
        path.write_text(RECIPE.format(needs="".join(f'    depends_on("{n}")\n' for n in others)))
    (folder / "repo/repo.yaml").write_text("repo: {namespace: made}\n")
    measure([*HPCPKG, "repo", "add", folder / "repo"], folder / "root")
    return folder / "root"
