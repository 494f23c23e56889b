"""Examines installed files: their linkage, GPU code, compilers and unexpected changes."""
