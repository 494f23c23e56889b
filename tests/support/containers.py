"""A toy environment whose last package fails on its first attempt."""

import json

from support.shells import AWKWARD, BRACKETS

TEXT = f"{AWKWARD} {BRACKETS}"
# A stand-in for the CUDA toolkit: only the places of its files are like the real one's.
TOOLKIT = """
variant("fast", default=False)
def install(self, ctx):
    for name in ("lib/libcudart.so", "lib/stubs/libcuda.so", "share/stubs/types.pyi"):
        ctx.write(ctx.prefix / name, str(ctx.spec))
    (ctx.prefix / "lib/libcuda.so.1").symlink_to("stubs/libcuda.so")
"""
TOOL = "def install(self, ctx):\n    ctx.write(ctx.prefix / 'bin/tool', 'only for builds')"
APP = """
depends_on("toolkit")
depends_on("tool", type="build")
def install(self, ctx):
    if not (ctx.prefix / ".hpcpkg/tried").exists():
        ctx.write(ctx.prefix / ".hpcpkg/tried", "")
        raise RecipeError("the first attempt fails")
    ctx.copy("app", "bin/app")
"""
SCRIPT = '#!/bin/sh\nprintf "%s\\n" "$GREETING" "$@"\n'


def write_environment(site, container=None, **keys):
    """The folder of an environment that is locked to what a new solve would not choose."""
    site.recipe("toolkit", TOOLKIT, versions=("1.0", "2.0"))
    site.recipe("tool", TOOL)
    site.recipe("app", APP, files={"app": SCRIPT})
    folder = site.folder / "stack"
    folder.mkdir(exist_ok=True)
    variables = {"set": {"GREETING": TEXT.replace("$", "$$")}}
    manifest = {"specs": ["app"], "env_vars": variables, "container": container or {}, **keys}
    (folder / "hpcpkg.yaml").write_text(json.dumps({"hpcpkg": manifest}, indent=1))
    overrides = ("-c", "packages:toolkit:require:@1.0+fast")
    site.run(*overrides, "-e", folder, "concretize")
    return folder
