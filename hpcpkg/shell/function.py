"""The ``hpcpkg`` shell function, through which a command changes the shell that ran it."""

from __future__ import annotations

from collections.abc import Sequence

from hpcpkg.base.locations import shipped
from hpcpkg.shell.code import LANGUAGES, quote

COMPLETED_SHELLS = ("bash", "zsh", "fish")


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
