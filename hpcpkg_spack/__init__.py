"""The adapter for recipes written for Spack (Package API v2): a plugin beside the layers."""
