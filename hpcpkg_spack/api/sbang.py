"""``sbang``: a launcher that reads a script's ``#!`` from line 2, where it may be long."""

from __future__ import annotations

from contextvars import ContextVar
from pathlib import Path

# In the prefix being built, so that its scripts need nothing of hpcpkg and move with it.
SBANG: ContextVar[Path] = ContextVar("sbang")

# Without -x, Perl and Ruby would obey the first line, and start this again.
_SCRIPT = """\
#!/bin/sh
{ read -r line; read -r line; } < "$1"
case $line in
    *'#!'*) line=${line#*'#!'} line=${line%'?>'} ;;
    *) echo "$0: the second line of $1 names no interpreter" >&2; exit 1 ;;
esac
set -f
for word in $line; do
    case ${word##*/} in perl* | ruby*) exec $line -x "$@" ;; esac
done
exec $line "$@"
"""


def sbang_install_path() -> str:
    """The path of the script, which is installed when a recipe first asks."""
    path = SBANG.get()
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(_SCRIPT, "utf-8")
        path.chmod(0o755)
    return str(path)


def sbang_shebang_line() -> str:
    """The line to put before a script's own ``#!`` line."""
    return f"#!/bin/sh {sbang_install_path()}"
