"""Detects this node's high-speed networks, from the devices that the kernel lists."""

from __future__ import annotations

from pathlib import Path

# RDMA drivers whose hardware is reached through libfabric. All others are used through verbs.
_FABRIC_OF_DRIVER = {"efa": "efa", "hfi1": "omnipath"}


def node_fabrics(sysfs: Path = Path("/sys")) -> tuple[str, ...]:
    """The node's fabrics, sorted. RDMA that software emulates over Ethernet does not count."""
    found = {"slingshot" for _ in sysfs.glob("class/cxi/*")}
    for driver in sysfs.glob("class/infiniband/*/device/driver"):
        if not driver.parent.parent.name.startswith(("rxe", "siw")):
            found.add(_FABRIC_OF_DRIVER.get(driver.resolve().name, "verbs"))
    return tuple(sorted(found))
