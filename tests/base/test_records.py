"""Versioned records: formats, damage and limits."""

import json
import os
import tracemalloc
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hpcpkg.base import limits
from hpcpkg.base.records import (
    DamagedRecord,
    NewerFormat,
    Unreadable,
    decode_record,
    parse_json,
    read_bounded,
    read_record,
    texts,
)


def names_in(content):
    with decode_record(content, "the pin", 2, hint="remove it") as data:
        return texts(data["names"])


@pytest.mark.parametrize("number", [1, 2])
def test_every_format_up_to_the_newest_is_read(number):
    assert names_in(json.dumps({"format": number, "names": ["a"]})) == ["a"]


def test_a_newer_format_is_not_damage():
    with pytest.raises(NewerFormat, match="the pin has format 3") as caught:
        names_in('{"format": 3}')
    assert caught.value.hint == "upgrade hpcpkg"


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "Expecting value"),
        (b"\xff\xff", "decode"),
        (b"[]", "no valid format"),
        (b'{"format": true}', "no valid format"),
        (b'{"format": 0}', "no valid format"),
        (b'{"format": 1}', "it lacks 'names'"),
        (b'{"format": 1, "names": ["hunter2", 1]}', "not a list of strings"),
    ],
)
def test_damage_is_one_error_that_quotes_no_value(content, words):
    with pytest.raises(DamagedRecord, match=f"the pin is damaged: .*{words}") as caught:
        names_in(content)
    assert caught.value.hint == "remove it"
    assert "hunter2" not in caught.value.cause


def test_a_missing_file_is_left_to_the_caller(tmp_path):
    with pytest.raises(FileNotFoundError):
        read_record(tmp_path / "missing", 1)


def test_a_pipe_is_refused(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(Unreadable, match="not a regular file"):
        read_record(tmp_path / "pipe", 1)


@pytest.mark.slow
def test_hpcpkgs_own_records_may_be_larger_than_those_of_others(tmp_path):
    (path := tmp_path / "a").write_bytes(b'{"format": 1}'.ljust(limits.JSON_BYTES + 1))
    with read_record(path, 1) as data:
        assert data == {"format": 1}
    with pytest.raises(Unreadable, match="at most 64 MiB"):
        read_record(path, 1, max_bytes=limits.JSON_BYTES)
    os.truncate(path, limits.LISTING_BYTES + 1)
    with pytest.raises(Unreadable, match="at most 1024 MiB"):
        read_record(path, 1)


def test_a_file_that_is_longer_than_its_size_says():
    path = Path("/proc/version")
    assert read_bounded(path) == path.read_bytes()
    with pytest.raises(Unreadable):
        read_bounded(path, 10)


def test_a_small_file_reserves_little_memory(tmp_path):
    (tmp_path / "a").write_text("{}")
    tracemalloc.start()
    read_bounded(tmp_path / "a", limits.LISTING_BYTES)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < limits.MIB


@pytest.mark.slow
@given(st.lists(st.booleans(), min_size=60, max_size=68), st.sampled_from([1, "]]}}", None]))
def test_the_depth_counts_lists_and_objects(are_lists, value):
    for is_list in are_lists:
        value = ["[[", value] if is_list else {"a": 1, "b": value}
    if len(are_lists) <= limits.JSON_DEPTH:
        assert parse_json(json.dumps(value), "f") == value
    else:
        with pytest.raises(Unreadable, match="nested at most 64"):
            parse_json(json.dumps(value), "f")


@given(st.binary(max_size=40))
def test_any_content_gives_a_record_or_an_error(tail):
    with pytest.raises(DamagedRecord):
        names_in(b'{"format": 1, "other": ' + tail)
