"""An environment's folder, and the commands that run in it."""

import json
import textwrap


class Folder:
    def __init__(self, site, keys="specs: []", name="env"):
        self.site, self.path = site, site.folder / name
        self.manifest, self.lockfile = self.path / "hpcpkg.yaml", self.path / "hpcpkg.lock"
        self.view = self.path / ".hpcpkg-env/view"
        self.path.mkdir(exist_ok=True)
        self.write(keys)

    def write(self, keys):
        self.manifest.write_text("hpcpkg:\n" + textwrap.indent(textwrap.dedent(keys), "  ") + "\n")

    def run(self, *args, **options):
        return self.site.run("-e", self.path, *args, **options)

    def workspace(self, **options):
        return self.site.workspace(**options).in_environment(self.path)

    def roots(self, **options):
        """What the manifest asks for."""
        groups = self.workspace(**options).environment.groups
        return [str(spec) for group in groups for spec in group.specs]

    def locked(self):
        """The hash of each locked node, by NAME@VERSION."""
        nodes = json.loads(self.lockfile.read_text())["graph"]["nodes"]
        return {f"{node['name']}@{node['version']}": node["hash"] for node in nodes}
