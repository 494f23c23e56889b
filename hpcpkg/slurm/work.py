"""The input of a run's jobs: the solved graph, the sources and the configuration."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from hpcpkg.base.records import lists_as_tuples
from hpcpkg.config.entry import Entry
from hpcpkg.config.layers import SECTIONS, EntryLayer, Layer
from hpcpkg.model.graph import Graph
from hpcpkg.model.node import Dependency
from hpcpkg.model.origin import Origin
from hpcpkg.model.source import Artifact, Fetched, Source
from hpcpkg.schedule.plan import Plan, Step
from hpcpkg.slurm.runs import RUN_FORMAT, read_run_file


class Work(NamedTuple):
    """The input that all jobs of a run share. Only its owner can read the file."""

    plan: Plan  # of its steps, only the node, the order and the tests are kept
    sources: Mapping[str, Fetched]  # by `source_key`
    layers: Sequence[Layer]
    explicit: Sequence[str] = ()
    borrowed: Sequence[str] = ()  # the names of the jobs of earlier runs that build some steps
    fail_fast: bool = False
    keep_stage: bool = False
    variables: Mapping[str, str] = {}  # of the paths in `layers`, as at submission

    def save(self, folder: Path) -> None:
        """Write this into the folder of a run."""
        tests = {step.node.hash: step.tests for step in self.plan.steps if step.tests is not None}
        roots = (*self.plan.graph.roots, *(edge.hash for each in tests.values() for edge in each))
        data = {
            **self._asdict(),
            "format": RUN_FORMAT,
            "plan": {
                "graph": self.plan.graph._replace(roots=roots).to_json(),
                "tests": {key: [each._asdict() for each in tests[key]] for key in tests},
                "steps": [[step.node.hash, sorted(step.after)] for step in self.plan.steps],
            },
            "sources": {
                key: {"path": each.path, **each.source._asdict()}
                for key, each in self.sources.items()
            },
            "layers": [_entry_to_json(_sections(layer)) for layer in self.layers],
        }
        (folder / "work.json").touch(0o600)
        (folder / "work.json").write_text(json.dumps(data))

    @classmethod
    def read(cls, folder: Path) -> Work:
        """The work of the run in ``folder``."""
        with read_run_file(folder / "work.json") as data:
            graph = Graph.from_json(data["plan"]["graph"], str(folder / "work.json"))
            tests = {
                key: tuple(Dependency(**lists_as_tuples(edge)) for edge in edges)
                for key, edges in data["plan"].get("tests", {}).items()
            }
            steps = [
                Step(graph.nodes[key], frozenset(after), tests=tests.get(key))
                for key, after in data["plan"]["steps"]
            ]
            return cls(
                Plan(graph, tuple(steps), ()),
                {key: _fetched(**fields) for key, fields in data["sources"].items()},
                [EntryLayer(_entry_from_json(*tree)) for tree in data["layers"]],
                *(data[name] for name in ("explicit", "borrowed", "fail_fast", "keep_stage")),
            )._replace(variables=dict(data.get("variables", {})))


def source_key(artifact: Artifact) -> str:
    """A key for an artifact that leaves out its URLs, which may hold credentials."""
    return f"{artifact.package}@{artifact.version}/{artifact.name}/{artifact.sources[0].digest}"


def _sections(layer: Layer) -> Entry:
    # A job fetches nothing, and mirrors may hold credentials.
    return Entry({name: layer.section(name) for name in SECTIONS if name != "mirrors"})


def _entry_to_json(entry: Entry) -> list[Any]:
    value, (file, line, key) = entry.value, entry.origin
    if isinstance(value, dict):
        value = {name: _entry_to_json(child) for name, child in value.items()}
    elif isinstance(value, list):
        value = [_entry_to_json(child) for child in value]
    elif value is not None:
        # A relative path starts from the folder of its file or, without one, from here.
        file = os.path.abspath(file or "command line")
    return [value, file, line, key, entry.overrides]


def _entry_from_json(value: Any, file: str, line: int, key: str, overrides: bool) -> Entry:
    if isinstance(value, dict):
        value = {name: _entry_from_json(*child) for name, child in value.items()}
    elif isinstance(value, list):
        value = [_entry_from_json(*child) for child in value]
    return Entry(value, Origin(file, line, key), overrides)


def _fetched(path: str, **fields: Any) -> Fetched:
    frozen: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in fields.items()}
    return Fetched(Source(**frozen), path)
