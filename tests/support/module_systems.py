"""The real Lmod and Environment Modules, with module files that a test writes."""

import os

import pytest

from hpcpkg.host.site_modules import _evaluate
from support.requirements import require
from support.shells import SNAPSHOT, evaluate, run_script

SYSTEMS = [("lmod", "lmod"), ("lmod", "tcl"), ("modulecmd", "tcl")]
every_system = pytest.mark.parametrize(("system", "kind"), SYSTEMS)


def module_program(system):
    """The program behind ``module``: that of ``lmod``, or else of Environment Modules."""
    if system == "lmod":
        return require(os.environ.get("LMOD_CMD") or "/usr/share/lmod/lmod/libexec/lmod")
    return require(os.environ.get("HPCPKG_TEST_MODULECMD") or "modulecmd")


def module_session(site, system, folder, *commands, env=None):
    """The variables after each module command, starting from ``folder``, and all that they said."""
    module = f"{module_program(system)} bash"
    lines = [f"{evaluate('bash', f'{module} {command}')}\n{SNAPSHOT}" for command in commands]
    environ = {"MODULEPATH": str(site.root / "modules" / folder), "LMOD_TERM_WIDTH": "400"}
    result = run_script(site, "bash", lines, {**environ, **(env or {})})
    dumps = (dump.split("\0")[:-1] for dump in result.stdout.split("--snapshot--\n")[:-1])
    return [dict(entry.split("=", 1) for entry in dump) for dump in dumps], result.stderr


def loaded_names(environ):
    """The names of the loaded modules, without their versions."""
    return [each.split("/")[0] for each in environ.get("LOADEDMODULES", "").split(":") if each]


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
