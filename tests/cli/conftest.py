import shlex

import pytest

from hpcpkg.cli.main import main


@pytest.fixture
def hpcpkg(site, monkeypatch, capfd):
    """Runs a command line in this process, and returns its stdout and stderr."""
    for name in ("HPCPKG_ROOT", "HPCPKG_SOURCES"):
        monkeypatch.setenv(name, site.environ[name])
    monkeypatch.chdir(site.folder)

    def run(line, status=0):
        try:
            found = main(shlex.split(line))
        except SystemExit as exit:
            found = exit.code or 0
        printed = capfd.readouterr()
        assert found == status, printed.err
        return printed

    return run
