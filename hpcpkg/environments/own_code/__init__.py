"""Serves users' own code in an environment: compilers for programs, and kernels for notebooks."""
