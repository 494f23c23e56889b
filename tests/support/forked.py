"""Runs the command line in a forked child, which saves its start-up and can be killed on cue."""

import itertools
import os
import re
import signal
import subprocess
import sys
import traceback
import warnings
from importlib import import_module
from tempfile import TemporaryFile

from hpcpkg.cli.main import main

# Imported once here, and not in each child.
for _name in ("upgrade", "rollback", "outdated", "install", "concretize", "replace"):
    import_module(f"hpcpkg.cli.commands.{_name}")

_CHANGES = (
    r"/env/(hpcpkg\.\w+|\.hpcpkg-env/(view|history/\w.*|\._view/[^/]*\.json))"
    r"|/root/store/\.hpcpkg/environments/\w+\.json"
)


def run_forked(site, *args, status=0, kill_at=None):
    """As ``Site.run``. SIGKILL ends it before its change number ``kill_at`` to an environment.

    A change replaces or removes a file of the environment `env`, or the store's record of it.
    ``kill_at`` may also be the name of that file.
    """
    with TemporaryFile("w+") as out, TemporaryFile("w+") as err:
        with warnings.catch_warnings():  # the child uses nothing of the servers' threads
            warnings.simplefilter("ignore", DeprecationWarning)
            child = os.fork()
        if not child:
            _be_the_command(site, list(map(str, args)), out, err, kill_at)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        out.seek(0), err.seek(0)
        result = subprocess.CompletedProcess(args, code, out.read(), err.read())
    assert status in (None, code), result.stdout + result.stderr
    return result


def _be_the_command(site, words, out, err, kill_at):
    status = 70
    try:
        os.environ.clear()
        os.environ.update(site.environ)
        os.dup2(out.fileno(), 1), os.dup2(err.fileno(), 2)
        sys.stdin, sys.stdout, sys.stderr = open(os.devnull), out, err  # noqa: SIM115
        if kill_at is not None:
            sys.addaudithook(_killer(site, kill_at))
        status = main(words)
    except BaseException:
        traceback.print_exc()
    finally:
        out.flush(), err.flush()
        os._exit(status)


def _killer(site, moment):
    own, changes = os.getpid(), itertools.count()

    def hook(event, args):
        if event in ("os.rename", "os.remove") and os.getpid() == own:
            path = os.fsdecode(args[event == "os.rename"]).removeprefix(str(site.folder))
            if re.fullmatch(_CHANGES, path) and moment in (next(changes), os.path.basename(path)):
                os.kill(own, signal.SIGKILL)

    return hook
