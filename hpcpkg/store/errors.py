"""The errors of looking up an installed package."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path

from hpcpkg.base.errors import Command, HpcpkgError
from hpcpkg.base.suggest import did_you_mean
from hpcpkg.model.receipt import Receipt
from hpcpkg.model.spec import FlagRequest, Spec, VariantRequest, value_words


class NotInstalled(HpcpkgError):
    """No installed package matches. ``namesakes`` are the other installs of the same name."""

    def __init__(
        self, spec: Spec, names: Iterable[str], namesakes: Sequence[Receipt], faults: Iterable[str]
    ) -> None:
        others = [f"installed: {each.node.short_hash} {each.node}" for each in namesakes]
        request = str(spec._replace(hash=""))
        self.spec, self.names = spec, set(names)
        super().__init__(
            f"{spec} is not installed",
            details=[*faults, *others],
            hint=did_you_mean(spec.name, self.names - {spec.name}) if not namesakes else "",
            command=Command("install", request) if spec.name else Command("find", "-l"),
        )


class AmbiguousSpec(HpcpkgError):
    """Several installed packages match."""

    def __init__(self, spec: Spec, receipts: Sequence[Receipt], otherwise: str = "") -> None:
        last = receipts[-1].node
        super().__init__(
            f"{spec} matches {len(receipts)} installed packages",
            details=difference_table(receipts),
            hint=f"name one by its hash, as in {last.name}/{last.short_hash}{otherwise}",
        )


def difference_table(receipts: Sequence[Receipt]) -> list[str]:
    """A line for each package: its hash, name and version, and how it differs from the others."""
    attributes = [_attributes(receipt) for receipt in receipts]
    keys = dict.fromkeys(key for each in attributes for key in each)
    differing = [key for key in keys if len({each.get(key) for each in attributes}) > 1]
    # The hashes of dependencies and recipes are unreadable, so they are the last resort.
    readable = [key for key in differing if not key.startswith("#")]
    names = [f"{receipt.node.name}@{receipt.node.version_text}" for receipt in receipts]
    distinct_rows = {(name, *map(each.get, readable)) for name, each in zip(names, attributes)}
    shown = readable if len(distinct_rows) == len(receipts) else differing
    rows = [
        [receipt.node.short_hash, name, *(each.get(key, "-") for key in shown)]
        for receipt, name, each in zip(receipts, names, attributes)
    ]
    widths = [max(map(len, column)) for column in zip(*rows)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _attributes(receipt: Receipt) -> dict[str, str]:
    node = receipt.node
    attributes = {f"+{k}": str(VariantRequest(k, value_words(v))) for k, v in node.variants.items()}
    attributes.update({name: str(FlagRequest(name, words)) for name, words in node.flags.items()})
    attributes.update({key: f"{key}={value}" for key, value in node.platform._asdict().items()})
    if node.external:
        attributes["external"] = f"external in {node.external.prefix}"
    if node.git:
        attributes["commit"] = f"commit={node.git.commit[:7]}"
    if node.dev_path:
        attributes["dev_path"] = f"developed in {node.dev_path}"
    for child in receipt.graph.children(node):
        attributes[f"^{child.name}"] = f"^{child.name}@{child.version_text}"
        attributes[f"#^{child.name}"] = f"^{child.name}/{child.short_hash}"
    for key, digests in node.inputs._asdict().items():
        if digests:
            attributes[f"#{key}"] = f"{key}:{','.join(each[:7] for each in value_words(digests))}"
    return attributes


class StoreMoved(HpcpkgError):
    """A package is no longer at the path that is compiled into its files."""

    def __init__(self, receipt: Receipt, folder: Path) -> None:
        old, new = receipt.prefix.parent.parent, folder.parent.parent
        super().__init__(
            f"the store was moved from {old} to {new}, and {receipt.node.label} holds the old path",
            hint=f"move it back, make {old} a symbolic link to it, or build its packages again",
            command=Command("verify", "--repair"),
        )
