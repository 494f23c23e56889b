"""``self.stage``: where a package's code and resources are."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple


class Resource(NamedTuple):
    """``stage.resource``."""

    name: str


@dataclass(frozen=True)
class Stage:
    """Where a package is being built. Item 0 is the code's stage, and the resources' follow."""

    path: str
    source_path: str
    archive_file: str | None = None
    resource: Resource | None = None
    resources: tuple[Stage, ...] = ()

    def __getitem__(self, index: int | slice) -> Any:
        return [self, *self.resources][index]

    def __len__(self) -> int:
        return 1 + len(self.resources)
