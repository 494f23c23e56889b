"""Warns when a graph leaves the site's MPI, GPUs or fabric unused, and says how to use them."""
