"""The record of host tools."""

from hpcpkg.externals.host_tools import HostRecord

__all__ = ["HostRecord"]
