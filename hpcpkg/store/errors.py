"""What is said when a spec does not name exactly one installed package."""

from __future__ import annotations

import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.suggest import did_you_mean
from hpcpkg.model.receipt import Receipt
from hpcpkg.model.spec import FlagRequest, Spec, VariantRequest, value_words


class NotInstalled(HpcpkgError):
    """No installed package matches. ``namesakes`` have the name, and differ otherwise."""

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
            command=f"hpcpkg install {shlex.quote(request)}" if spec.name else "hpcpkg find -l",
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
    """A line for each package: its hash, name and version, and what sets it apart."""
    traits = [_traits(receipt) for receipt in receipts]
    keys = dict.fromkeys(key for each in traits for key in each)
    telling = [key for key in keys if len({each.get(key) for each in traits}) > 1]
    # The hashes of dependencies and recipes say little, so they are the last resort.
    plain = [key for key in telling if not key.startswith("#")]
    names = [f"{receipt.node.name}@{receipt.node.version}" for receipt in receipts]
    looks = {(name, *map(each.get, plain)) for name, each in zip(names, traits)}
    shown = plain if len(looks) == len(receipts) else telling
    rows = [
        [receipt.node.short_hash, name, *(each.get(key, "-") for key in shown)]
        for receipt, name, each in zip(receipts, names, traits)
    ]
    widths = [max(map(len, column)) for column in zip(*rows)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _traits(receipt: Receipt) -> dict[str, str]:
    node = receipt.node
    traits = {f"+{k}": str(VariantRequest(k, value_words(v))) for k, v in node.variants.items()}
    traits.update({name: str(FlagRequest(name, words)) for name, words in node.flags.items()})
    traits.update({key: f"{key}={value}" for key, value in node.platform._asdict().items()})
    if node.external:
        traits["external"] = f"external in {node.external.prefix}"
    if node.dev_path:
        traits["dev_path"] = f"developed in {node.dev_path}"
    for child in receipt.graph.children(node):
        traits[f"^{child.name}"] = f"^{child.name}@{child.version}"
        traits[f"#^{child.name}"] = f"^{child.name}/{child.short_hash}"
    for key, digests in node.inputs._asdict().items():
        if digests:
            traits[f"#{key}"] = f"{key}:{','.join(each[:7] for each in value_words(digests))}"
    return traits


class StoreMoved(HpcpkgError):
    """A package is no longer at the path that its programs and settings hold."""

    def __init__(self, receipt: Receipt, folder: Path) -> None:
        old, new = receipt.prefix.parent.parent, folder.parent.parent
        super().__init__(
            f"the store was moved from {old} to {new}, and {receipt.node.label} holds the old path",
            hint=f"move it back, make {old} a symbolic link to it, or build its packages again",
            command="hpcpkg verify --repair",
        )
