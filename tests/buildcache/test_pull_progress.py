import re
import threading

import pytest

from hpcpkg.base.units import format_size
from support.servers import held_halfway, serving
from support.terminals import on_terminal


@pytest.mark.slow
def test_a_pull_shows_its_size_and_rate(puller, cache):
    release, sizes = threading.Event(), []

    def watch(text):
        if any(re.search(rf"greet@\S+ +[\d.]+ k?B of {size}", text) for size in sizes):
            release.set()

    with serving() as server:
        for path in (path for path in cache.rglob("*") if path.is_file()):
            body = path.read_bytes()
            if path.parent.name == "archives":
                sizes.append(format_size(len(body)))
                body = held_halfway(body, release)
            server.files[f"/{path.relative_to(cache)}"] = body
        puller.configure("mirrors", f"mirrors: {{web: {server.url}/}}")
        screen = on_terminal(puller, "install", "--cache-only", "greet", watch=watch)
        assert release.is_set(), screen
        said = puller.run("install", "--cache-only", "app").stderr
    assert re.search(r"app@\S+: fetched [\d.]+ k?B in [\d.]+s, [\d.]+ .?B/s\n", said)
