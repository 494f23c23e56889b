"""Input past a limit is refused by name, input at it is read, and the docs give the figures."""

import gzip
import io
import json
import os
import tarfile
import zipfile

import pytest

from hpcpkg.base import limits
from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.records import parse_json
from hpcpkg.buildcache.backends import HttpBackend
from hpcpkg.buildcache.entry import Signed
from hpcpkg.config.files import read_file
from hpcpkg.config.layers import parse_setting
from hpcpkg.config.reader import read_yaml
from hpcpkg.environment_files.lockfile import read_lockfile
from hpcpkg.fetch.archive_formats import extract_tar, read_zip
from hpcpkg.fetch.http import HttpClient
from hpcpkg.fetch.safe_extraction import Extraction, Limits
from hpcpkg.model.parser import parse_spec, parse_specs
from hpcpkg.recipe.native import NativeFormat
from support import CHECKOUT
from support.archives import member, tar_bytes
from support.environments import Folder
from support.servers import reply, serving


def refused(words):
    return pytest.raises(HpcpkgError, match=words)


def test_the_docs_state_every_limit():
    page = (CHECKOUT / "docs/reference/limits.md").read_text()
    for name, value in vars(limits).items():
        if name.endswith("_BYTES"):
            assert f"| {value >> 20} MiB" in page or f"| {value >> 30} GiB" in page, name
        elif name.isupper() and name != "MIB":
            assert f"| {value:,} " in page, name


@pytest.mark.parametrize("parse", [parse_spec, parse_specs])
def test_the_length_of_a_spec(parse):
    assert parse("a" * limits.SPEC_LENGTH)
    with refused("at most 100,000 characters"):
        parse("a" * (limits.SPEC_LENGTH + 1))


def test_the_nesting_of_a_spec():
    text = "+a"
    for _ in range(limits.SPEC_NESTING):
        text = f"^[when={json.dumps(text)}] b"
    assert parse_spec(text).edges
    with refused("nested at most 8"):
        parse_spec(f"^[when={json.dumps(text)}] b")


@pytest.mark.parametrize(
    ("name", "read", "most"),
    [
        ("config.yaml", lambda path: read_file(path, path.parent), limits.YAML_BYTES),
        ("repo.yaml", lambda path: NativeFormat().locate(path.parent), limits.YAML_BYTES),
        ("hpcpkg.lock", read_lockfile, limits.JSON_BYTES),
    ],
)
def test_the_size_of_a_file(tmp_path, name, read, most):
    with open(tmp_path / name, "wb") as file:
        file.truncate(most + 1)
    with refused(f"{name}: a file may hold at most {most >> 20} MiB"):
        read(tmp_path / name)


def test_a_pipe_is_not_waited_for(tmp_path):
    os.mkfifo(tmp_path / "hpcpkg.lock")
    with refused("not a regular file"):
        read_lockfile(tmp_path / "hpcpkg.lock")


def test_the_depth_of_yaml():
    depth = limits.YAML_DEPTH
    assert read_yaml(b"[" * depth + b"a" + b"]" * depth, "f")
    chain = "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(depth))
    for text in ("[" * (depth + 1) + "a" + "]" * (depth + 1), chain):
        with refused("nested at most 32"):
            read_yaml(text.encode(), "f")
    with refused("nested at most 32"):
        parse_setting("config:" + "a:" * 5000 + "b")


@pytest.mark.parametrize("anchored", ["{}", "{{? {}: a}}"], ids=["text", "key"])
def test_an_alias_counts_by_its_length(anchored):
    text = f"a: &a {anchored.format('x' * 20_000)}\nb: [{'*a, ' * 1100}]"
    with refused("at most 200,000 values"):
        read_yaml(text.encode(), "f")


