"""Explains answers: why a request has no graph, and why a graph is as it is."""
