"""Installs a mirror's environment in a network namespace that has nothing but loopback."""

import os
import subprocess
import sys
from pathlib import Path

from hpcpkg.package import ON_THIS_HOST
from support import require, skip_outside_ci

# MPI's launcher talks to its ranks over loopback, which starts down. 0x8914 is SIOCSIFFLAGS.
NETWORK = """
import fcntl, socket, struct
fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH22x", b"lo", 1))
print(*(name for _, name in socket.if_nameindex()))
"""
# The far side has the folder, a Python and the system's compilers.
SCRIPT = """\
set -eu
"$PYTHON" -c "$NETWORK" > interfaces
PATH=$(sh "$1/setup.sh"):$PATH
hpcpkg env create stack "$1/environment"
{prepare}
hpcpkg -e stack install >&2
hpcpkg -e stack find --json > found.json
eval "$(hpcpkg env activate --sh stack)"
"""


def without_network():
    """The start of a command line that runs in a network namespace of its own."""
    command = [require("unshare"), "--net", *(["--map-root-user"] if os.geteuid() else [])]
    if subprocess.run([*command, "true"], capture_output=True).returncode:
        skip_outside_ci("no network namespace can be made")
    return command


def install_offline(home, mirror, check, prepare=""):
    """Install as the user with ``home``, and return what the script ``check`` then prints.

    The script ``prepare`` runs before the install. ``found.json`` lists what was installed.
    """
    python = Path(sys.base_prefix, "bin", "python{}.{}".format(*sys.version_info))
    environ = {"HOME": str(home), "TMPDIR": str(home), "PATH": "/usr/bin:/bin", **ON_THIS_HOST}
    # The user is root in the namespace.
    environ |= {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    printed = subprocess.check_output(
        [*without_network(), "sh", "-c", SCRIPT.format(prepare=prepare) + check, "sh", mirror],
        env={**environ, "PYTHON": str(python), "NETWORK": NETWORK},
        cwd=home,
        stdin=subprocess.DEVNULL,
        text=True,
    )
    # Some kernels put tunnels, which are down and lead nowhere, in every namespace.
    assert not [name for name in (home / "interfaces").read_text().split() if name[0] in "ew"]
    return printed
