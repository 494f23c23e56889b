"""The entries of a listing, whose links are stored and decoded a folder at a time."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, MutableMapping
from typing import Any


class ListedFiles(MutableMapping[str, Any]):
    """By path: a link's target, a file's size and time, or None for a folder.

    ``links`` has links that are named like their targets: by their folder, and then by the folder
    of the targets, the names with slashes between them. Those of a folder are spelt out only when
    a path in it is used, so an update of a large view pays nothing for most.
    """

    def __init__(
        self, files: dict[str, Any] | None = None, links: dict[str, dict[str, str]] | None = None
    ) -> None:
        self._files, self._links = files or {}, links or {}

    def __getitem__(self, path: str) -> Any:
        self._unpack(path.rpartition("/")[0])
        return self._files[path]

    def __setitem__(self, path: str, value: Any) -> None:
        self._unpack(path.rpartition("/")[0])
        self._files[path] = value

    def __delitem__(self, path: str) -> None:
        self._unpack(path.rpartition("/")[0])
        del self._files[path]

    def __iter__(self) -> Iterator[str]:
        return iter(self.paths_in(""))

    def __len__(self) -> int:
        return len(self.paths_in(""))

    def paths_in(self, ending: str) -> list[str]:
        """The paths in the folders whose own paths have this ``ending``."""
        for folder in [folder for folder in self._links if folder.endswith(ending)]:
            self._unpack(folder)
        return [path for path in self._files if path.rpartition("/")[0].endswith(ending)]

    def regular_files(self) -> dict[str, Any]:
        """The entries that are neither links nor folders."""
        return {path: value for path, value in self._files.items() if type(value) is list}

    def to_json(self) -> dict[str, Any]:
        """A listing's field ``files``, and ``links`` if there are any."""
        files = {}
        names: dict[tuple[str, str], list[str]] = defaultdict(list)
        for path, value in self._files.items():
            folder, _, name = path.rpartition("/")
            if type(value) is str and value.endswith(f"/{name}"):
                names[folder, value.rpartition("/")[0]].append(name)
            else:
                files[path] = value
        links = {folder: dict(origins) for folder, origins in self._links.items()}
        for (folder, origin), some in names.items():
            links.setdefault(folder, {})[origin] = "/".join(some)
        return {"files": files, "links": links} if links else {"files": files}

    def _unpack(self, folder: str) -> None:
        below = f"{folder}/" if folder else ""
        for origin, names in self._links.pop(folder, {}).items():
            self._files.update({below + name: f"{origin}/{name}" for name in names.split("/")})
