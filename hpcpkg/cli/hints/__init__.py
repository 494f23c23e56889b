"""Turns what users of pip, conda and uv type into the hpcpkg command that does the same.

Nothing here changes what a valid command line means: each hint is an error with a command to try.
"""
