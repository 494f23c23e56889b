"""Reads the settings of pip, which uv ignores."""

from __future__ import annotations

import configparser
import os
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from hpcpkg.fetch.errors import FetchError

_TRUE = ("1", "y", "yes", "t", "true", "on")


def pip_settings(environ: Mapping[str, str]) -> dict[str, str]:
    """The settings of ``pip install``, from its files and variables, by their long names."""
    parser = configparser.RawConfigParser()
    try:
        parser.read(_files(environ), encoding="utf-8")
    except (configparser.Error, UnicodeDecodeError) as error:
        # Only the first line: the others quote the file, and so perhaps a password.
        cause = str(error).partition("\n")[0]
        raise FetchError(f"pip's configuration cannot be read: {cause}") from None
    sections = (name for name in ("global", "install") if parser.has_section(name))
    pairs = [pair for name in sections for pair in parser.items(name)]
    pairs += [(name[4:], value) for name, value in environ.items() if name.startswith("PIP_")]
    return {name.lower().replace("_", "-"): value for name, value in pairs if value}


def index_options(settings: Mapping[str, str]) -> list[str]:
    """The lines of a requirements file that name the places of ``settings``."""
    lines = ["--no-index"] if settings.get("no-index", "").lower() in _TRUE else []
    for name in ("index-url", "extra-index-url", "find-links"):
        for place in settings.get(name, "").split():
            if "://" not in place:
                place = Path(os.path.abspath(os.path.expanduser(place))).as_uri()
            lines.append(f"--{name} {place}")
    return lines


def _files(environ: Mapping[str, str]) -> Iterator[str]:
    """pip's configuration files, the weakest first."""
    named = environ.get("PIP_CONFIG_FILE", "")
    if named == os.devnull:
        return
    for folder in (environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(":"):
        yield f"{folder}/pip/pip.conf"
    yield "/etc/pip.conf"
    if not os.path.exists(named):
        home = environ.get("HOME") or os.path.expanduser("~")
        yield f"{home}/.pip/pip.conf"
        yield f"{environ.get('XDG_CONFIG_HOME') or f'{home}/.config'}/pip/pip.conf"
    yield f"{sys.prefix}/pip.conf"
    yield named
