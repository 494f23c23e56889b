"""Runs the test targets that a Makefile has."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from hpcpkg.base.programs import run_program
from hpcpkg.recipe.context import Context

TEST_TARGETS = ("check", "test")


def make_if_present(ctx: Context, folder: Path, targets: Sequence[str], *args: str) -> None:
    """Make each of ``targets`` that has a rule, unless another of them already makes it."""
    # With this goal, make prints its rules and runs none, not even a recursive one.
    command = ["make", "--print-data-base", "--question", *args, ".DEFAULT"]
    rules = run_program(command, {**ctx.env, "MAKEFLAGS": "", "LC_ALL": "C"}, cwd=folder).stdout
    pattern = rf"(?m)(?<!^# Not a target:\n)^({'|'.join(targets)})::?(?: (.*))?$"
    needs = {name: listed.split() for name, listed in re.findall(pattern, rules)}
    if not needs:
        print(f"==> there is no make target {' or '.join(targets)}", flush=True)
    for target in targets:
        if target in needs and not any(target in each for each in needs.values()):
            ctx.run("make", *args, target, cwd=folder)
