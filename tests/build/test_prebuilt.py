"""Prebuilt software is unpacked once, and the store holds the same bytes once."""

import pytest

from support import make_tarball

pytestmark = pytest.mark.slow

PARTS = """
resource(name="a", url={url!r}, sha256={digest!r}, destination="parts")
resource(name="b", url={url!r}, sha256={digest!r}, destination="parts")

def install(self, ctx):
    for folder in ctx.resources.values():
        ctx.link(folder, ".")
    files = [*ctx.source.glob("parts/*/lib/data"), ctx.prefix / "lib/data"]
    print(len(files), "names of", len({{file.stat().st_ino for file in files}}), "files")
    print("unpacked in the store:", ctx.prefix in ctx.source.parents)
"""


def recipe_of_parts(site, more=""):
    """Two resources that one archive serves, as NVIDIA's archives serve CUDA's components."""
    archive = site.folder / "sources/parts.tar.gz"
    digest = make_tarball(archive, {"lib/data": "the bytes"})
    site.recipe("kit", PARTS.format(url=archive.as_uri(), digest=digest) + more)


def test_a_prebuilt_package_is_written_to_disk_once(site):
    recipe_of_parts(site)
    site.run("install", "kit")
    log = site.run("log", "kit").stdout
    assert "3 names of 1 files" in log
    assert "unpacked in the store: True" in log
    assert [path.name for path in site.prefix("kit").rglob("data")] == ["data"]
    site.run("verify")


@pytest.mark.parametrize(
    ("line", "options"), [('depends_on("c", type="build")', []), ("", ["--keep-stage"])]
)
def test_parts_that_may_be_edited_are_copies_in_the_stage(site, line, options):
    recipe_of_parts(site, line)
    site.run("install", *options, "kit")
    log = site.run("log", "kit").stdout
    assert "3 names of 1 files" not in log
    assert "unpacked in the store: False" in log
    assert (site.prefix("kit") / "lib/data").read_text() == "the bytes"


def test_a_failed_install_leaves_no_unpacked_download_in_the_store(site):
    recipe_of_parts(site, 'def build(self, ctx):\n    ctx.run("false")')
    site.run("install", "kit", status=1)
    assert not list(site.root.glob("store/**/data"))


def test_two_builds_of_a_prebuilt_package_share_their_files(site):
    recipe_of_parts(site, 'variant("x", default=False)')
    for spec in ("kit+x", "kit~x"):
        site.run("install", spec)
    assert (site.prefix("kit+x") / "lib/data").samefile(site.prefix("kit~x") / "lib/data")
    site.run("verify")
