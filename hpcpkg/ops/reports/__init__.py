"""Reports of installs and tests, for a site's CI."""
