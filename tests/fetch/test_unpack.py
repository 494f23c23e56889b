"""Archives of every format, and those that must be refused."""

import bz2
import gzip
import io
import lzma
import os
import tarfile
import zipfile

import pytest
import zstandard

from hpcpkg.fetch.archive_formats import extract_tar
from hpcpkg.fetch.checksums import tree_digest
from hpcpkg.fetch.errors import BadArchive
from hpcpkg.fetch.safe_extraction import Limits
from hpcpkg.fetch.unpacking import unpack
from hpcpkg.model.source import Fetched, Source
from support import CHECKOUT
from support.archives import link, member, tar_bytes
from support.fetching import fetch_error, fetch_one
from support.files import listing, write

COMPRESSORS = {
    "": bytes,
    ".gz": gzip.compress,
    ".bz2": bz2.compress,
    ".xz": lzma.compress,
    ".zst": zstandard.compress,
}


@pytest.fixture
def unpacked(tmp_path):
    def run(name, data, kind="url", **fields):
        source = Source(kind, "", "0", filename=name, **fields)
        unpack(Fetched(source, str(write(tmp_path / "archive", data))), tmp_path / "stage/src")
        return tmp_path / "stage/src"

    return run


def zip_bytes(files, mode=0o100644):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in files.items():
            info = zipfile.ZipInfo(name)
            info.external_attr = mode << 16
            archive.writestr(info, data)
    return buffer.getvalue()


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_a_tar_archive_keeps_times_modes_and_links(unpacked, suffix):
    data = tar_bytes(
        member("./top/configure", data=b"x", mode=0o4755, mtime=2000),
        member("./top/doc", tarfile.DIRTYPE, mode=0o555, mtime=500),
        member("./top/doc/é" + "long" * 40, data=b"y", mode=0o444, mtime=1000),
        link("./top/doc/up", "../configure"),
        member("./top/again", tarfile.LNKTYPE, linkname="./top/configure"),
        member("./._top"),
    )
    tree = unpacked(f"a.tar{suffix}", COMPRESSORS[suffix](data))
    assert listing(tree) == ["again", "configure", "doc/up", "doc/é" + "long" * 40]
    assert (tree / "doc/up").read_text() == (tree / "again").read_text() == "x"
    assert [(tree / name).stat().st_mtime for name in ("configure", "doc")] == [2000, 500]
    assert (tree / "configure").stat().st_mode & 0o7700 == 0o700
    assert os.listdir(tree.parent) == ["src"]


def test_several_top_entries_are_kept(unpacked):
    assert listing(unpacked("a.tar", tar_bytes(member("a/x"), member("b")))) == ["a/x", "b"]


def test_a_zip_archive_is_stripped_and_keeps_modes(unpacked):
    assert os.access(unpacked("a.zip", zip_bytes({"top/run": "x"}, 0o100755)) / "run", os.X_OK)


def test_a_wheel_is_not_stripped(unpacked):
    assert listing(unpacked("a-1-py3-none-any.whl", zip_bytes({"a/b.py": ""}))) == ["a/b.py"]


def test_a_conda_package_gives_its_payload(unpacked):
    payload = tar_bytes(member("lib/a.so.1"), link("lib/a.so", "a.so.1"), member("info/licence"))
    info = zstandard.compress(tar_bytes(member("info/index.json")))
    new = zip_bytes({"info-a.tar.zst": info, "pkg-a.tar.zst": zstandard.compress(payload)})
    for name, data in {"a-1-0.conda": new, "a-1-0.tar.bz2": bz2.compress(payload)}.items():
        assert listing(unpacked(name, data, "conda")) == ["lib/a.so", "lib/a.so.1"]


@pytest.mark.parametrize("suffix", list(COMPRESSORS)[1:])
def test_a_single_compressed_file(unpacked, suffix):
    tree = unpacked(f"fix.patch{suffix}", COMPRESSORS[suffix](b"text"))
    assert (tree / "fix.patch").read_text() == "text"


def test_a_file_that_is_not_to_be_expanded(unpacked):
    with pytest.raises(BadArchive, match="not an archive"):
        unpacked("setup.run", b"#!/bin/sh")
    assert os.access(unpacked("setup.run", b"#!/bin/sh", expand=False) / "setup.run", os.X_OK)
    assert listing(unpacked("a.tar", tar_bytes(member("x")), expand=False)) == [
        "a.tar",
        "setup.run",
    ]


def test_merging(unpacked):
    unpacked("a.tar", tar_bytes(member("t/d/old"), member("t/d/both", data=b"1")))
    tree = unpacked("b.tar", tar_bytes(member("t/d/new"), member("t/d/both", data=b"2")))
    assert listing(tree) == ["d/both", "d/new", "d/old"] and (tree / "d/both").read_text() == "2"
    with pytest.raises(BadArchive, match="both a folder"):
        unpacked("c.tar", tar_bytes(member("t/a"), member("t/d"), member("t/z")))
    assert listing(tree) == ["d/both", "d/new", "d/old"]


