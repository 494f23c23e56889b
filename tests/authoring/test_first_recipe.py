"""Runs the commands of docs/tutorial/first-recipe.md, as a newcomer would paste them."""

import re
import shlex
import subprocess

import pytest

from support import CHECKOUT, HPCPKG, require

pytestmark = pytest.mark.slow


def test_the_page(site, tmp_path):
    (site.root / "config/repos.yaml").unlink()
    launcher = tmp_path / "bin/hpcpkg"
    launcher.parent.mkdir()
    launcher.write_text(f'#!/bin/sh\nexec {shlex.join(HPCPKG)} "$@"\n')
    launcher.chmod(0o755)
    page = (CHECKOUT / "docs/tutorial/first-recipe.md").read_text()
    blocks = re.findall(r"(?ms)^```(sh|text)\n(.*?)^```$", page)
    script = "".join(text if kind == "sh" else "echo --\n" for kind, text in blocks)
    environ = {**site.environ, "PATH": f"{launcher.parent}:{site.environ['PATH']}"}
    done = subprocess.run(
        [require("bash"), "-euc", script], cwd=tmp_path, env=environ, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    shown = [text.strip() for kind, text in blocks if kind == "text"]
    assert len(shown) == 3
    assert [part.splitlines()[-1] for part in done.stdout.split("--\n")[:-1]] == shown
    assert (site.root / "repo/packages/greet/package.py").is_file()
