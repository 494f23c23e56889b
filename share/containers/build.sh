#!/bin/sh
# The build stage: installs the environment, and gathers what the final stage needs.
#
#     sh build.sh PREFIX OUTPUT
#
# PREFIX/software is the store. Where that is a cache, a second run goes on where the first failed.
# OUTPUT is what the final stage has in the place of PREFIX.
set -eu

prefix=$1
output=$2
context=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'exit 130' HUP INT TERM

# The image is for other users too.
umask 022
unset HPCPKG_ENV
export HPCPKG_ROOT="$work/root"
mkdir -p "$prefix/software/.cache/downloads" "$HPCPKG_ROOT/cache" "$output"
ln -s "$prefix/software/.cache/downloads" "$HPCPKG_ROOT/cache/downloads"
cp -R "$context/environment" "$work/environment"

if ! sh "$context/mirror/setup.sh" "$work/program" >/dev/null; then
    echo "hint: for an image, container:python in the manifest names the build image's Python" >&2
    exit 1
fi

hpcpkg() {
    "$work/program/bin/python" -I -m hpcpkg -e "$work/environment" "$@"
}
hpcpkg install
hpcpkg containerize --export "$output"
cp -R "$context/image/." "$output"
chmod -R a+rX "$output"
