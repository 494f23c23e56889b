"""Environments: a stack stated in hpcpkg.yaml, pinned in hpcpkg.lock, and merged into views."""
