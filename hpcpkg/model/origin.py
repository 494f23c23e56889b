"""Where a constraint or a setting was written."""

from __future__ import annotations

from typing import NamedTuple


class Origin(NamedTuple):
    """A line of a recipe or of a configuration file, or the command line."""

    file: str = ""
    line: int = 0
    key: str = ""  # for configuration, such as "packages:hwloc:require"

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}" if self.line else self.file or "command line"
        return f"{place}, {self.key}" if self.key else place
