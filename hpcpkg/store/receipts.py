"""Encodes and decodes a package's receipt."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, get_args

from hpcpkg.base.errors import FormatError
from hpcpkg.base.records import DamagedRecord, Unreadable, decode_record, lists_as_tuples
from hpcpkg.model.envops import Action, EnvOp
from hpcpkg.model.graph import Graph
from hpcpkg.model.receipt import Offer, Receipt
from hpcpkg.model.source import Source

RECEIPT_FORMAT = 1
_ACTIONS = get_args(Action)
_INSPECTION = ("cuda_use", "optional_libraries", "strict_inspection")


class DamagedReceipt(DamagedRecord):
    """A receipt that no release of hpcpkg could read. Installing again replaces it."""

    def __init__(self, path: Path, problem: str) -> None:
        super().__init__(path, problem, hint="install the package again")


def encode_receipt(receipt: Receipt) -> str:
    """The text of a receipt's file."""
    data = {
        "format": RECEIPT_FORMAT,
        "prefix": str(receipt.prefix),
        "installed_at": receipt.installed_at,
        "log": receipt.log,
        "environment": receipt.environment,
        "offer": {**receipt.offer._asdict(), "commands": dict(receipt.offer.commands)},
        "sources": [source._asdict() for source in receipt.sources],
        "inspection": {name: getattr(receipt, name) for name in _INSPECTION},
        "graph": receipt.graph.to_json(),
    }
    return json.dumps(data, separators=(",", ":")) + "\n"


def decode_receipt(content: bytes, path: Path, node_hash: str) -> Receipt:
    """The receipt of the node ``node_hash``, from the content of the file ``path``."""
    with _reading(content, path, node_hash) as data:
        offer = lists_as_tuples(data["offer"])
        return Receipt(
            graph=Graph.from_json(data["graph"], "its graph"),
            prefix=Path(data["prefix"]),
            environment=_ops(data["environment"]),
            offer=Offer(**{**offer, "environment": _ops(offer["environment"])}),
            sources=tuple(Source(**lists_as_tuples(source)) for source in data["sources"]),
            log=data["log"],
            installed_at=float(data["installed_at"]),
            **lists_as_tuples(data.get("inspection", {})),
        )


def decode_environment(content: bytes, path: Path, node_hash: str) -> tuple[EnvOp, ...]:
    """Only the ``environment`` of a receipt, which is faster than decoding its graph."""
    with _reading(content, path, node_hash, check_depth=False) as data:
        return _ops(data["environment"])


@contextmanager
def _reading(content: bytes, path: Path, node_hash: str, check_depth: bool = True) -> Iterator[Any]:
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
