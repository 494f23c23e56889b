"""The values that the layers exchange. Nothing here does I/O."""
