"""Reads modules.yaml."""
