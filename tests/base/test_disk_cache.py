"""The cache on disk gives a value back only while it is valid, and never fails."""

import json
import os
import pickle
from functools import partial
from pathlib import Path

import pytest

from hpcpkg.base.disk_cache import CacheEntry, stamp, stamps


@pytest.mark.parametrize("codec", [json, pickle])
def test_a_value_is_private_and_any_truncation_is_a_miss(tmp_path, codec):
    entry = CacheEntry(tmp_path / "new", ["a\nb", "\udce9"], codec=codec)
    assert entry.get() is None
    entry.put(value := {"text": "\udce9\n"})
    assert entry.get() == value
    (file,) = (tmp_path / "new").iterdir()
    assert file.stat().st_mode & 0o777 == 0o600
    for size in reversed(range(file.stat().st_size)):
        os.truncate(file, size)
        assert entry.get() is None


@pytest.mark.parametrize(("name", "first"), [("", 1), ("shared", None)])
def test_keys_replace_each_other_only_under_one_name(tmp_path, name, first):
    for key in (1, 2):
        CacheEntry(tmp_path, key, name).put(key)
    assert [CacheEntry(tmp_path, key, name).get() for key in (1, 2)] == [first, 2]


@pytest.mark.parametrize("exact", [False, True])
def test_a_source_that_appears_or_changes_invalidates(tmp_path, exact):
    entry, source = CacheEntry(tmp_path, "key"), tmp_path / "source"
    get = partial(entry.get, stamp_of=partial(stamp, exact=exact))
    for text in ("new", "longer"):
        entry.put("value", stamps([source], exact=exact))
        assert get() == "value"
        source.write_text(text)
        assert get() is None


def test_a_value_of_the_wrong_shape_is_a_miss(tmp_path):
    (entry := CacheEntry(tmp_path, "key")).put([1])
    assert entry.get(tuple) == (1,)
    assert entry.get(lambda value: value[1]) is None


def test_a_cache_that_cannot_be_written_keeps_nothing():
    (entry := CacheEntry(Path(os.devnull) / "hosts", "key")).put(1)
    assert entry.get() is None


def test_the_stamp_in_stored_records_keeps_its_form(tmp_path):
    (file := tmp_path / "gcc").write_text("abc")
    os.utime(file, (0, 1000.25))
    exact = stamp(file, exact=True)
    os.utime(file, (0, 1000.5))
    assert (stamp(file), stamp(tmp_path / "missing")) == ("3 1000", "")
    assert stamp(file, exact=True) != exact
