"""A small compiled stack to push to a binary cache, and access to a cache's files."""

import json

from hpcpkg.buildcache.entry import Signed

GREET = {
    "greet.h": """
        #include <assert.h>
        const char *greeting(void);
        static inline void insist(int fact) { assert(fact); }
    """,
    "greet.c": 'const char *greeting(void) { return "hello"; }',
}
GREET_RECIPE = """
depends_on("c", type="build")

def install(self, ctx):
    prefix = ctx.prefix
    for folder in ("bin", "include", "lib/pkgconfig", "lib/cmake", "share"):
        (prefix / folder).mkdir(parents=True)
    ctx.run(ctx.env["CC"], "-g", "-shared", "-fPIC", "greet.c", "-o", prefix / "lib/libgreet.so")
    ctx.run("cp", "greet.h", prefix / "include")
    (prefix / "lib/pkgconfig/greet.pc").write_text(f"prefix={prefix}\\n")
    (prefix / "lib/cmake/greet.cmake").write_text(f'set(GREET_DIR "{prefix}/lib")\\n')
    (prefix / "share/absolute").symlink_to(prefix / "include/greet.h")
    (prefix / "share/relative").symlink_to("../include/greet.h")
    (prefix / "bin/shell").symlink_to("/bin/sh")
    (prefix / "bin/where").write_text(f"#!{prefix}/bin/shell\\necho {prefix}\\n")
    (prefix / "bin/where").chmod(0o555)
    ctx.run("ln", prefix / "lib/pkgconfig/greet.pc", prefix / "share/twin.pc")

def run_environment(self, ctx, env):
    env.set("GREET_HOME", ctx.prefix)
"""
APP = """
    #include <stdio.h>
    #include <greet.h>
    int main(int count, char **words) { insist(count); puts(greeting()); }
"""
APP_RECIPE = """
depends_on("c", type="build")
depends_on("tool", type="build")
depends_on("greet")

def install(self, ctx):
    for folder in ("bin", "lib"):
        (ctx.prefix / folder).mkdir()
    ctx.run(ctx.env["CC"], "-g", "-c", "app.c")
    ctx.run(ctx.env["CC"], "app.o", "-lgreet", "-o", ctx.prefix / "bin/app")
    ctx.run("ar", "rc", ctx.prefix / "lib/libapp.a", "app.o")
"""
# The length of the path is built into the code, as C++ and Fortran compilers do it.
FIXED = r"""
    #include <stdio.h>
    #include <stdlib.h>
    #include <string.h>
    static const char home[] = HOME;
    int main(void) {
        char path[4096], line[99];
        memcpy(path, home, sizeof home - 1);
        strcpy(path + sizeof home - 1, "/data");
        if (getenv("FIXED_DATA")) strcpy(path, getenv("FIXED_DATA"));
        puts(fgets(line, sizeof line, fopen(path, "r")));
    }
"""
FIXED_RECIPE = """
depends_on("c", type="build")
depends_on("tool", type="build")

def install(self, ctx):
    (ctx.prefix / "bin").mkdir()
    (ctx.prefix / "data").write_text("found")
    ctx.run(ctx.env["CC"], f'-DHOME="{ctx.prefix}"', "fixed.c", "-o", ctx.prefix / "bin/fixed")
"""
HANDLED_RECIPE = f"""{FIXED_RECIPE}
relocatable = ("bin/*",)

def relocated_environment(self, ctx, env):
    env.set("FIXED_DATA", ctx.prefix / "data")
"""


def write_recipes(site):
    site.recipe("tool")
    site.recipe("greet", GREET_RECIPE, files=GREET)
    site.recipe("app", APP_RECIPE, files={"app.c": APP})
    site.recipe("fixed", FIXED_RECIPE, files={"fixed.c": FIXED})
    site.recipe("handled", HANDLED_RECIPE, files={"fixed.c": FIXED})
    site.recipe("secret", "redistribute(binary=False)")
    site.recipe("client", "depends_on('secret')")


def entry_file(cache, package):
    (path,) = (cache / "binaries-v1/entries").glob(f"{package}-*.json")
    return path


def signed_entry(cache, package):
    return Signed.decode(entry_file(cache, package).read_bytes(), verified=True)


def archive_file(cache, package):
    return cache / f"binaries-v1/archives/{signed_entry(cache, package).entry.archive}.tar.zst"


def indexed(cache):
    """The packages in a folder's index."""
    names = json.loads((cache / "binaries-v1/index.json").read_text())["entries"]
    return sorted(name.rsplit("-", 2)[0] for name in names)
