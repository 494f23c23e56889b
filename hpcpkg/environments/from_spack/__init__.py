"""Starts the first solve of an environment from the choices in its spack.lock."""
