"""The node that hpcpkg runs on: its CPU, GPUs, limits, module system and installed software."""
