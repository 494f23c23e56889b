"""Tools for those who write recipes: create, checksum and audit."""
