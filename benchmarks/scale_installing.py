"""How the cost of installing, loading and updating a view grows with the size of a stack.

`benchmarks/scale.py` prints these rows. The store of 1,500 packages takes 2 GB, and the counts of
file-system calls need strace.
"""

import math
import shutil
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

from made_up_stores import fill_store, make_environment, make_root
from measuring import HPCPKG, PYTHON_START, Row, measure

SMALL, LARGE, NEEDED = 150, 1500, 10
VIEW_PACKAGES, FEW_FILES, MANY_FILES = 50, 100, 1000
# The most calls that take a path, for each package more in the graph.
CALL_LIMITS = {"install SPEC": 15, "-e ENV install": 15, "load": 3, "find": 4, "env activate": 2}


def rows(folder: Path) -> Iterator[Row]:
    """Measure every row, in the empty ``folder``."""
    yield from _unchanged_stack(folder)
    yield _work_for_each_package(folder / "built")
    yield from _view_changes(folder)


def _unchanged_stack(folder: Path) -> Iterator[Row]:
    small, large = (_commands(folder / f"graph-{count}", count) for count in (SMALL, LARGE))
    for name in ("install SPEC", "-e ENV install"):
        start, first, second = _seconds([(PYTHON_START, None), small[name], large[name]])
        what = f"{name}, nothing to do"
        yield Row(f"{what}, {SMALL} packages", first / start, 30, "starts", f"{first:.2f} s")
        yield Row(f"{what}, {LARGE:,} to {SMALL}", second / first, 10, "times", f"{second:.2f} s")
    for name, limit in CALL_LIMITS.items():
        first, second = _calls(*small[name]), _calls(*large[name])
        remark = f"{first:,.0f} at {SMALL} packages, {second:,.0f} at {LARGE:,}"
        each = (second - first) / (LARGE - SMALL)
        yield Row(f"{name}, file-system calls for each package", each, limit, "calls", remark)
    shutil.rmtree(folder / f"graph-{LARGE}")


def _commands(folder: Path, count: int) -> dict[str, tuple[list, Path]]:
    """Each command for an installed graph of ``count`` packages, with its root. All have run."""
    root, top = make_root(folder, count, NEEDED), f"toy{count - 1}"
    fill_store(root, environment := make_environment(folder / "env", [top]))
    arguments = {
        "install SPEC": ["install", top],
        "-e ENV install": ["-e", environment, "install"],
        "load": ["load", "--sh", top],
        "find": ["find"],
        "env activate": ["env", "activate", "--sh", environment],
    }
    commands = {name: ([*HPCPKG, *words], root) for name, words in arguments.items()}
    for command in commands.values():
        measure(*command)
    return commands


def _work_for_each_package(folder: Path) -> Row:
    root = make_root(folder, SMALL, NEEDED)
    measure([*HPCPKG, "spec", f"toy{SMALL - 1}"], root)  # which indexes the recipes

    def seconds(count: int) -> float:
        for part in ("store", "modules"):
            shutil.rmtree(root / part)
        return measure([*HPCPKG, "install", f"toy{count - 1}"], root).seconds

    few = SMALL // 10
    early = [(seconds(1), seconds(few)) for _ in range(2)]
    many = seconds(SMALL)
    one, some = map(statistics.median, zip(*early, *((seconds(1), seconds(few)) for _ in range(2))))
    first, second = (some - one) / (few - 1), (many - one) / (SMALL - 1)
    remark = f"{second * 1000:.0f} and {first * 1000:.0f} ms"
    return Row(
        f"work for each package installed, {SMALL} to {few}", second / first, 2, "times", remark
    )


def _view_changes(folder: Path) -> Iterator[Row]:
    small, large = (_view_costs(folder / f"view-{n}", n) for n in (FEW_FILES, MANY_FILES))
    sizes = f"{VIEW_PACKAGES * MANY_FILES:,} files to {VIEW_PACKAGES * FEW_FILES:,}"
    for change in ("add", "remove", "rollback"):
        remark = f"{large[change]:.2f} and {small[change]:.2f} s"
        yield Row(f"view: {change}, {sizes}", large[change] / small[change], 2, "times", remark)
    remark = f"{large['links']:.0f} for {FEW_FILES} files"
    yield Row(
        "view: links made for each file added", large["links"] / FEW_FILES, 2.1, "links", remark
    )


def _view_costs(folder: Path, files: int) -> dict[str, float]:
    """The costs of changing, by one small package, a view whose others have ``files`` each."""
    root = make_root(folder, VIEW_PACKAGES + 2, needed=0)
    *others, extra = names = [f"toy{number + 1}" for number in range(VIEW_PACKAGES + 1)]
    fill_store(root, make_environment(folder / "others", others), files)
    fill_store(root, make_environment(folder / "extra", [extra]), FEW_FILES)
    hpcpkg = [*HPCPKG, "-e", folder / "env"]

    def install(specs: list[str]) -> float:
        make_environment(folder / "env", specs)
        return measure([*hpcpkg, "install"], root).seconds

    install(others)
    rounds = [
        (
            install(names),
            measure([*hpcpkg, "rollback"], root).seconds,
            install(names),
            install(others),
        )
        for _ in range(3)
    ]
    add, rollback, _, remove = map(statistics.median, zip(*rounds))
    make_environment(folder / "env", names)
    links = _calls([*hpcpkg, "install"], root, "/^(sym)?link(at)?$")
    return {"add": add, "remove": remove, "rollback": rollback, "links": links}


def _seconds(commands: list[tuple]) -> list[float]:
    """The median CPU time of each command. They take turns, so a busy machine slows all alike."""
    rounds = [[measure(*command).seconds for command in commands] for _ in range(7)]
    return [statistics.median(each) for each in zip(*rounds)]


def _calls(command: list, root: Path, kinds: str = "%file") -> float:
    """How many system calls of ``kinds`` a command makes; by default, those that take a path."""
    if not shutil.which("strace"):
        return math.nan
    with tempfile.NamedTemporaryFile("r") as summary:
        options = ["-f", "-c", "-U", "calls,name", "-e", f"trace={kinds}", "-o", summary.name]
        measure(["strace", *options, *command], root)
        return int(summary.read().split()[-2])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for row in rows(Path(scratch)):
            print(row, flush=True)
