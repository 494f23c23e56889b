"""A from-source package manager for supercomputers."""

__version__ = "0.1.0"
