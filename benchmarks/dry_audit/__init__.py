"""The parts of ``spack_audit.py``."""
