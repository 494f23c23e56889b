"""Gathers a workspace's recipes, settings and installs into a problem, and has it solved."""
