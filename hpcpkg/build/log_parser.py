"""Finds errors, their causes and ignored options in the output of a build."""

from __future__ import annotations

import re
from itertools import takewhile
from pathlib import Path

_ERROR = re.compile(
    r"""(?x)
      (?:^|[:\s]) (?:fatal\ |internal\ compiler\ )?error(?:\ \#?\w+)?:\s
    | ^CMake\ Error | ^(?:Fatal\ )?Error: | \bERROR: | ^nvcc\ fatal
    | undefined\ reference\ to | multiple\ definition\ of | \bld\S*:\ cannot\ find
    | No\ rule\ to\ make\ target | :\ (?:command\ )?not\ found$ | No\ space\ left | quota\ exceeded
    | ^\s*Traceback\ \(most\ recent
    """
)
# The fatal errors of configure, CMake and Meson. Earlier errors are mostly failed probes.
_CONFIGURE_ERROR = re.compile(r"^configure: error:|^CMake Error|^meson\.build.*ERROR:")
_MAKE_ERROR = re.compile(r"^g?make(\[\d+\])?: \*\*\*")
OUT_OF_SPACE = re.compile("No space left on|[Qq]uota exceeded|File (size limit|too large)")
OUT_OF_MEMORY = re.compile(
    r"Killed signal terminated program|internal compiler error: Killed|virtual memory exhausted"
    r"|out of memory allocating|(?i:terminated (with|by) (signal 9\b|kill signal))"
    r"|unable to execute command: Killed|died due to signal 9|LLVM ERROR: out of memory"
    r"|\bld\S*: .*memory exhausted|\*\*\* \[.*\] (Killed|Error 137)|\nKilled\n"
)
_STOP = "(Terminated|Hangup|Interrupt|CPU time limit exceeded)"
# A process got a signal to stop. A wall-time limit signals all of them, in any order.
STOPPED = re.compile(
    rf"\*\*\* \[.*\] ({_STOP}|Error (129|130|143)\b)|{_STOP} signal terminated program"
    rf"|unable to execute command: {_STOP}|\n{_STOP}\n|ninja: build stopped: interrupted"
)
_UNRECOGNIZED = re.compile(r"(?:configure: .*\n)*?configure: WARNING: unrecognized options: (.*)")
_UNUSED = "Manually-specified variables were not used by the project:"
# The variables that the CMakePackage of either recipe format passes to every project.
_STANDARD_CMAKE_VARIABLE = re.compile(
    r"CMAKE_(BUILD_TYPE|EXPORT_COMPILE_COMMANDS|INTERPROCEDURAL_OPTIMIZATION|PREFIX_PATH)"
    r"|CMAKE_(INSTALL_RPATH\w*|POLICY_\w+|\w+_PACKAGE_REGISTRY)|FETCHCONTENT_FULLY_DISCONNECTED"
    r"|(PYTHON|Python3?)_EXECUTABLE"
)
_BEFORE, _AFTER, _WIDTH = 3, 9, 300


def first_error(output: str) -> list[str]:
    """The lines around the last command's first real error in ``output``, or else its end."""
    lines = output.rpartition("\n==> ")[2].splitlines()
    for pattern in (_CONFIGURE_ERROR, _ERROR, _MAKE_ERROR):
        found = next((i for i, line in enumerate(lines) if i and pattern.search(line)), None)
        if found is not None:
            before, after = _BEFORE, _AFTER
            if lines[found].lstrip().startswith("Traceback ("):
                found, before, after = _exception_line(lines, found), _AFTER, _BEFORE
            shown = range(max(0, found - before), min(len(lines), found + after))
            return [_format_line(lines[i], marked=i == found) for i in shown]
    return [_format_line(line, marked=False) for line in lines[-_BEFORE - _AFTER :]]


def _exception_line(lines: list[str], traceback: int) -> int:
    """The index of the last exception in a chain of tracebacks, which pip may have indented."""
    margin = lines[traceback].partition("Traceback")[0] + " "
    frames = takewhile(lambda line: line.startswith(margin), lines[traceback + 1 : -1])
    exception = traceback + 1 + len(list(frames))
    is_followed = lines[exception + 4 : exception + 5] == [lines[traceback]]
    if is_followed and "above exception" in lines[exception + 2]:
        return _exception_line(lines, exception + 4)
    return exception


def _format_line(line: str, marked: bool) -> str:
    text = re.sub(r"\x1b\[[0-9;]*[A-Za-z]|[\x00-\x08\x0b-\x1f]", "", line)
    if len(text) > _WIDTH:
        text = f"{text[: _WIDTH // 3]} ... {text[-_WIDTH * 2 // 3 :]}"
    return f"{'>' if marked else '|'} {text}"


def permission_errors(output: str) -> list[str]:
    """The first few lines in which the last command was denied access to a path."""
    lines = output.rpartition("\n==> ")[2].splitlines()
    denied = (line for line in lines if re.search("Permission denied|cross-device link", line))
    return [_format_line(line, marked=True) for line in denied][:_BEFORE]


def ignored_options(output: str) -> list[str]:
    """The options that the recipe's own calls of configure or CMake reported as unknown.

    Nested calls may warn too. The outer configure warns first of all, and the outer CMake last.
    """
    options: list[str] = []
    for printed in (command.partition("\n")[2] for command in output.split("\n==> ")):
        if found := _UNRECOGNIZED.match(printed):
            options += found[1].split(", ")
        unused = printed.rpartition("-- Configuring done")[2].partition(_UNUSED)[2]
        names = unused.strip().partition("\n\n")[0].split()
        options += [f"-D{name}" for name in names]
    return list(dict.fromkeys(options))


def is_standard_option(option: str) -> bool:
    """Whether every CMake project is given ``option``, so that many do not use it."""
    return bool(_STANDARD_CMAKE_VARIABLE.fullmatch(option.removeprefix("-D")))


def passed_options(output: str) -> list[str]:
    """The names of the options that the recipe's commands were given."""
    commands = " ".join(re.findall(r"(?m)^==> .*", output))
    return re.findall(r" '?(--[\w-]+|-D\w+)", commands)


def last_phase(log: Path) -> str:
    """The output of the last phase in ``log``."""
    return log.read_bytes().rpartition(b"\n==> phase: ")[2].decode(errors="replace")


def unfinished_targets(output: str) -> set[str] | None:
    """The file names of the targets that make abandoned; None if it may not have listed all."""
    endings = re.findall(r"(?m)\*\*\* \[(?:\S+:\d+: )?(.*)\] (.*)$", output)
    killed = (target for target, how in endings if how in ("Killed", "Error 137"))
    # A killed rule whose target is not an object may have been a recursive make.
    if not endings or not all(target.endswith((".o", ".lo")) for target in killed):
        return None
    return {target.rpartition("/")[2] for target, _ in endings}
