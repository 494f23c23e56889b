"""Changes to the environment, written as shell code and as module files."""
