"""Recipes: the directives, the build systems and the repositories that hold them."""
