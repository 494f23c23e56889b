#!/bin/sh
# Runs a command, by default a shell, with the environment's packages loaded.
. "${0%/*}/activate.sh"
[ "$#" != 0 ] || set -- /bin/sh
exec "$@"
