"""Runs the builds of a plan as Slurm jobs, which go on without the process that submitted them."""
