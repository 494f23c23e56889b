"""Runs hpcpkg for bin/hpcpkg, after renewing the virtual environment if that is out of date.

Python compiles this file on every run, so the work of renewing is elsewhere.
"""

import os
import sys


def start() -> int:
    """Run the command line that follows the launcher's path, and return its exit status."""
    lib = os.path.dirname(os.path.realpath(sys.argv[1])) + "/lib"
    clone = os.path.dirname(os.path.dirname(lib))
    slot = os.path.dirname(sys.prefix)
    if not os.access(f"{clone}/hpcpkg", os.W_OK) and os.access(f"{slot}/bytecode", os.W_OK):
        sys.pycache_prefix = f"{slot}/bytecode"

    sys.path.insert(0, lib)
    from venv_record import is_current

    del sys.path[0]
    platform = os.path.dirname(slot)
    # If the base Python was upgraded to another release, it finds no site-packages here.
    has_packages = any(folder.startswith(sys.prefix) for folder in sys.path)
    if not (has_packages and is_current(sys.prefix, clone, platform)):
        import subprocess

        made = subprocess.run(["/bin/sh", f"{lib}/make-venv.sh", platform], stdout=subprocess.PIPE)
        if not made.returncode:
            python = os.fsdecode(made.stdout[:-1]) + "/bin/python"
            name = sys._xoptions["hpcpkg_launcher"]
            os.execv(python, [python, "-I", "-X", f"hpcpkg_launcher={name}", *sys.argv])
        if made.returncode == 130 or not has_packages:
            return 130 if made.returncode == 130 else 1
        # A job that was queued before a `git pull` may start on a node that reaches no index.
        print("warning: going on with the dependencies that were installed before", file=sys.stderr)

    # A renewal repoints the link `current`, and a long install keeps importing after that.
    venv = f"{slot}/{os.readlink(f'{slot}/current')}"
    sys.path[:] = [folder.replace(sys.prefix, venv, 1) for folder in sys.path]
    del sys.argv[0]
    if encoded := os.environb.pop(b"_HPCPKG_ODD_VARIABLES", b""):
        from binascii import a2b_base64

        entries = (entry.partition(b"=") for entry in a2b_base64(encoded).split(b"\0"))
        os.environb.update({name: value for name, _, value in entries if name})

    from hpcpkg.cli.main import main_and_exit

    return main_and_exit()


try:
    sys.exit(start())
except KeyboardInterrupt:
    if "--debug" in sys.argv or "-d" in sys.argv[1:2]:
        raise
    sys.exit(130)
