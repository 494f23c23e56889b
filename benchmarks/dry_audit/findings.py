"""What the audit finds in a recipe, and how an error is put in a class."""

import dis
import re
import traceback
from os.path import abspath
from typing import NamedTuple

from dry_audit.furnishing import is_recipe_code
from hpcpkg.base.errors import HpcpkgError
from hpcpkg_spack.api.errors import SpackError, Unsupported

# A recipe with a finding of one of these classes does not pass.
GAP = "a gap in the adapter, or not explained"
STAND_IN = "not decided: a stand-in lacks a file, or the output of a command"
REFUSAL = "the recipe refuses this configuration"
BUG = "a fault of the recipe"
FAILING = (GAP, STAND_IN, REFUSAL, BUG)
# These do not count.
STOPPED = "the phases stopped for want of the source, and the rest of them was read"
ELSEWHERE = "in code that this configuration does not reach, or in a test"


class Finding(NamedTuple):
    kind: str
    step: str
    cause: str
    place: str  # a recipe and a line
    evidence: str = ""


def place_of(code, line):
    folder, name = code.co_filename.split("/")[-2:]
    return f"{folder if name == 'package.py' else name}:{line}"


def finding_for(error, step, lacks):
    """Classify ``error``. ``lacks`` is what the stand-ins have lacked in this step."""
    frames = list(traceback.walk_tb(error.__traceback__))
    frame, line = next((f for f in reversed(frames) if is_recipe_code(f[0].f_code)), frames[-1])
    # Only what the failing function itself, or one that it called, looked for is evidence.
    asker = frames[-2][0] if frame.f_code.co_filename.endswith("/_checks.py") else frame
    own = [each for each in lacks if asker in each.frames or not is_recipe_code(frame.f_code)]
    text = error.cause if isinstance(error, HpcpkgError) else str(error)
    cause = f"{type(error).__name__}: {' '.join(text.split())}"
    place = place_of(frame.f_code, line)
    if _is_beyond_files(error, frames[-1][0]):
        return Finding(GAP, step, cause, place), []
    if isinstance(error, FileExistsError):  # then only what the run made is to blame
        paths = [str(each) for each in (error.filename, error.filename2) if each]
        own = [
            each
            for each in own
            if each.is_made and each.what.startswith(tuple(map(abspath, paths)))
        ]
    if own:
        return Finding(STAND_IN, step, cause, place, own[-1].what), own
    return Finding(REFUSAL if _is_deliberate(error) else GAP, step, cause, place), []


def _is_beyond_files(error, frame):
    """Whether no file could mend it: a name, an argument or a type is wrong, or hpcpkg failed."""
    module = frame.f_globals.get("__name__", "")
    if isinstance(error, (NameError, ImportError, Unsupported)):
        return not isinstance(error, UnboundLocalError)
    if re.search("NoneType|^'' is not a version", str(error)):  # from a search, or a command
        return False
    if isinstance(error, KeyError):
        return module == "os" or module.startswith("hpcpkg") or _reads_variants(error)
    is_from_adapter = module.startswith("hpcpkg") and not isinstance(error, (OSError, SpackError))
    return is_from_adapter or isinstance(error, (AttributeError, TypeError))


def _reads_variants(error):
    return bool(re.search(r"variants\[", traceback.extract_tb(error.__traceback__)[-1].line))


def _is_deliberate(error):
    last = error.__traceback__
    while last.tb_next:
        last = last.tb_next
    code = last.tb_frame.f_code
    is_raise = dis.opname[code.co_code[last.tb_lasti]] == "RAISE_VARARGS"
    return code.co_name == "die" or (is_raise and is_recipe_code(code))
