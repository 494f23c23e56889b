"""Small C libraries and programs for `replace`, whose builds are shell scripts."""

import json
import os
import subprocess
import textwrap
from functools import partial

from support.forked import run_forked

_INSTALL = """
def install(self, ctx):
    for folder in ("bin", "include", "lib", "share"):
        (ctx.prefix / folder).mkdir()
    names = {edge.name for edge in ctx.spec.node.dependencies if "c" not in edge.virtuals}
    places = [f"{name.upper()}={ctx.dependency(name).prefix}" for name in names]
    ctx.run("env", f"P={ctx.prefix}", f"V={ctx.spec.version}", *places, "sh", "-e", "build.sh")
    for folder in ("bin", "include", "lib", "share"):
        if not any((ctx.prefix / folder).iterdir()):
            (ctx.prefix / folder).rmdir()
"""
SHARED = "$CC -shared -fPIC"


def with_forked_commands(site):
    """``site``, whose commands save their start-up."""
    site.run = partial(run_forked, site)
    return site


def c_package(site, name, script, files=None, *, needs=(), more="", versions=("1.0",)):
    """A recipe that runs ``script`` with P, V and each dependency's prefix under its name."""
    lines = ['depends_on("c", type="build")', *(f"depends_on({each!r})" for each in needs)]
    body = "\n".join([*lines, textwrap.dedent(more), _INSTALL])
    log = f"echo {name} >> {site.folder}/compiled\n"
    files = {**(files or {}), "build.sh": log + textwrap.dedent(script)}
    site.recipe(name, body, files=files, versions=versions)


def write_stack(site):
    """app needs mid, which needs low. Each release of low says which it is, and 1.10 is longer."""
    low = f"""
        {SHARED} -DV='"'$V'"' low.c -Wl,-soname,liblow.so.1 -o $P/lib/liblow.so.$V
        ln -s liblow.so.$V $P/lib/liblow.so.1; ln -s liblow.so.1 $P/lib/liblow.so
        echo 'const char *low(void);' > $P/include/low.h; echo "data of $V" > $P/share/data
    """
    source = {"low.c": "const char *low(void) { return V; }"}
    c_package(site, "low", low, source, versions=("1.1", "1.2", "1.10"))
    mid = f"""
        {SHARED} -g -DDATA='"'$LOW/share/data'"' mid.c -llow -o $P/lib/libmid.so
        echo "prefix=$P Libs: -L$LOW/lib" > $P/lib/mid.pc; ln $P/lib/mid.pc $P/share/twin.pc
        echo "dependency_libs='$(realpath $LOW/lib/liblow.so)'" > $P/lib/libmid.la
        ln -s $LOW/include/low.h $P/include/low.h
        printf '#!/bin/sh\\necho %s\\n' $LOW > $P/bin/mid-config; chmod 555 $P/bin/mid-config $P/bin
    """
    code = """
        #include <stdio.h>
        #include <low.h>
        void mid(void) { char s[99]; printf("%s, %s", low(), fgets(s, 99, fopen(DATA, "r"))); }
    """
    variable = 'def run_environment(self, ctx, env): env.set("MID_HOME", ctx.prefix)'
    c_package(site, "mid", mid, {"mid.c": code}, needs=["low"], more=variable)
    main = {"app.c": "void mid(void); int main(void) { mid(); }"}
    c_package(site, "app", "$CC app.c -lmid -o $P/bin/app", main, needs=["mid"])


def compiled(site):
    """The packages that were built since the last call."""
    log = site.folder / "compiled"
    names = log.read_text().split() if log.exists() else []
    log.unlink(missing_ok=True)
    return names


def output_of(program, *args):
    return subprocess.run([program, *args], env={}, capture_output=True, text=True).stdout.strip()


def nodes(site, *args):
    return json.loads(site.run("find", "--json", *args).stdout)


def files_naming(folder, text):
    """The files and links below ``folder`` that have ``text``, apart from hpcpkg's records."""
    paths = (path for path in folder.rglob("*") if ".hpcpkg" not in path.relative_to(folder).parts)
    return [
        path
        for path in paths
        if (path.is_symlink() and text in os.readlink(path))
        or (not path.is_symlink() and path.is_file() and text.encode() in path.read_bytes())
    ]
