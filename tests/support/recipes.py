"""Recipes of small toy packages, some of which are really compiled."""

import textwrap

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


def toy(site, name, body="", *, files=None, versions=("1.0",)):
    """A package that installs a command of its name, which prints its version, and ``files``."""
    install = f"""
def install(self, ctx):
    script = "#!/bin/sh\\necho " + str(ctx.spec)
    ctx.write(ctx.prefix / "bin/{name}", script).chmod(0o755)
    for path, text in {files or {}!r}.items():
        ctx.write(ctx.prefix / path, text)
"""
    return site.recipe(name, textwrap.dedent(body) + install, versions=versions)


def write_clashing_toys(site):
    """`old` runs lib@1.0, and `new` runs lib@2.0."""
    toy(site, "lib", versions=("1.0", "2.0"))
    for name, version in (("old", "1.0"), ("new", "2.0")):
        toy(site, name, f'depends_on("lib@{version}", type="run")')


def write_pigeons(site, count=14):
    """More pigeons than holes: small to state, and out of reach for any search."""
    holes = tuple(str(hole) for hole in range(count - 1))
    lines = [f'variant("p{pigeon}", default="0", values={holes})' for pigeon in range(count)]
    lines += [
        f'conflicts("p{one}={hole} p{other}={hole}")'
        for hole in holes
        for one in range(count)
        for other in range(one)
    ]
    site.recipe("pigeons", "\n".join(lines))
