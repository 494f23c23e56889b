"""Builds one package into its prefix, in a child process."""
