"""Builds packages in develop mode, from a user's working tree."""
