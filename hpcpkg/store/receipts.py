"""Receipts as they are stored."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from hpcpkg.base.errors import FormatError, check_format
from hpcpkg.model.envops import EnvOp
from hpcpkg.model.graph import Graph
from hpcpkg.model.receipt import Offer, Receipt
from hpcpkg.model.source import Source

RECEIPT_FORMAT = 1
_ACTIONS = ("set", "unset", "prepend_path", "append_path")
_INSPECTION = ("cuda_use", "optional_libraries", "strict_inspection")
_MALFORMED = (KeyError, TypeError, ValueError, AttributeError, RecursionError)


class DamagedReceipt(FormatError):
    """A receipt that no release of hpcpkg could read. Installing again replaces it."""

    def __init__(self, path: Path, fault: object) -> None:
        super().__init__(f"{path} is damaged: {fault}", hint="install the package again")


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
    data = _parse(content, path, node_hash)
    try:
        offer = _tupled(data["offer"])
        return Receipt(
            graph=Graph.from_json(data["graph"], "its graph"),
            prefix=Path(data["prefix"]),
            environment=_ops(data["environment"]),
            offer=Offer(**{**offer, "environment": _ops(offer["environment"])}),
            sources=tuple(Source(**_tupled(source)) for source in data["sources"]),
            log=data["log"],
            installed_at=float(data["installed_at"]),
            **_tupled(data.get("inspection", {})),
        )
    except (FormatError, *_MALFORMED) as error:
        raise DamagedReceipt(path, error) from error


def decode_environment(content: bytes, path: Path, node_hash: str) -> tuple[EnvOp, ...]:
    """A receipt's ``environment`` alone, which spares the decoding of its graph."""
    data = _parse(content, path, node_hash)
    try:
        return _ops(data["environment"])
    except _MALFORMED as error:
        raise DamagedReceipt(path, error) from error


def _parse(content: bytes, path: Path, node_hash: str) -> Any:
    try:
        data = json.loads(content)
        if data["format"] > RECEIPT_FORMAT:
            check_format(str(path), int(data["format"]), RECEIPT_FORMAT)
        if data["format"] != RECEIPT_FORMAT or data["graph"]["roots"] != [node_hash]:
            raise ValueError("it is not the receipt of this package")
    except _MALFORMED as error:
        raise DamagedReceipt(path, error) from error
    return data


def _ops(rows: Any) -> tuple[EnvOp, ...]:
    ops = tuple(EnvOp(*row) for row in rows)
    for op in ops:
        if op.action not in _ACTIONS or not all(isinstance(field, str) for field in op):
            raise ValueError(f"{list(op)} is no change to a variable")
    return ops


def _tupled(fields: Any) -> dict[str, Any]:
    return {key: tuple(v) if isinstance(v, list) else v for key, v in fields.items()}
