"""The plugin that reads and builds recipes written for Spack (Package API v2)."""
