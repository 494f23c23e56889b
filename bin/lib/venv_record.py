"""Records what a virtual environment was made from, to decide when it must be renewed."""

import os


def plugins_file(platform: str) -> str:
    """The path of the user's list of plugins, given the folder of a platform's environments."""
    return os.path.dirname(platform) + "/plugins.txt"


def write_record(venv: str, inputs: bytes, python: str) -> None:
    """Mark ``venv`` as complete. ``python`` is the value of HPCPKG_PYTHON that chose its Python."""
    with open(f"{venv}/made-from", "wb") as file:
        file.write(os.fsencode(python) + b"\0" + inputs)


def read_inputs(clone: str, platform: str) -> bytes:
    """All that decides what is installed: the clone's path, its requirements, and the plugins."""
    lines = _read(f"{clone}/pyproject.toml").splitlines()
    text = b"\n".join(line for line in lines if line and not line.lstrip().startswith(b"#"))
    checkers = (b"tool.pytest", b"tool.ruff", b"tool.mypy", b"[tool.mypy")
    tables = [table for table in text.split(b"\n[") if not table.startswith(checkers)]
    return b"\0".join([os.fsencode(clone), *tables, _read(plugins_file(platform))])


def is_current(venv: str, clone: str, platform: str) -> bool:
    """Whether ``venv`` is complete, and was made from what is wanted now."""
    python, _, inputs = _read(f"{venv}/made-from").partition(b"\0")
    wanted = os.fsencode(os.environ.get("HPCPKG_PYTHON", ""))
    return wanted in (b"", python) and inputs == read_inputs(clone, platform)


def _read(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except FileNotFoundError:
        return b""
