"""The site's Python index as uv reaches it, and the ``uv`` kind of source."""
