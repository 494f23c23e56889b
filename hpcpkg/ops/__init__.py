"""What hpcpkg does, as functions of a workspace."""
