#!/bin/sh
# Installs hpcpkg from this folder, with no network and no root, and makes the folder its mirror.
#
#     sh setup.sh [FOLDER]
#
# FOLDER takes the program; the default is program/ in $HPCPKG_ROOT. PYTHON chooses the Python.
# The folder to put on PATH is printed.
set -eu

fail() {
    printf 'error: %s\nhint: %s\n' "$1" "$2" >&2
    exit 1
}

# Sets `wheels` to the folder for the Python $1, and fails if the mirror has none.
find_wheels() {
    tag=$("$1" -c 'import os, sys; print("%d.%d-" % sys.version_info[:2] + os.uname()[4])' \
        2>/dev/null) || return 1
    wheels=$mirror/hpcpkg-wheels/python$tag
    [ -d "$wheels" ]
}

mirror=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
program=${1:-${HPCPKG_ROOT:-$HOME/.hpcpkg}/program}
unset PYTHONPATH PYTHONHOME

set -- python3
for folder in "$mirror"/hpcpkg-wheels/python*; do
    name=${folder##*/}
    set -- "$@" "${name%%-*}"
done
[ -z "${PYTHON:-}" ] || set -- "$PYTHON"
python=
for candidate; do
    if find_wheels "$candidate"; then
        python=$candidate
        break
    fi
done
[ -n "$python" ] || fail \
    "no Python here fits the mirror's wheels: $(cd "$mirror/hpcpkg-wheels" && echo python*)" \
    "set PYTHON, or run 'hpcpkg mirror create' again with --python-version"

# Some systems' Python lacks ensurepip, so pip runs from its own wheel.
"$python" -m venv --without-pip "$program"
program=$(CDPATH='' cd -- "$program" && pwd)
set -- "$wheels"/pip-*.whl
PIP_CONFIG_FILE=/dev/null "$program/bin/python" "$1/pip" --isolated install --quiet \
    --disable-pip-version-check --no-index --no-deps --no-cache-dir --force-reinstall \
    "$wheels"/*.whl >&2

hpcpkg() {
    "$program/bin/python" -I -m hpcpkg "$@" >&2
}
hpcpkg mirror remove offline 2>/dev/null || true
hpcpkg mirror add offline "$mirror"
hpcpkg config add 'config:sources:[cache, mirror]'

echo "hpcpkg is installed. Put this folder on PATH:" >&2
printf '%s\n' "$program/bin"
