"""An example of a plugin for hpcpkg. Its entry points are in pyproject.toml."""

from pathlib import Path

RECIPES = Path(__file__).parent / "recipes"
