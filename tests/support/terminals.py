"""Runs hpcpkg on a pseudo-terminal."""

import fcntl
import os
import pty
import re
import struct
import subprocess
import termios

from support.site import HPCPKG


def without_escapes(screen):
    return re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", screen)


def on_terminal(site, *args, columns=80, env=None, watch=lambda text: None):
    """All that a command writes. ``watch`` is called with the text so far, whenever it grows."""
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    environ = {k: v for k, v in site.environ.items() if k not in ("COLUMNS", "NO_COLOR")}
    environ.update({"TERM": "xterm", **(env or {})})
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    process = subprocess.Popen([*HPCPKG, *map(str, args)], env=environ, **streams)
    os.close(theirs)
    screen = b""
    with open(ours, "rb", buffering=0) as terminal:
        try:
            while chunk := terminal.read(4096):
                screen += chunk
                watch(without_escapes(screen.decode(errors="replace")))
        except OSError:
            pass  # Linux reports the other end's closing as an error
    assert process.wait() == 0, screen.decode()
    return screen.decode().replace("\r\n", "\n")
