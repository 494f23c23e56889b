"""`run` with no spec, and the expansion of `env_vars`."""

import json
import sys

import pytest

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.environments.activation import activate
from hpcpkg.environments.locking import lock
from hpcpkg.environments.running import run_environ
from support.environments import Folder
from support.recipes import toy

PRINT_ENVIRON = (sys.executable, "-c", "import json, os; print(json.dumps(dict(os.environ)))")


@pytest.mark.slow
def test_run_needs_no_spec(site):
    toy(site, "app")
    folder = Folder(site, "specs: [app]\nenv_vars: {set: {MODE: fast}}")
    assert "a spec or an environment" in site.run("run", "--", "app", status=2).stderr
    refusal = folder.run("run", "--", "app", status=1).stderr
    assert "is not installed" in refusal and f"-e {folder.path} install" in refusal
    lock(folder.workspace())
    with pytest.raises(HpcpkgError, match="is locked, but not installed") as caught:
        run_environ(folder.workspace(), {})
    assert caught.value.details[0].startswith("missing: app@1.0")

    folder.run("install")
    assert folder.run("run", "--", "sh", "-c", "app; exit 7", status=7).stdout == "app@1.0\n"
    active = activate(folder.workspace(), site.environ)
    seen = json.loads(folder.run("run", "--", *PRINT_ENVIRON).stdout)
    assert (seen["PATH"], seen["MODE"]) == (active["PATH"], "fast")
    edited = {**active, "MODE": "mine"}
    assert site.run("run", "--", "printenv", "MODE", env=edited).stdout == "mine\n"

    folder.write("specs: [app]\nview: {other: elsewhere}")
    with pytest.raises(HpcpkgError, match="has not been made"):
        run_environ(folder.workspace(), {}, "other")
    assert folder.run("run", "--", "app").stdout == "app@1.0\n"  # from the store
