"""Configuration that a test writes as a string."""

from hpcpkg.config.entry import entry_of
from hpcpkg.config.reader import read_yaml


def read_entry(text):
    """The entry of YAML ``text``, as if it had been typed on the command line."""
    return entry_of(read_yaml(text.encode("utf-8", "surrogateescape"), ""), "")
