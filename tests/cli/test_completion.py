"""Tab completion: its rules, and the keys pressed in real shells."""

import os
import pty
import select
import shlex
import subprocess
import sys

import pytest

from hpcpkg.cli.completion import completions
from support import HPCPKG, Site, require

BODY = """
variant("turbo", default=False)
variant("tiny", default=False)
variant("flavour", default="mint", values=("mint", "mocha", "lime"), multi=True)
def install(self, ctx):
    ctx.write(ctx.prefix / "file", "text")
"""


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("completion"))
    site.configure("repos", f"repos:: [{site.repo}]")
    site.recipe("widget", BODY, versions=("1.0", "2.5"))
    site.recipe("wombat-c", "variant('furry', default=True)\nprovides('c')\nprovides('animal')")
    site.run("install", "widget@1.0")
    return site


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("unins", "uninstall"),
        ("-d -c config:ccache:true help unins", "uninstall"),
        ("install --dry", "--dry-run"),
        ("install --only ", "dependencies"),
        ("sbom --format=c", "--format=cyclonedx"),
        ("--machine example-a", "example-a100"),
        ("repo ad", "add"),
        ("repo add --f", "--first"),
        ("module lmod re", "refresh"),
        ("install -j 4 w", "widget wombat-c"),
        ("checksum wi", "widget"),
        ("install widget+t", "widget+tiny widget+turbo"),
        ("install Widget@2.5+tiny ~tu", "~turbo"),
        ("install widget@1.0:2", "widget@1.0:2.5"),
        ("install widget fl", "flavour="),
        ("install widget flavour=lime,m", "flavour=lime,mint flavour=lime,mocha"),
        ("install widget flavour=lime +tu", "+turbo"),
        ("install widget ^an", "^animal"),
        ("install widget%", "widget%wombat-c"),
        ("install widget ^wombat-c +", "+furry"),
        ("install 'widget +tu", "widget +turbo"),
        ("load w", "widget"),
        ("load widget@", "widget@1.0"),
        ("run widget -- w", ""),
        ("nonsense w", ""),
        ("install nonsense@", ""),
    ],
)
def test_words(stack, line, expected):
    assert " ".join(completions(stack.workspace(), f"hpcpkg {line}")) == expected


def test_it_is_quick_by_what_it_leaves_out(stack):
    probe = "import sys; from hpcpkg.cli.main import main; main(sys.argv[1:]); print(*sys.modules)"
    command = [sys.executable, "-c", probe, "completion", "bash", "--", "hpcpkg spec widget+tu"]
    done = subprocess.run(command, env=stack.environ, capture_output=True, text=True, check=True)
    word, *modules = done.stdout.split()
    assert word == "widget+turbo"
    assert {"clingo", "requests", "rich", "hpcpkg.package"}.isdisjoint(modules)


TYPED = {
    "unins\t": "uninstall",
    "spec --dep\twid\t": "spec --deprecated widget",
    "spec widget+tu\t": "spec widget+turbo",
    "spec widget@2\tfl\tli\t^wo\t": "spec widget@2.5 flavour=lime ^wombat-c",
    "create a-fi\t": "create a-file.tar",
}
SHELLS = {
    "bash": (["--norc", "-i"], 'eval "$({} shell-init bash)"'),
    "zsh": (["-f", "-i"], 'autoload compinit; compinit -u -D; eval "$({} shell-init zsh)"'),
    "fish": (
        ["--no-config", "-i"],
        "set fish_autosuggestion_enabled 0; {} shell-init fish | source",
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("shell", SHELLS)
def test_pressing_tab(stack, tmp_path, shell):
    """Each line is completed, and then has `echo` put before it, to record what it became."""
    options, set_up = SHELLS[shell]
    (tmp_path / "a-file.tar").touch()
    lines = [set_up.format(shlex.join(HPCPKG))]
    lines += [f"hpcpkg {keys} >>typed\x01echo " for keys in TYPED]
    environ = {**stack.environ, "HOME": str(tmp_path), "TERM": "xterm", "EDITOR": "emacs"}
    ours, theirs = pty.openpty()
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    command = [require("setsid"), "--ctty", "--wait", require(shell), *options]
    with subprocess.Popen(command, env=environ, cwd=tmp_path, **streams) as process:
        try:
            for number, line in enumerate(lines):
                os.write(
                    ours,
                    f"{line}\x05; printf 'done%s' {number}\r".encode()
                    if number
                    else f"{line}; printf 'done%s' 0\r".encode(),
                )
                read_until(ours, f"done{number}".encode())
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)
    typed = (tmp_path / "typed").read_text().splitlines()
    assert typed == [f"hpcpkg {line}" for line in TYPED.values()]


def read_until(terminal, wanted):
    seen = b""
    while wanted not in seen:
        assert select.select([terminal], [], [], 120)[0], seen
        seen += os.read(terminal, 4096)
    while select.select([terminal], [], [], 0.2)[0]:
        os.read(terminal, 4096)
