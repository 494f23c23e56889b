"""Parses the YAML of configuration, and reports its faults as ``ConfigError``."""

from __future__ import annotations

from typing import Any

from hpcpkg.base.yaml_reader import parse_yaml
from hpcpkg.base.yaml_text import YamlError
from hpcpkg.config.entry import ConfigError
from hpcpkg.model.origin import Origin


def read_yaml(data: bytes, file: str) -> Any:
    """The tree that ``entry_of`` takes. ``file`` is empty for the command line."""
    try:
        return parse_yaml(data, file)
    except YamlError as error:
        origin = Origin(file, error.line)
        raise ConfigError(origin, error.problem, hint=error.hint, details=error.details) from None
