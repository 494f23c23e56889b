"""Binary caches: signed archives of installed prefixes, and their move to another store."""
