"""Runs scripts in real shells, and reads back the environments that they had."""

import subprocess

from support.requirements import require

SHELLS = {"dash": "sh", "bash": "bash", "zsh": "zsh", "tcsh": "csh", "fish": "fish"}
SNAPSHOT = "/usr/bin/env -0; echo --snapshot--"
AWKWARD = 'it\'s "a"  $HOME `id` $(id) \\ \\\\n * ? ~ # ; & | < > é'
BRACKETS = "[a] {b,c} { !x !! ]"

_NO_START_UP = {"zsh": ["-f"], "tcsh": ["-f"], "fish": ["--no-config"]}
_SHELLS_OWN = ("_", "SHLVL")


def run_script(site, shell, lines, env=None):
    """Run ``lines`` as a batch script, in an environment with little else."""
    script = site.folder / "script"
    script.write_text("\n".join(lines) + "\n", encoding="utf-8")
    environ = {"HOME": str(site.folder), "PATH": "/usr/bin:/bin", "LC_ALL": "C.UTF-8"}
    return subprocess.run(
        [require(shell), *_NO_START_UP.get(shell, []), script],
        env={**environ, "HPCPKG_ROOT": str(site.root), **(env or {})},
        cwd=site.folder,
        capture_output=True,
        encoding="utf-8",
        errors="surrogateescape",
        stdin=subprocess.DEVNULL,
    )


def snapshots(result):
    """The environment at each ``SNAPSHOT`` of a script that printed nothing else."""
    assert (result.returncode, result.stderr) == (0, ""), result.stderr
    dumps = (dump.split("\0")[:-1] for dump in result.stdout.split("--snapshot--\n")[:-1])
    pairs = ((entry.split("=", 1) for entry in dump) for dump in dumps)
    return [{name: value for name, value in each if name not in _SHELLS_OWN} for each in pairs]


def evaluate(shell, command):
    """The line that makes ``shell`` evaluate what ``command`` prints."""
    forms = {"tcsh": 'eval "`{}`"', "fish": "{} | source"}
    return forms.get(shell, 'eval "$({})"').format(command)
