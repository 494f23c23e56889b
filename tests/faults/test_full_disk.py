"""A full disk gives a clear error, spares what was installed, and is survived."""

import shlex
import subprocess

import pytest

from support import HPCPKG, require_user_namespaces
from support.recipes import library, script

pytestmark = pytest.mark.slow

BALLAST = "head -c 3000000 /dev/zero"


def test_a_full_store(site, tmp_path):
    library(site, "answer")
    script(site, "big", f"{BALLAST} > $PREFIX/ballast", 'depends_on("answer")')
    store = tmp_path / "small"
    store.mkdir()
    site.configure("config", f"config: {{install_tree: {store}}}")
    steps = f"""
        hpcpkg() {{ {shlex.join(HPCPKG)} "$@"; }}
        mount -t tmpfs -o size=4m none {store}
        {BALLAST} > {store}/.other-files
        hpcpkg install big && exit 9
        hpcpkg verify; hpcpkg location -i answer
        rm {store}/.other-files
        hpcpkg install big; hpcpkg verify
        wc -c < "$(hpcpkg location -i big)/ballast"
    """
    command = [require_user_namespaces(), "-rm", "sh", "-ec", steps]
    result = subprocess.run(command, env=site.environ, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "No space left on device" in result.stderr
    assert "what was installed is intact" in result.stderr
    assert "Traceback" not in result.stderr
    assert result.stdout.split()[-1] == "3000000"


@pytest.mark.parametrize("blocks", [0, 1, 1000])
def test_a_limit_on_file_size(site, blocks):
    site.recipe("earlier")
    site.run("install", "earlier")
    makefile = f"big.o:\n\t{BALLAST} > big.o\n"
    script(site, "big", "make; cp big.o $PREFIX", files={"Makefile": makefile})
    command = ["sh", "-c", f'ulimit -f {blocks}; exec "$@"', "sh", *HPCPKG, "install", "big"]
    result = subprocess.run(command, env=site.environ, capture_output=True, text=True)
    assert result.returncode == 1
    assert "File too large" in result.stderr or "File size limit exceeded" in result.stderr
    assert "Traceback" not in result.stderr
    site.run("verify")
    assert site.installed() == ["earlier"]
    site.run("install", "big")
    assert (site.prefix("big") / "big.o").stat().st_size == 3_000_000
