"""What the buildcache command calls."""

from hpcpkg.buildcache.listing import list_binaries as list_binaries
from hpcpkg.buildcache.listing import signers as signers
from hpcpkg.buildcache.opening import mirror_for as mirror_for
from hpcpkg.buildcache.push import PushOptions as PushOptions
from hpcpkg.buildcache.push import graph_to_push as graph_to_push
from hpcpkg.buildcache.push import push as push
from hpcpkg.buildcache.push import update_index as update_index
