"""Lays out the results of commands, so that a command has only its arguments and its steps."""
