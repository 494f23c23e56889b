"""Turns one build job into one prefix, in a child process."""
