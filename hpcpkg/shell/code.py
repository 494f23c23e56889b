"""Writes shell code that sets and unsets variables."""

from __future__ import annotations

import re
from collections.abc import Mapping

from hpcpkg.model.envops import check_variable

# The syntax of each shell.
LANGUAGES = {"sh": "sh", "bash": "sh", "zsh": "sh", "csh": "csh", "tcsh": "csh", "fish": "fish"}

_SET = {"sh": "export {}={};", "csh": "setenv {} {};", "fish": "set -gx {} {};"}
_UNSET = {"sh": "unset {};", "csh": "unsetenv {};", "fish": "set -e -g {}; or true;"}


def quote(shell: str, text: str) -> str:
    """``text`` as one word of ``shell``, in which nothing is expanded."""
    language = LANGUAGES[shell]
    if language == "fish":
        return "'" + re.sub(r"[\\']", r"\\\g<0>", text) + "'"
    if language == "csh":
        # Outside quotes a backslash means the same under every setting, and it stops `!` too.
        return re.sub(r"[^\w/.:,+\x80-\U0010ffff-]", r"\\\g<0>", text) or "''"
    return "'" + text.replace("'", "'\\''") + "'"


def shell_code(shell: str, before: Mapping[str, str], after: Mapping[str, str]) -> str:
    """Code that takes ``shell`` from the environment ``before`` to the environment ``after``."""
    language = LANGUAGES[shell]
    lines = []
    for name in sorted({*before, *after}):
        if name not in after:
            check_variable(name, "")
            lines.append(_UNSET[language].format(name))
        elif after[name] != before.get(name):
            check_variable(name, after[name], "\n" if language == "csh" else "", language)
            lines.append(_SET[language].format(name, quote(shell, after[name])))
    return "".join(f"{line}\n" for line in lines)
