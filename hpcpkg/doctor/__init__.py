"""Checks for problems that would stop an install, before hours are spent on it."""

from hpcpkg.doctor.checks import examine

__all__ = ["examine"]
