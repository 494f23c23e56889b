"""The keyring."""

from hpcpkg.buildcache.keys import Keyring as Keyring
