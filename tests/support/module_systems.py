"""The real Lmod and Environment Modules, with module files that a test writes."""

import os

from hpcpkg.host.site_modules import _evaluate
from support.requirements import require


def module_program(system):
    """The program behind ``module``: that of ``lmod``, or else of Environment Modules."""
    if system == "lmod":
        return require(os.environ.get("LMOD_CMD") or "/usr/share/lmod/lmod/libexec/lmod")
    return require(os.environ.get("HPCPKG_TEST_MODULECMD") or "modulecmd")


class Modules:
    """Module files of the test's own, under a real module system."""

    def __init__(self, folder, variable):
        self.folder = folder
        self.command = module_program("lmod" if variable == "LMOD_CMD" else "modulecmd")
        self.environ = {
            variable: self.command,
            "HOME": str(folder),
            "PATH": "/usr/bin:/bin",
            "MODULEPATH": str(folder / "modules"),
        }

    def write(self, name, *lines):
        path = self.folder / "modules" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("\n".join(["#%Module", *lines, ""]))

    def after_loading(self, *names):
        return _evaluate(self.command, ["load", *names], self.environ)[0]
