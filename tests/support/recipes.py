"""Small C packages, really compiled, for the tests of building."""

import time
from pathlib import Path

MAKE = """
def install(self, ctx):
    ctx.run("make", "install", f"PREFIX={ctx.prefix}")
"""


def library(site, name, body="", value=42):
    """A shared library whose one function, ``NAME()``, returns ``value``."""
    files = {
        f"{name}.c": f"int {name}(void) {{ return {value}; }}\n",
        f"{name}.h": f"int {name}(void);\n",
        "Makefile": f"""
            install:
            \tmkdir -p $(PREFIX)/lib $(PREFIX)/include
            \t$(CC) -shared -fPIC {name}.c -Wl,-soname,lib{name}.so -o $(PREFIX)/lib/lib{name}.so
            \tcp {name}.h $(PREFIX)/include
            """,
    }
    return site.recipe(name, f'depends_on("c", type="build")\n{MAKE}\n{body}', files=files)


def program(site, name, uses, body="", flags=""):
    """A program that prints what the library ``uses`` returns."""
    files = {
        "main.c": f'#include <stdio.h>\nint {uses}(void);\nint main(){{printf("%d",{uses}());}}',
        "Makefile": f"""
            install:
            \tmkdir -p $(PREFIX)/bin
            \t$(CC) main.c {flags} -l{uses} -o $(PREFIX)/bin/{name}
            """,
    }
    return site.recipe(name, f'depends_on("c", type="build")\n{MAKE}\n{body}', files=files)


def script(site, name, code, body="", **options):
    """A package whose install phase is the shell code ``code``, with $PREFIX set."""
    run = f'def install(self, ctx): ctx.run("sh", "-ec", {code!r}, env={{"PREFIX": ctx.prefix}})'
    return site.recipe(name, f"{body}\n{run}", **options)


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
