"""Makes up the files and the commands that a dry run lacks, and keeps a record of each.

The record is the evidence by which a failure is put down to the stand-ins.
"""

import json
import os
import re
import sys
from contextlib import contextmanager, suppress
from functools import partial, wraps
from pathlib import Path
from typing import NamedTuple

from hpcpkg.base.disk_cache import digest_of
from hpcpkg_spack.api import executable, finding

INTERPRETERS = ("python", "python-venv", "perl")
# Build systems and Python's dependents look for these before they do anything.
_USUAL_FILES = r".*/(configure|CMakeLists\.txt|Makefile\.PL|libpython[\d.]+\.so)"
_WRAPPERS = r"-[a-z0-9]{32}-\w+/wrappers"  # of a stage
_READS_A_FILE = {"os.chmod", "os.utime", "os.remove", "os.rename", "shutil.copyfile", "shutil.move"}
_WATCHED = ("open", "os.", "shutil.", "glob.", "subprocess.", "socket.connect", "socket.getaddr")
_NO_CONTENT = os.O_PATH | os.O_DIRECTORY
_BEYOND_LANDLOCK = {"os.chmod", "os.chown", "os.utime"}
_READS_A_FOLDER = {"os.listdir", "os.rmdir", "os.scandir", "shutil.rmtree", "shutil.copytree"}


class Lack(NamedTuple):
    what: str  # a path, or a command
    frames: list  # of recipes' code, that was running
    is_folder: bool = False
    is_made: bool = True


def is_recipe_code(code):
    return "/spack_repo/" in code.co_filename


