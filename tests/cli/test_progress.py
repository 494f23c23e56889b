"""The progress of downloads and installs, on a terminal and in a log."""

import re
import threading

import pytest

from hpcpkg.base.transfers import RateMeter, Transfer
from hpcpkg.cli.download_progress import PlainDownloads, SignsOfLife, figures
from hpcpkg.cli.install_progress import PlainProgress
from hpcpkg.model.graph import Graph
from hpcpkg.model.pip import Distribution
from hpcpkg.recipe.selection import BuildSources
from hpcpkg.schedule.events import Event
from hpcpkg.schedule.plan import Plan, Step
from support.archives import sha256
from support.graphs import PLATFORM, make_node
from support.servers import held_halfway, serving
from support.terminals import on_terminal, without_escapes


@pytest.mark.slow
def test_a_terminal_shows_a_download_in_flight(site):
    body, release = bytes(1 << 20), threading.Event()

    def watch(text):
        if re.search(r"data@2 +=====----- +524.3 kB of 1.0 MB +[\d.]+ .?B/s +\w+ left", text):
            release.set()

    with serving() as server:
        server.files["/data"] = held_halfway(body, release)
        source = f'version("2", url="{server.url}/data", sha256="{sha256(body)}", expand=False)'
        site.recipe("data", f"has_code = True\n{source}", versions=())
        command = ("mirror", "create", "-d", site.folder / "mirror", "data")
        screen = on_terminal(site, *command, env={"HPCPKG_SOURCES": "upstream"}, watch=watch)
    assert release.is_set(), screen
    assert re.search(r"fetched 1 file: 1.0 MB in [\d.]+s, [\d.]+ .?B/s\n", without_escapes(screen))


def test_a_log_gets_lines_for_large_files_and_totals_for_the_rest(tmp_path):
    lines = []
    progress = PlainDownloads([8_000_000, *[100] * 20], lines.append)
    (tmp_path / "client").mkdir()
    (tmp_path / "notes").write_text("of the client, and no part of the download")
    with pytest.raises(OSError), progress.watching(Transfer("big@1", 8_000_000, tmp_path)):
        raise OSError("the first place fails")
    with progress.watching(big := Transfer("big@1", 8_000_000, tmp_path)):
        progress.tick()
        assert big.received == 0
        (tmp_path / "client/big").write_bytes(bytes(2_000_000))
        big.measure()
        progress.show_state(seconds=1000)
        (tmp_path / "client/big").write_bytes(bytes(8_000_000))
    (tmp_path / "notes").write_bytes(bytes(100))
    for number in range(20):
        with progress.watching(small := Transfer(f"small@{number}", 100, tmp_path)):
            small.finish(tmp_path / "notes")
    progress.summarize()

    assert lines[0] == "fetching big@1: 8.0 MB"
    assert lines[-3].startswith("so far 0 of 21 files: 2.0 MB of 8.0 MB, ")
    assert lines[-2].startswith("fetched big@1: 8.0 MB in ")
    assert lines[-1].startswith("fetched 21 files: 8.0 MB in ")
    assert not any("small" in line for line in lines) and lines.count(lines[0]) == 1


def test_rates_are_recent_and_signs_of_life_grow_rare():
    meter, signs = RateMeter(), SignsOfLife()
    for second in range(1, 11):
        meter.add(second, 1000 * second)
    assert figures(10_000, 100_000, meter.rate) == ["10.0 kB of 100.0 kB", "1.0 kB/s", "1m30s left"]
    for second in range(11, 17):
        meter.add(second, 10_000)
    assert figures(10_000, None, meter.rate) == ["10.0 kB", "0 B/s", ""]
    assert [second for second in range(200) if signs.is_due(second)] == [5, 15, 35, 75, 135, 195]


@pytest.mark.parametrize(("count", "names"), [(100, []), (2, ["  w0==1  w1==1"])])
def test_wheels_are_summarised(capsys, count, names):
    wheels = [Distribution(f"w{n}", "1", file="a.whl").node(PLATFORM, []) for n in range(count)]
    app, broken = make_node("app"), Distribution("broken", "1").node(PLATFORM, [])
    nodes = {node.hash: node for node in (app, broken, *wheels)}
    steps = tuple(Step(node, frozenset(), BuildSources()) for node in nodes.values())
    progress = PlainProgress()
    progress.planned(Plan(graph=Graph(tuple(nodes), nodes), steps=steps, present=()))
    progress.happened(Event("failed", broken))
    for node in (app, *wheels):
        for kind, text in (("started", ""), ("phase", "unpack"), ("installed", "/prefix")):
            progress.happened(Event(kind, node, text))
    progress.finish()

    *lines, summary = capsys.readouterr().err.split("\ninstalled ")
    assert lines[0].splitlines() == [
        f"[pip 1/{count + 1}] failed {broken.label} in 0s",
        f"{app.label}: unpack",
        f"[1/1] installed {app.label} in 0s: /prefix",
    ]
    assert re.match(rf"{count + 1} packages in \w+, {count} of them from pip", summary)
    assert summary.splitlines()[1:] == names
