"""Makes a new install from the files of a build, moved onto other dependencies."""