ESCAPES = {
    "parent": lambda outside: [member("top/../../../outside/x")],
    "absolute": lambda outside: [member(f"{outside}/x")],
    "absolute link": lambda outside: [link("top/l", str(outside))],
    "relative link": lambda outside: [link("top/l", "../../outside")],
    "link past the stripped top": lambda outside: [member("top/x"), link("top/l", "../top/x")],
    "chain of links": lambda outside: [link("top/d/a", ".."), link("top/b", "d/a/..")],
    "write through a link": lambda outside: [link("top/l", str(outside)), member("top/l/x")],
    "link over a folder": lambda outside: [member("top/l/x"), link("top/l", str(outside))],
    "hard link": lambda outside: [member("top/h", tarfile.LNKTYPE, linkname="../../outside/kept")],
    "device": lambda outside: [member("top/null", tarfile.CHRTYPE)],
}


@pytest.mark.parametrize("case", ESCAPES)
def test_an_archive_that_leaves_its_folder_is_refused(unpacked, tmp_path, case):
    outside = write(tmp_path / "outside/kept", b"").parent
    with pytest.raises(BadArchive, match=r"cannot unpack a\.tar"):
        unpacked("a.tar", tar_bytes(member("top/fine"), *ESCAPES[case](outside)))
    assert listing(tmp_path) == ["archive", "outside/kept"]


@pytest.mark.parametrize(("name", "mode"), [("../x", 0o100644), ("link", 0o120777)])
def test_a_zip_archive_that_leaves_its_folder_is_refused(unpacked, name, mode):
    with pytest.raises(BadArchive, match="outside"):
        unpacked("a.zip", zip_bytes({name: "../.."}, mode))


def test_a_link_cannot_leave_by_way_of_an_earlier_archive(unpacked):
    unpacked("a.tar", tar_bytes(link("top/here", ".")))
    with pytest.raises(BadArchive, match="outside"):
        unpacked("b.tar", tar_bytes(link("top/out", "here/..")))


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_a_truncated_archive_is_refused(tmp_path, suffix):
    members = [member(f"top/{n}", data=os.urandom(512)) for n in range(400)]
    data = COMPRESSORS[suffix](tar_bytes(*members))
    with pytest.raises(BadArchive, match="damaged or cut short"):
        extract_tar(write(tmp_path / "a", data[: len(data) * 2 // 3 + 1]), tmp_path / "out")


@pytest.mark.parametrize(
    ("limits", "why"),
    [(Limits(size=250), "bytes"), (Limits(members=2), "members"), (Limits(depth=1), "deep")],
)
def test_limits(tmp_path, limits, why):
    archive = write(tmp_path / "a", tar_bytes(*[member(f"d/{n}", data=bytes(100)) for n in "abc"]))
    with pytest.raises(BadArchive, match=why):
        extract_tar(archive, tmp_path / "out", limits=limits)


@pytest.mark.parametrize("type", [tarfile.REGTYPE, tarfile.XHDTYPE, tarfile.GNUTYPE_LONGNAME])
def test_a_huge_declared_size_is_refused_before_it_is_read(unpacked, type):
    header = member("huge", type, size=1 << 40)[0].tobuf(tarfile.GNU_FORMAT)
    with pytest.raises(BadArchive, match=r"more than|too large"):
        unpacked("a.tar", header + bytes(17 << 20))


def test_a_prefix_keeps_its_outside_links_and_no_set_id_bit(tmp_path):
    data = tar_bytes(member("bin/a", mode=0o4577), link("lib", str(tmp_path / "other")))
    extract_tar(write(tmp_path / "a", data), tmp_path / "p")
    assert (tmp_path / "p/bin/a").stat().st_mode & 0o7100 == 0o100
    assert os.readlink(tmp_path / "p/lib") == str(tmp_path / "other")


def test_a_tree_has_one_digest_as_a_folder_and_as_an_archive(tmp_path, locations):
    import hashlib

    folder = write(tmp_path / "tree/d/a", b"x").parent.parent
    write(folder / ".git/HEAD", b"")
    digest = hashlib.sha256(f"file {hashlib.sha256(b'x').hexdigest()} d/a\0".encode()).hexdigest()
    assert tree_digest(folder) == digest
    archive = write(tmp_path / "a.tar", tar_bytes(member("top/d/a", data=b"x")))
    for path in (folder, archive):
        source = Source("url", path.as_uri(), digest, "tree", path.name)
        unpack(fetch_one(locations, source), tmp_path / "out" / path.name)
        assert listing(tmp_path / "out" / path.name) == ["d/a"]
    (folder / "d/a").chmod(0o755)
    assert "wrong checksum" in fetch_error(
        locations, Source("url", folder.as_uri(), digest, "tree")
    )


def test_an_archive_of_compress_is_unpacked_within_the_limits(unpacked, tmp_path, monkeypatch):
    sample = CHECKOUT / "tests/fuzz/samples/readme.tar.Z"  # written by ncompress
    with pytest.raises(BadArchive, match="cut short"):
        unpacked("a.tar.Z", sample.read_bytes()[:100])
    with pytest.raises(BadArchive, match="more than 4 bytes"):
        extract_tar(sample, tmp_path / "small", limits=Limits(size=4))
    assert (unpacked("a.tar.Z", sample.read_bytes()) / "README").read_text() == "text\n"
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(BadArchive, match="needs gzip"):
        unpacked("a.tar.Z", sample.read_bytes())