class Furnisher:
    """Acts only below ``top``, and only within ``active()``. Make it before reading a recipe."""

    def __init__(self, top, outputs):
        self.top, self.outputs = f"{top}/", outputs
        self.lacks, self._made, self._is_active = [], set(), False
        self._touched = set()  # the names of the prefixes that may have changed
        outputs.mkdir(parents=True, exist_ok=True)
        sys.addaudithook(self._on_event)
        os.stat = partial(self._stat, os.stat)
        os.access = partial(self._access, os.access)
        finding.find = self._around(finding.find, self._find)
        finding.find_first = self._around(finding.find_first, self._find)
        executable._run = self._around(executable._run, self._run)

    @contextmanager
    def active(self, is_active=True):
        before, self._is_active = self._is_active, is_active
        try:
            yield
        finally:
            self._is_active = before

    def forget(self):
        """Start on another recipe. Returns the names of the prefixes that may have changed."""
        touched, self._touched, self._made = self._touched - {""}, set(), set()
        return touched

    def make_what_was_asked_about(self, lacks):
        """Make the last path whose existence was tested in vain. Returns whether there was one."""
        last = next((each for each in reversed(lacks) if not each.is_made), None)
        return bool(last) and self._make(last.what, last.is_folder)

    def _around(self, real, replacement):
        @wraps(real)
        def either(*args, **options):
            if not self._is_active:
                return real(*args, **options)
            with self.active(False):
                return replacement(real, *args, **options)

        return either

    def _note(self, what, is_folder=False, is_made=True):
        frames, frame = [], sys._getframe()
        while frame := frame.f_back:
            frames += [frame] if is_recipe_code(frame.f_code) else []
        self.lacks.append(Lack(what, frames, is_folder, is_made))

    def _inside(self, path):
        """The whole path, if it is in the stand-ins and is none of hpcpkg's own."""
        if isinstance(path, (str, os.PathLike)):
            whole = os.path.abspath(str(path))
            if whole.startswith(self.top) and not re.search(_WRAPPERS, whole):
                return whole
        return None

    def _make(self, path, is_folder=False):
        self._touch(path)
        with suppress(OSError):
            os.makedirs(path if is_folder else os.path.dirname(path), exist_ok=True)
            if not is_folder:
                Path(path).touch(0o755)
            self._made.add(path)
            return True
        return False

    def _furnish(self, path, is_folder=False):
        if path := self._inside(path):
            if not os.path.exists(path) and (path := self._inside(os.path.realpath(path))):
                self._make(path, is_folder)
            if path and (path in self._made or is_folder):
                self._note(path)

    def _furnish_a_match(self, pattern):
        example = re.sub(r"[*?]|\[(.).*?\]", lambda wildcard: wildcard[1] or "x", pattern)
        self._furnish(example, is_folder=example.endswith("/"))

    def _on_event(self, event, args):
        if self._is_active and event.startswith(_WATCHED):
            with self.active(False):
                self._touch(*args[:2])
                self._answer(event, args)

    def _touch(self, *paths):
        for path in filter(None, map(self._inside, paths)):
            self._touched.add(self._package_of(path))

    def _package_of(self, path):
        return path.partition(f"{self.top}store/")[2].partition("/")[0]

    def _answer(self, event, args):
        if event in _BEYOND_LANDLOCK and self._is_the_hosts(args[0]):
            self._note(f"{args[0]}, which is the host's")
            raise PermissionError(f"{args[0]} is not a stand-in")
        if event.startswith("socket."):
            self._note("the network")
            raise OSError("a dry run has no network")
        if event == "open" and args[2] & os.O_CREAT:
            self._furnish_folder_of(args[0])
        elif event in _READS_A_FILE or (event == "open" and not args[2] & _NO_CONTENT):
            self._furnish(args[0])
        elif event in _READS_A_FOLDER:
            self._furnish(args[0], is_folder=True)
        elif event == "os.chdir" and not isinstance(args[0], int):
            self._furnish_folder_of(os.path.join(args[0], "file"))
        elif event == "glob.glob":
            self._furnish_a_match(str(args[0]))
        elif event in ("os.symlink", "os.link"):
            self._furnish_folder_of(args[1])
        elif event in ("subprocess.Popen", "os.system"):
            if "/" in str(args[0]) and (path := self._inside(args[0])) and not os.path.exists(path):
                self._make(path)
                Path(path).write_text("#!/bin/sh\n")
            self._note(f"the output of {args[0]}")

    def _is_the_hosts(self, path):
        return not isinstance(path, int) and not os.path.realpath(path).startswith(self.top)

    def _furnish_folder_of(self, path):
        if (path := self._inside(path)) and not os.path.isdir(os.path.dirname(path)):
            self._make(os.path.dirname(path), is_folder=True)

    def _stat(self, real, path, **options):
        try:
            return real(path, **options)
        except FileNotFoundError:
            if not (self._is_active and (whole := self._inside(path))):
                raise
            test, asker = sys._getframe(1).f_code.co_name, sys._getframe(2).f_code.co_name
            is_command = asker == "is_exe" and self._package_of(whole) not in INTERPRETERS
            if is_command or re.fullmatch(_USUAL_FILES, whole):
                with self.active(False):
                    self._furnish(whole)
                return real(path, **options)
            if asker not in ("makedirs", "_access_check"):
                is_folder = test == "isdir" or (test != "isfile" and not Path(whole).suffix)
                self._note(whole, is_folder, is_made=False)
            raise

    def _access(self, real, path, mode, **options):
        if mode == os.F_OK and self._is_active:
            os.path.exists(path)  # for the record
        return real(path, mode, **options)

    def _find(self, real, root, files, *args, **options):
        found = real(root, files, *args, **options)
        if self._inside(root) and not set(finding._as_list(found or ())) - self._made:
            patterns = [files] if isinstance(files, str) else list(files)
            # One header of each name is enough, of the ten suffixes that are tried.
            for pattern in [each for each in patterns if each.endswith(".h")] or patterns:
                self._furnish_a_match(os.path.join(root, pattern))
            return real(root, files, *args, **options)
        return found

    def _run(self, real, words, environ, timeout, stdin, *streams):
        """Questions to Python, Perl or a compiler are answered. No other command is run."""
        if not any(map(executable._captures, streams)):
            return 0, "", ""
        if re.search(_WRAPPERS, words[0]) and words[1:] in (["--version"], ["-dumpversion"]):
            return real(words, environ, timeout, stdin, *streams)
        program = os.path.realpath(words[0])
        is_real = re.search(r"^/.*(python|perl|gcc|g\+\+|gfortran)[-\d.]*$", program)
        if is_real and not program.startswith(self.top):
            kept = self.outputs / digest_of([words, [each is None for each in streams]])
            if not kept.exists():
                kept.write_text(json.dumps(real(words, environ, 20, stdin, *streams)))
            status, *texts = json.loads(kept.read_text())
            if status == 0:
                return status, *texts
        self._note(f"the output of {words[0]}")
        return 0, "", ""
