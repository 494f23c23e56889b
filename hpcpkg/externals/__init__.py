"""Finds the site's own software (compilers, tools, MPI, CUDA) and describes it to the solver."""
