"""Tools for recipe authors: `create`, `checksum` and `audit`."""
