"""Lets a shipped recipe give way to the later one that it hides, where a request needs that."""
