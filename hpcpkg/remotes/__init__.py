"""Keeps local copies of the repositories and files that settings give by git or URL."""
