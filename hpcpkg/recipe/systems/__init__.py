"""The build systems: base classes that supply the phases of a recipe."""
