"""Tiny made-up Python distributions."""

import base64
import hashlib
import zipfile


def record_row(path, content):
    data = content.encode() if isinstance(content, str) else content
    digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
    return f"{path},sha256={digest},{len(data)}\n"


def make_wheel(folder, filename, files, commands=""):
    """Write a wheel of ``files`` (name: text or bytes), and return its sha256."""
    name, version = filename.split("-")[:2]
    info = f"{name}-{version}.dist-info"
    files = {
        **files,
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/entry_points.txt": f"[console_scripts]\n{commands}\n",
    }
    rows = [record_row(path, content) for path, content in files.items()]
    files[f"{info}/RECORD"] = "".join([*rows, f"{info}/RECORD,,\n"])
    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(folder / filename, "w") as wheel:
        for path, content in files.items():
            wheel.writestr(path, content)
    return hashlib.sha256((folder / filename).read_bytes()).hexdigest()


def wheel_recipe(site, name, files, body="", commands=""):
    """Write a recipe whose one version is a wheel of ``files``."""
    path = site.folder / "sources" / f"{name.replace('-', '_')}-1.0-py3-none-any.whl"
    digest = make_wheel(path.parent, path.name, files, commands)
    declared = f"version('1.0', url={path.as_uri()!r}, sha256={digest!r}, expand=False)"
    recipe = site.recipe(name, f"{declared}\n{body}", base="PythonPackage", versions=())
    recipe.write_text(recipe.read_text().replace("    has_code = False\n", ""))
