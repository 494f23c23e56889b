"""Checks for problems that would stop an install, before hours are spent on it."""
