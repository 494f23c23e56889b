"""The on-disk index of a repository, and the scan that first fills it."""
