"""`clean` removes only what hpcpkg wrote."""

import hashlib

import pytest

from support.files import write
from support.store import HASH

pytestmark = pytest.mark.slow


def test_clean_takes_only_hpcpkgs_own_stages_and_caches(site):
    stages = site.folder / "scratch"
    site.configure("config", f"config: {{build_stage: [{stages}]}}")
    names = ["notes", "huggingface/model", "downloads/data.zip", "index/mine.pkl", "ccache/0/x"]
    names += ["config/0123abcd.json", f"downloads/sources-v1/{'0' * 64}/mine.tar"]
    mine = [write(site.root / "cache" / name) for name in names]
    mine += [write(stages / f"{name}-1.3-{HASH}/src") for name in ("spack-stage-zlib", "zlib")]
    site.recipe("app", "def install(self, ctx): ctx.run('false')", files={"README": "text"})
    site.run("install", "app", status=1)
    site.run("-c", f"config:install_tree:{site.folder}/other", "install", "app", status=1)
    assert len(list(stages.glob("app-*"))) == 2
    digest = hashlib.sha256((site.folder / "sources/app-1.0.tar.gz").read_bytes()).hexdigest()
    download = site.root / "cache/downloads/sources-v1" / digest
    assert download.exists()

    assert "huggingface" in site.run("clean", "--all").stderr
    assert all(path.read_text() == "mine" for path in mine)
    assert len(list(stages.glob("app-*"))) == 1
    assert not download.exists()
    assert not list(site.root.glob("cache/private-*/index"))


def test_clean_leaves_what_was_put_among_the_downloads(site):
    site.recipe("app", "def install(self, ctx): ctx.write(ctx.prefix / 'a', '')", files={"a": ""})
    site.run("install", "app")
    (download,) = site.root.glob("cache/downloads/sources-v1/*/*")
    layout = download.parent.parent
    mine = [write(path) for path in (download.with_name("licensed.tar"), layout / "notes/sums")]
    assert "licensed.tar" in site.run("clean", "--downloads").stderr
    assert [path.exists() for path in (download, *mine)] == [False, True, True]
