"""Runs hpcpkg, and kills it with SIGKILL at a chosen moment.

    killer.py COUNTER MOMENT DELAY VICTIMS WORDS...

A moment is the Nth step that changes a file or starts a command, over the installer and its
forked builds. The file COUNTER gets a letter for each, which tells what it works on. The kill comes
before the step, or DELAY seconds after it began. VICTIMS is "installer", or "all" for the build's
processes too, as at a wall-time limit.
"""

import os
import signal
import sys
import threading

from hpcpkg.cli.main import main

STEPS = {"os.mkdir", "os.remove", "os.rename", "os.rmdir", "os.symlink", "subprocess.Popen"}
LETTERS = {"/downloads/": b"d", "/modules/": b"m", "/stage/": b"b", "/store/": b"s"}
counter_path, moment, delay, victims, *words = sys.argv[1:]
counter = os.open(counter_path, os.O_WRONLY | os.O_CREAT | os.O_APPEND | os.O_TRUNC)
installer = os.getpid()


def kill():
    os.kill(installer, signal.SIGKILL)
    if victims == "all":
        os.killpg(0, signal.SIGKILL)


def count(event, arguments):
    is_step = event in STEPS or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR))
    if not is_step or "__pycache__" in str(arguments[0]):
        return
    os.write(counter, next((LETTERS[part] for part in LETTERS if part in str(arguments)), b"."))
    if os.fstat(counter).st_size >= int(moment):
        if float(delay):
            threading.Timer(float(delay), kill).start()
        else:
            kill()


sys.addaudithook(count)
status = main(words)
if os.fstat(counter).st_size >= int(moment):
    kill()
sys.exit(status)
