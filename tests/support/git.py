"""Local git repositories."""

import os
import subprocess

from support.files import write


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    environ = {"PATH": os.environ["PATH"], "HOME": str(folder)}
    command = ["git", *identity, *arguments]
    return subprocess.check_output(command, cwd=folder, env=environ, text=True).strip()


def commit(folder, files, submodules=None):
    """Commit ``files`` (name: text) and ``submodules`` (path: (url, commit)). Return the id."""
    folder.mkdir(exist_ok=True)
    git(folder, "init", "-q", "--initial-branch=main")
    for name, text in files.items():
        write(folder / name, text).chmod(0o755 if text.startswith("#!") else 0o644)
    for path, (url, _) in (submodules or {}).items():
        git(folder, "config", "-f", ".gitmodules", f"submodule.{path}.path", path)
        git(folder, "config", "-f", ".gitmodules", f"submodule.{path}.url", url)
    git(folder, "add", ".")
    for path, (_, id) in (submodules or {}).items():
        git(folder, "update-index", "--add", "--cacheinfo", f"160000,{id},{path}")
    git(folder, "commit", "-q", "-m", "Change")
    return git(folder, "rev-parse", "HEAD")
