"""Writes module files, in Tcl and for Lmod."""
