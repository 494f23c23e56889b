"""The trees of files behind views."""