@pytest.mark.parametrize("depth", [limits.JSON_DEPTH + 1, 900, 1_000_000])
def test_the_depth_of_json(tmp_path, depth):
    assert parse_json("[" * limits.JSON_DEPTH + "]" * limits.JSON_DEPTH, "f")
    (tmp_path / "a.lock").write_bytes(content := b"[" * depth + b"]" * depth)
    with refused("a.lock: values may be nested at most 64"):
        read_lockfile(tmp_path / "a.lock")
    with refused("nested at most 64"):
        Signed.decode(content)
    with serving() as server, refused("nested at most 64"):
        server.files["/binaries-v1/index.json"] = content
        HttpBackend(server.url, HttpClient({})).names()


@pytest.mark.slow
def test_the_size_of_an_answer_counts_when_decompressed():
    packed = gzip.compress(bytes(limits.JSON_BYTES + 1), compresslevel=1)
    with serving() as server, refused("over 64 MiB"):
        server.files["/index"] = reply(200, packed, {"Content-Encoding": "gzip"})
        HttpClient({}).read(f"{server.url}/index")


@pytest.mark.parametrize(
    ("files", "each", "words"), [(40, 1, "nested at most 32"), (30, 2, "at most 1,000 files")]
)
def test_includes(fresh_site, files, each, words):
    folder = Folder(fresh_site, "include: [0.yaml]")
    for number in range(files):
        (folder.path / f"{number}.yaml").write_text(f"include: {[f'{number + 1}.yaml'] * each}")
    (folder.path / f"{files}.yaml").touch()
    with refused(rf"\d.yaml:1, include: .*{words}"):
        folder.roots()


def defined(count):
    return f"definitions: [many: {[f'p{number}' for number in range(count)]}]\n"


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        (defined(10) + f"specs: [matrix: {[['$^many']] * 9}]", "over 20,000 specs"),
        (f"definitions: [a: [x], {'a: [$a, $a], ' * 40}]", "over 20,000 specs"),
        (defined(800) + "specs: [{specs: $many, exclude: $many}]", "over 500,000 steps"),
        (
            "definitions:\n- a0: [cflags=-g]\n"
            + "".join(f"- a{n + 1}: [matrix: [$a{n}, $a{n}]]\n" for n in range(60)),
            "at most 100,000 characters",
        ),
        (f"specs: [{{specs: a, when: {'not ' * 600}true}}]", "at most 2,000 characters"),
    ],
    ids=["matrix", "references", "exclusions", "flags", "condition"],
)
def test_lists_of_specs(fresh_site, keys, words):
    with refused(rf"hpcpkg.yaml:\d+, .*{words}"):
        Folder(fresh_site, keys).roots()


def test_the_roots_of_all_items_count_together(fresh_site, monkeypatch):
    monkeypatch.setattr(limits, "LISTED_SPECS", 3)
    with refused("over 3 specs"):
        Folder(fresh_site, "specs: [[a, b], [c, d]]").roots()


@pytest.mark.parametrize("small", [Limits(size=250), Limits(members=2)])
def test_a_zip_archive_is_refused_by_its_list_before_anything_is_written(tmp_path, small):
    with zipfile.ZipFile(io.BytesIO(), "w") as archive:
        for name in "abc":
            archive.writestr(name, bytes(100))
        with refused("more than"):
            read_zip(archive, Extraction(tmp_path, small))
    assert os.listdir(tmp_path) == []


def test_members_that_are_left_out_count(tmp_path):
    (tmp_path / "a").write_bytes(tar_bytes(*[member("pipe", tarfile.FIFOTYPE)] * 3))
    with refused("more than 2 members"):
        extract_tar(tmp_path / "a", tmp_path / "out", limits=Limits(members=2))


def test_a_chain_of_headers_has_an_end(tmp_path):
    header = member("long", tarfile.GNUTYPE_LONGNAME)[0].tobuf(tarfile.GNU_FORMAT)
    (tmp_path / "a").write_bytes(header * 3000 + tar_bytes(member("a")))
    with refused("damaged"):
        extract_tar(tmp_path / "a", tmp_path / "out")
