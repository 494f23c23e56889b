"""``self.stage``: where a package's code and resources are."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple


class Resource(NamedTuple):
    """The resource that a stage holds."""

    name: str


@dataclass(frozen=True)
class Stage:
    """Where a package is built. Item 0 is the main source's stage; the rest are its resources'."""

    path: str
    source_path: str
    archive_file: str | None = None
    resource: Resource | None = None
    resources: tuple[Stage, ...] = ()

    def __getitem__(self, index: int | slice) -> Any:
        return [self, *self.resources][index]

    def __len__(self) -> int:
        return 1 + len(self.resources)
