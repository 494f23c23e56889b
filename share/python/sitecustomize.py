"""Makes the folders that hpcpkg puts on PYTHONPATH behave as installed packages do.

Python imports this as it starts. It reads their .pth files, and in a virtual environment of the
user's it moves them behind that environment's own packages. Then it runs the sitecustomize that it
hides. Any Python that the user starts may run it, so it keeps to syntax that they all have.
"""

import os
import site
import sys


def _is_in_store():
    """Whether this interpreter is one of hpcpkg's packages, such as the empty python-venv."""
    return os.path.isdir(os.path.join(sys.prefix, ".hpcpkg"))


def _join_active_view():
    """Act as the Python of the active environment, which a load has pushed back on PATH."""
    view = os.environ.get("VIRTUAL_ENV", "")
    packages = os.path.join(view, "lib", "python{}.{}".format(*sys.version_info), "site-packages")
    if os.path.isabs(view) and os.path.exists(os.path.join(packages, "zz-hpcpkg.pth")):
        sys.prefix = sys.exec_prefix = view
        sys.executable = os.path.join(view, "bin", "python")
        site.PREFIXES[:] = [view]
        site.addsitedir(packages)


def _path_files(folder):
    try:
        return {name for name in os.listdir(folder) if name.endswith((".pth", ".start"))}
    except OSError:
        return set()


def _is_for_this_python(folder):
    parent = os.path.basename(os.path.dirname(folder)).rstrip("t")
    return not parent.startswith("python3.") or parent == "python{}.{}".format(*sys.version_info)


def _read_path_files(folders, known_names):
    """Process the .pth files of ``folders``, and return the entries that they add to sys.path."""
    before = list(sys.path)
    for folder in filter(_is_for_this_python, folders):
        if _path_files(folder) - known_names:
            site.addsitedir(folder, set(sys.path) - {folder})
    sys.path[:] = [entry for at, entry in enumerate(sys.path) if entry not in sys.path[:at]]
    return [entry for entry in sys.path if entry not in before]


def _move_behind_venv(folders):
    """Put ``folders`` after the venv's packages, and before any of the system's that it sees."""
    rest = [entry for entry in sys.path if entry not in folders]
    outer = [site.USER_SITE]
    outer.extend(site.getsitepackages([sys.base_prefix]))
    at = next((at for at, entry in enumerate(rest) if entry in outer), len(rest))
    sys.path[:] = rest[:at] + folders + rest[at:]
    # setuptools puts the finder of an editable install last, where any folder would hide it.
    names = [getattr(finder, "__module__", "") for finder in sys.meta_path]
    editable = [sys.meta_path[at] for at, name in enumerate(names) if "__editable__" in name]
    others = [finder for finder in sys.meta_path if finder not in editable]
    is_for_paths = [getattr(finder, "__name__", "") == "PathFinder" for finder in others]
    if editable and any(is_for_paths):
        at = is_for_paths.index(True)
        sys.meta_path[:] = others[:at] + editable + others[at:]


def _arrange():
    named = filter(None, os.environ.get("HPCPKG_PYTHONPATH", "").split(os.pathsep))
    named = set(map(os.path.abspath, named))
    folders = [entry for entry in sys.path if entry in named]
    is_in_store = _is_in_store()
    if is_in_store:
        _join_active_view()
    if is_in_store or getattr(sys, "base_prefix", sys.prefix) == sys.prefix:
        _read_path_files(folders, set())
        return
    own = site.getsitepackages([sys.prefix])
    folders = [folder for folder in folders if folder not in own]
    _move_behind_venv(folders)
    added = _read_path_files(folders, set().union(*map(_path_files, own)))
    _move_behind_venv(folders + added)


def _run_hidden_sitecustomize():
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if getattr(error, "name", __name__) != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, this)


def _main():
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != here]
    try:
        # Each store has a copy of this file, and the packages of several may be loaded.
        if not hasattr(site, "arranged_by_hpcpkg"):
            site.arranged_by_hpcpkg = True
            _arrange()
    finally:
        _run_hidden_sitecustomize()


if __name__ == "sitecustomize":
    _main()
