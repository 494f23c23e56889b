import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hpcpkg.config import ConfigError
from hpcpkg.config.entry import entry_of
from hpcpkg.config.reader import read_yaml
from hpcpkg.config.show import as_yaml

CLEAN = """\
packages:
  hwloc:
    version: [2.10, 010]
    externals:
    - spec: hwloc@2.9 ~cuda
      prefix: /opt/hwloc
"""
EXTERNAL = {"spec": "hwloc@2.9 ~cuda", "prefix": "/opt/hwloc"}
MEANING = {"packages": {"hwloc": {"version": ["2.10", "010"], "externals": [EXTERNAL]}}}


def read(data):
    return entry_of(read_yaml(data if isinstance(data, bytes) else data.encode(), "f"), "f")


@pytest.mark.parametrize(
    "data",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("  ", "\t"),
        CLEAN.replace(": ", ":\t"),
        CLEAN.replace(" ", "\u00a0"),
        CLEAN.replace("- ", "\u2013 "),
        CLEAN.replace("/opt/hwloc", "\u201c/opt/hwloc\u201d"),
        CLEAN.replace("\n", " \t\n"),
        f"---\n{CLEAN}---\n",
        f"```yaml\n{CLEAN}```\n",
        f"{CLEAN}      prefix: /opt/hwloc\n",
        b"# caf\xe9\n" + CLEAN.encode(),
    ],
)
def test_a_file_means_the_same_however_it_was_saved(data):
    entry = read(data)
    assert entry.plain() == MEANING
    assert entry.value["packages"].value["hwloc"].origin.key == "packages:hwloc"


@pytest.mark.parametrize("text", ["", "\n\n", "# only a comment\n", "---\n", "\ufeff"])
def test_an_empty_file_says_nothing(text):
    assert read(text).value is None


def test_quoted_text_is_kept_as_it_is():
    assert read("a: 'x\ty\u00a0z'\nb: \"~\"").plain() == {"a": "x\ty\u00a0z", "b": "~"}


def test_anchors_and_merge_keys():
    entry = read("a: &base {x: 1, y: 2}\nb:\n  y: 3\n  <<: *base\n")
    assert entry.plain()["b"] == {"x": "1", "y": "3"}


BOMB = "a0: &a0 [x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12)
)


@pytest.mark.parametrize(
    ("data", "line", "words"),
    [
        ("a:\n  b: 1\n  b: 2\n", 3, "twice; the first is on line 2"),
        ("a:\n  b: 1\n  b:: 2\n", 3, "twice"),
        ("a:\n  b: 1\n\tc: 2\n", 3, "tab"),
        ("a:\n  b: %gcc\n", 2, "put quotes around"),
        ("a:\n  b: [1, 2\n", 2, "not valid YAML"),
        ("a: 1\n---\nb: 2\n", 3, "second document"),
        ("a: !!python/name:os.getcwd x\n", 1, "tag"),
        ("a: &a [*a]\n", 1, "anchor"),
        ("[1]: 2\n", 1, "key must be a name"),
        ("a: 1\nb: \x07\n", 2, "cannot appear"),
        (b"a: 1\nb: caf\xe9\n", 2, "UTF-8"),
        ('a: "\\0"\n', 1, "not text"),
        ("[" * 5000, 1, "nested at most"),
        (BOMB, 6, "at most 200,000 values"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_a_fault_is_told_with_its_line(data, line, words):
    with pytest.raises(ConfigError) as caught:
        read(data)
    assert caught.value.origin.line == line
    assert words in caught.value.cause + caught.value.hint


PIECES = [*"\n\n \t:-[]{},#&*!|>'\"%@?\\~a1", ": ", "- ", "  ", "<<: ", "&a ", "*a", "---\n", "\\U"]


@pytest.mark.slow
@settings(max_examples=400)
@given(st.binary(max_size=60) | st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_any_input_gives_a_tree_or_a_clear_error(data):
    try:
        json.dumps(read(data).plain())
    except ConfigError as error:
        assert error.cause.startswith("f")


TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\0\ufffd"), max_size=12)
KEYS = TEXT.filter(lambda key: not key.endswith(":") and key != "<<")


@pytest.mark.slow
@given(st.recursive(TEXT, lambda v: st.lists(v, max_size=3) | st.dictionaries(KEYS, v, max_size=3)))
def test_what_is_shown_reads_back_the_same(value):
    assert read(as_yaml("key", value)).plain() == {"key": value}
