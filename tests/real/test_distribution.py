"""hpcpkg works when it is installed away from its checkout."""

import subprocess
import sys

import pytest

from support import CHECKOUT

pytestmark = pytest.mark.real


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def wheel(folder):
    run(sys.executable, "-m", "build", "--outdir", folder / "dist", CHECKOUT)
    (built,) = (folder / "dist").glob("*.whl")
    return built


def git_url(folder):
    return f"git+{CHECKOUT.as_uri()}"


@pytest.mark.parametrize("origin", [wheel, git_url])
def test_install_zlib(origin, stack, tmp_path):
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    run(tmp_path / "venv/bin/pip", "install", origin(tmp_path))

    def hpcpkg(*words):
        environ = {**stack.environ, "HPCPKG_ROOT": str(tmp_path / "root")}
        return run(tmp_path / "venv/bin/hpcpkg", *words, cwd=tmp_path, env=environ)

    assert str(tmp_path / "venv") in hpcpkg("info", "--all", "zlib")
    hpcpkg("install", "zlib")
    assert hpcpkg("test", "zlib").endswith(" passed\n")
    assert "hpcpkg" in hpcpkg("shell-init", "bash")
