"""Explanations: why a request has no solution, and why a solution is as it is."""
