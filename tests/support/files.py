"""Writing and inspecting files."""

import stat


def write(path, data="mine"):
    """Write text or bytes to ``path``, creating its folders, and return the path."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data.encode() if isinstance(data, str) else data)
    return path


def listing(folder):
    """The files and links below a folder, sorted."""
    paths = (path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
    return sorted(str(path.relative_to(folder)) for path in paths)


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)
