"""The pip list of an environment: resolves it against the graph, and makes its nodes."""
