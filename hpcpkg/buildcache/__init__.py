"""Binary caches: signed archives of installed prefixes, and their relocation to another store."""
