"""Git repositories of recipes and settings, and a server for them on loopback."""

import hashlib
import json

from support.forked import run_forked
from support.git import commit, git

ONLINE = "cache,mirror,upstream"


def recipe(*versions, body=""):
    lines = ["has_code = False", *(f"version({each!r})" for each in versions), body]
    return (
        "from hpcpkg.package import *\nclass Recipe(Package):\n    " + "\n    ".join(lines) + "\n"
    )


class Recipes:
    """A git repository whose namespace is its folder's name, with app@1.0."""

    def __init__(self, folder, below=""):
        self.folder, self.url, self.below = folder, folder.as_uri(), below
        namespace = {f"{below}repo.yaml": f"repo: {{namespace: {folder.name}}}\n"}
        self.first = commit(folder, {**namespace, f"{below}packages/app/package.py": recipe("1.0")})

    def release(self, *versions, name="app", body=""):
        path = f"{self.below}packages/{name}/package.py"
        return commit(self.folder, {path: recipe(*versions, body=body)})


def serve_git(server, folder):
    """Serve a repository as it is now, by git's plain-file protocol. Returns its URL."""
    git(folder, "update-server-info")
    for file in filter(lambda path: path.is_file(), (folder / ".git").rglob("*")):
        server.files[f"/{folder.name}.git/{file.relative_to(folder / '.git')}"] = file.read_bytes()
    return f"{server.url}/{folder.name}.git"


def serve_file(server, name, text):
    """Serve a file, and return the item of ``include`` for it."""
    server.files[f"/{name}"] = text.encode()
    digest = hashlib.sha256(text.encode()).hexdigest()
    return json.dumps({"path": f"{server.url}/{name}", "sha256": digest})


def run_in(folder, *args, **options):
    """Run a command in an environment, in a forked child."""
    return run_forked(folder.site, "-e", folder.path, *args, **options)


def pins_of(folder):
    """The commits and checksums in an environment's lockfile."""
    return [pin["digest"] for pin in json.loads(folder.lockfile.read_text()).get("remotes", ())]
