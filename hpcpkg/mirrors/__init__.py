"""Creates mirrors of sources, and keeps the list of configured mirrors."""
