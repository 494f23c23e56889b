"""Module files that hpcpkg did not write are kept."""

from pathlib import Path

import pytest

from support.environments import Folder
from support.files import write
from support.recipes import toy

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("names_its_store", [True, False], ids=["current", "first release"])
def test_a_store_touches_only_its_own_modules(site, names_its_store):
    toy(site, "app")
    toy(site, "other")
    site.run("install", "app", "other")
    files = [path for path in (site.root / "modules").rglob("*") if path.is_file()]
    for path in () if names_its_store else files:
        lines = path.read_text().splitlines(keepends=True)
        path.write_text("".join(line for line in lines if " Store: " not in line))
    before = {path: path.read_text() for path in files}
    folder = Folder(site, "{specs: [app], config: {install_tree: $env/store}}")
    assert "which this store did not write" in folder.run("install").stderr
    folder.run("module", "lmod", "refresh", status=None)
    folder.run("uninstall", "-y", "--force", "app")
    assert {path: path.read_text() for path in files} == before
    site.run("uninstall", "-y", "--all")
    assert not any(path.exists() for path in files)


@pytest.mark.parametrize("kind", ["tcl", "lmod"])
def test_a_module_that_was_copied_or_edited_is_kept(site, kind):
    toy(site, "app")
    site.run("install", "app")
    module = Path(site.run("module", kind, "find", "--full-path", "app").stdout.strip())
    original = module.read_text()
    copy = write(module.with_stem("mine"), original)
    for command in (f"module {kind} refresh", "uninstall -y app"):
        write(module, original + command)
        assert "is kept as" in site.run(*command.split()).stderr
    endings = [path.read_text()[len(original) :] for path in sorted(module.parent.glob(".*"))]
    assert endings == [f"module {kind} refresh", "uninstall -y app"]
    assert copy.exists() and not module.exists()
