#!/bin/sh
# Fails the final stage if it lacks what the packages took from the build stage's system.
set -eu

status=0
while read -r package path; do
    if [ ! -e "$path" ]; then
        printf 'error: the final image lacks %s, of the external %s\n' "$path" "$package" >&2
        status=1
    fi
done <"$(dirname -- "$0")/externals"

if [ "$status" != 0 ]; then
    echo "hint: add it to container:os_packages:final, or choose another final image" >&2
fi
exit "$status"
