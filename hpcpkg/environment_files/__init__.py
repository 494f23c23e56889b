"""Finds and reads an environment's files: hpcpkg.yaml and hpcpkg.lock."""
