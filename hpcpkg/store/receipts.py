"""Encodes and decodes a package's receipt."""

from __future__ import annotations

import json
import os
import stat
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, get_args

from hpcpkg.base.errors import FormatError
from hpcpkg.base.limits import LISTING_BYTES
from hpcpkg.base.records import (
    DamagedRecord,
    Unreadable,
    decode_record,
    lists_as_tuples,
    read_bounded,
)
from hpcpkg.model.envops import Action, EnvOp
from hpcpkg.model.graph import Graph
from hpcpkg.model.node import Node
from hpcpkg.model.receipt import Offer, Receipt
from hpcpkg.model.source import Source

RECEIPT_FORMAT = 1
_ACTIONS = get_args(Action)
_INSPECTION = ("cuda_use", "optional_libraries", "strict_inspection")
# A receipt ends with the nodes of its graph. What comes before them nearly always fits in the head.
_NODES_START, _NODES_END = b'],"nodes":[', b"]}}\n"
_HEAD_BYTES = 1 << 14


class DamagedReceipt(DamagedRecord):
    """A receipt that no release of hpcpkg could read. Installing again replaces it."""

    def __init__(self, path: Path | str, problem: str) -> None:
        super().__init__(path, problem, hint="install the package again")


def encode_receipt(receipt: Receipt) -> str:
    """The text of a receipt's file."""
    data = {**receipt_fields(receipt), "graph": receipt.graph.to_json()}
    return json.dumps(data, separators=(",", ":")) + "\n"


def receipt_fields(receipt: Receipt) -> dict[str, Any]:
    """All of a receipt but its graph, as plain data."""
    return {
        "format": RECEIPT_FORMAT,
        "prefix": str(receipt.prefix),
        "installed_at": receipt.installed_at,
        "log": receipt.log,
        "environment": receipt.environment,
        "offer": {**receipt.offer._asdict(), "commands": dict(receipt.offer.commands)},
        "sources": [source._asdict() for source in receipt.sources],
        "inspection": {name: getattr(receipt, name) for name in _INSPECTION},
    }


def receipt_from(fields: Mapping[str, Any], graph: Graph) -> Receipt:
    """The inverse of ``receipt_fields``."""
    offer = lists_as_tuples(fields["offer"])
    return Receipt(
        graph=graph,
        prefix=Path(fields["prefix"]),
        environment=_ops(fields["environment"]),
        offer=Offer(**{**offer, "environment": _ops(offer["environment"])}),
        sources=tuple(Source(**lists_as_tuples(source)) for source in fields["sources"]),
        log=fields["log"],
        installed_at=float(fields["installed_at"]),
        **lists_as_tuples(fields.get("inspection", {})),
    )


def decode_receipt(
    content: bytes, path: Path, node_hash: str, decode_node: Callable[[Any], Node] = Node.from_json
) -> Receipt:
    """The receipt of the node ``node_hash``, from the content of the file ``path``."""
    with _reading(content, path, node_hash) as data:
        return receipt_from(data, Graph.from_json(data["graph"], "its graph", decode_node))


def decode_environment(content: bytes, path: str, node_hash: str) -> tuple[EnvOp, ...]:
    """Only the ``environment`` of a receipt, which is faster than decoding its graph."""
    with _reading(content, path, node_hash, check_depth=False) as data:
        return _ops(data["environment"])


def read_without_nodes(path: str) -> bytes:
    """The content of a receipt's file. If it is long and ends whole, its nodes are left out."""
    status = os.stat(path)
    if stat.S_ISREG(status.st_mode) and _HEAD_BYTES < status.st_size <= LISTING_BYTES:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            head, start, _ = os.read(descriptor, _HEAD_BYTES).partition(_NODES_START)
            end = os.pread(descriptor, len(_NODES_END), status.st_size - len(_NODES_END))
        finally:
            os.close(descriptor)
        if start and end == _NODES_END:
            return head + start + end
    return read_bounded(path, LISTING_BYTES, status)


@contextmanager
def _reading(
    content: bytes, path: Path | str, node_hash: str, check_depth: bool = True
) -> Iterator[Any]:
    """As ``decode_record``. Every failure but a newer receipt format is a ``DamagedReceipt``."""
    try:
        with decode_record(content, path, RECEIPT_FORMAT, check_depth=check_depth) as data:
            if data["graph"]["roots"] != [node_hash]:
                raise ValueError("it is not the receipt of this package")
            try:
                yield data
            except FormatError as error:
                raise ValueError(error.cause) from error
    except (DamagedRecord, Unreadable) as error:
        raise DamagedReceipt(path, error.problem) from error


def _ops(rows: Any) -> tuple[EnvOp, ...]:
    ops = tuple(EnvOp(*row) for row in rows)
    for op in ops:
        if op.action not in _ACTIONS or not all(isinstance(field, str) for field in op):
            raise ValueError(f"{list(op)} is not a change to a variable")
    return ops
