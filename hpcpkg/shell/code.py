"""Writes shell code: changes to variables, completion, and the ``hpcpkg`` shell function.

A command changes the shell that ran it through that function.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from hpcpkg.base.locations import shipped
from hpcpkg.model.envops import EnvOp, check_variable

# The syntax of each shell.
LANGUAGES = {"sh": "sh", "bash": "sh", "zsh": "sh", "csh": "csh", "tcsh": "csh", "fish": "fish"}
COMPLETED_SHELLS = ("bash", "zsh", "fish")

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


def op_code(op: EnvOp) -> str:
    """``op`` as a line of sh. It expands variables at run time, when their values are known."""
    check_variable(op.name, op.value)
    name, value, separator = op.name, quote("sh", op.value), quote("sh", op.separator)
    lines = {
        "set": f"export {name}={value}",
        "unset": f"unset {name}",
        "prepend_path": f'{name}={value}${{{name}:+{separator}"${name}"}}; export {name}',
        "append_path": f'{name}=${{{name}:+"${name}"{separator}}}{value}; export {name}',
    }
    if op.action == "append_path" and not op.value:  # an empty entry stands for man's own path
        return f"{name}=${{{name}-}}{separator}; export {name}\n"
    return f"{lines[op.action]}\n"


def completion_code(shell: str) -> str:
    """Code that makes ``shell`` ask hpcpkg how to complete a word; none for other shells."""
    script = shipped("share") / "shell" / f"completion.{shell}"
    return script.read_text() if shell in COMPLETED_SHELLS else ""


def function_code(shell: str, program: Sequence[str]) -> str:
    """Code that defines the function in ``shell``, with ``program`` as the real hpcpkg."""
    language = LANGUAGES[shell]
    script = shipped("share") / "shell" / f"function.{language}"
    if language == "csh":
        # csh has no functions, so an alias sources the script, which gets the program from a list.
        words = " ".join(quote(shell, word) for word in program)
        alias = quote(shell, f"source {quote(shell, str(script))}")
        return f"set _hpcpkg_program = ( {words} );\nalias hpcpkg {alias};\n"
    code = script.read_text().replace("@PROGRAM@", " ".join(quote(shell, w) for w in program))
    # Batch scripts inherit an exported function, as they do the rest of the environment.
    return code + "export -f hpcpkg;\n" if shell == "bash" else code
