"""Runs a command with no network but loopback, with a time limit, and leaves none of its processes.

As a script, this is the first process of the new namespaces.
"""

import fcntl
import json
import os
import socket
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

UNSHARE = ["unshare", "--map-current-user", "--keep-caps", "--net"]
UNSHARE += ["--pid", "--mount-proc", "--kill-child"]
WITHOUT_CAPABILITIES = ["setpriv", "--inh-caps=-all", "--ambient-caps=-all"]
SET_INTERFACE_FLAGS = 0x8914


def isolated(command, log, seconds, env, writable=None):
    """Append the output of ``command`` to ``log``. Return its status, or None if time ran out.

    It runs in a scratch folder, which is its home. Given ``writable``, it can write nowhere else.
    """
    with tempfile.TemporaryDirectory(prefix="draw-") as home, open(log, "a") as output:
        env = {**os.environ, "HOME": home, "PATH": path_without_venv(), **env}
        if writable is not None:
            env["TMPDIR"], writable = home, [home, "/dev/shm", *map(str, writable)]
        words = [*UNSHARE, sys.executable, __file__, json.dumps(writable), *map(str, command)]
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        try:
            return subprocess.run(words, cwd=home, env=env, timeout=seconds, **streams).returncode
        except subprocess.TimeoutExpired:
            return None


def path_without_venv():
    """PATH without this virtual environment, whose packages a recipe might lean on."""
    own = os.path.join(sys.prefix, "bin") if sys.prefix != sys.base_prefix else None
    return os.pathsep.join(folder for folder in os.get_exec_path() if folder != own)


def checked(loader, prefix, log, seconds, env, writable):
    """What draw_checks.py finds in ``prefix``, under the command ``loader``, which loads it."""
    script = Path(__file__).with_name("draw_checks.py")
    status = isolated([*loader, sys.executable, "-I", script, prefix], log, seconds, env, writable)
    last = (log.read_text(errors="replace").splitlines() or [""])[-1]
    if status == 0:
        return json.loads(last)
    return {"ran": {}, "faults": [last if status else "out of time"], "has_machine_code": False}


def main():
    writable, command = json.loads(sys.argv[1]), sys.argv[2:]
    fcntl.ioctl(socket.socket(), SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", 1))
    if writable is not None:
        from hpcpkg.build.confinement import _restrict_thread

        _restrict_thread(map(Path, writable), [Path("/dev"), Path("/proc")])
    child = subprocess.Popen([*WITHOUT_CAPABILITIES, *command])
    while (ended := os.wait())[0] != child.pid:  # orphans end here
        pass
    return abs(os.waitstatus_to_exitcode(ended[1]))


if __name__ == "__main__":
    sys.exit(main())
