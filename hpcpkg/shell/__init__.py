"""Changes a running shell: load, unload, and the shell function that they need."""
