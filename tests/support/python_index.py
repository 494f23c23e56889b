"""A stand-in for a site's Python index, on loopback, with tiny made-up projects."""

import hashlib
import json
import os
import zipfile

from support.archives import make_tarball
from support.servers import reply

# A build backend with no requirements of its own. It reads `project.json`, runs its "command",
# and makes a wheel of the *.py and *.so files or, for an editable one, of a .pth file.
BACKEND = """
import glob, json, os, subprocess, zipfile
project = json.load(open("project.json"))
info = "{name}-{version}.dist-info".format(**project)
metadata = "Metadata-Version: 2.1\\nName: {name}\\nVersion: {version}\\n".format(**project)
metadata += "".join(f"Requires-Dist: {each}\\n" for each in project.get("requires", ()))
for module in project.get("imports", ()):
    __import__(module)

def get_requires_for_build_wheel(config_settings=None):
    return project.get("tools", [])

def prepare_metadata_for_build_wheel(folder, config_settings=None):
    os.mkdir(f"{folder}/{info}")
    open(f"{folder}/{info}/METADATA", "w").write(metadata)
    return info

def build_wheel(folder, config_settings=None, metadata_directory=None, files=None):
    subprocess.run(project.get("command", "true"), shell=True, check=True)
    found = [name for name in glob.glob("*.py") + glob.glob("*.so") if name != "backend.py"]
    files = files or {name: open(name, "rb").read() for name in found}
    files[f"{info}/METADATA"] = metadata
    files[f"{info}/WHEEL"] = "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n"
    files[f"{info}/RECORD"] = "".join(f"{name},,\\n" for name in files)
    name = "{name}-{version}-py3-none-any.whl".format(**project)
    with zipfile.ZipFile(f"{folder}/{name}", "w") as wheel:
        for path, content in files.items():
            wheel.writestr(path, content)
    return name

def build_editable(folder, config_settings=None, metadata_directory=None):
    return build_wheel(folder, files={project["name"] + ".pth": os.getcwd()})

get_requires_for_build_editable = get_requires_for_build_wheel
prepare_metadata_for_build_editable = prepare_metadata_for_build_wheel
"""
PYPROJECT = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'


def project_files(name, version="1.0", files=(), **project):
    """The files of a source tree. ``project`` has "requires", "tools", "imports" and "command"."""
    return {
        "pyproject.toml": PYPROJECT,
        "backend.py": BACKEND,
        "project.json": json.dumps({"name": name, "version": version, **project}),
        f"{name}.py": f"VERSION = {version!r}\n",
        **dict(files),
    }


def write_project(folder, name, **options):
    folder.mkdir(parents=True, exist_ok=True)
    for path, text in project_files(name, **options).items():
        (folder / path).write_text(text)
    return folder


def write_wheel(folder, name, version, requires=(), extras=(), tag="py3-none-any", python=""):
    """Write a wheel whose module has a VERSION, and whose command prints it."""
    module = name.replace("-", "_")
    info, path = f"{module}-{version}.dist-info", folder / f"{module}-{version}-{tag}.whl"
    fields = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}", "License: MIT"]
    fields += [f"Requires-Dist: {each}" for each in requires]
    fields += [f"Provides-Extra: {each}" for each in extras]
    fields += [f"Requires-Python: {python}"] if python else []
    files = {
        f"{module}.py": f"VERSION = {version!r}\ndef main(): print(VERSION, {tag!r})\n",
        f"{info}/METADATA": "\n".join([*fields, ""]),
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
        f"{info}/entry_points.txt": f"[console_scripts]\n{name} = {module}:main\n",
    }
    files[f"{info}/RECORD"] = "".join(f"{each},,\n" for each in files)
    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w") as wheel:
        for each, text in files.items():
            wheel.writestr(zipfile.ZipInfo(each), text)
    return path


class PythonIndex:
    """Serves projects at ``server``, and makes that the only index of ``site``."""

    def __init__(self, site, server, has_hashes=True):
        self.server, self.folder, self.has_hashes = server, site.folder / "index", has_hashes
        self.url, self.links = f"{server.url}/simple", {}
        for name in [name for name in site.environ if name.startswith("PIP_")]:
            del site.environ[name]
        site.environ |= {"PIP_CONFIG_FILE": os.devnull, "PIP_INDEX_URL": self.url}
        site.environ["UV_HTTP_RETRIES"] = "0"

    def wheel(self, name, version="1.0", **options):
        return self._publish(name, write_wheel(self.folder, name, version, **options))

    def sdist(self, name, version="1.0", **options):
        path = self.folder / f"{name}-{version}.tar.gz"
        make_tarball(path, project_files(name, version, **options))
        return self._publish(name, path)

    def downloads(self):
        """The names of the files that were asked for."""
        return {path[7:] for path, _ in self.server.requests if path.startswith("/files/")}

    def _publish(self, name, path):
        """Serve the file, and return its sha256."""
        digest = hashlib.sha256(path.read_bytes()).hexdigest()
        fragment = f"#sha256={digest}" if self.has_hashes else ""
        link = f'<a href="/files/{path.name}{fragment}">{path.name}</a>'
        self.links[name] = self.links.get(name, "") + link
        page = reply(200, self.links[name].encode(), {"Content-Type": "text/html"})
        self.server.files |= {f"/files/{path.name}": path.read_bytes(), f"/simple/{name}/": page}
        return digest


def wheel_versions(site, name, versions, body="", **options):
    """Write the recipe py-NAME, whose versions are wheels that no index has."""
    lines = []
    for version in versions:
        path = write_wheel(site.folder / "sources", name, version, **options)
        digest = hashlib.sha256(path.read_bytes()).hexdigest()
        lines.append(
            f"version({version!r}, url={path.as_uri()!r}, sha256={digest!r}, expand=False)"
        )
    recipe = site.recipe(f"py-{name}", "\n".join([*lines, body]), base="PythonPackage", versions=())
    recipe.write_text(recipe.read_text().replace("    has_code = False\n", ""))
