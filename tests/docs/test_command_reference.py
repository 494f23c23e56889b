"""The command reference and the man pages say what the parsers do."""

import runpy

from support import CHECKOUT

TOOL = runpy.run_path(str(CHECKOUT / "tools/command_reference.py"))
FILES = TOOL["generated_files"]()


def test_the_generated_files_are_up_to_date():
    stale = [path.name for path in FILES if not path.exists() or path.read_text() != FILES[path]]
    assert stale == [], "run: python tools/command_reference.py"


def test_no_man_page_outlives_its_command():
    assert set(TOOL["MAN_PAGES"].iterdir()) <= set(FILES)


def test_every_argument_has_help():
    lines = FILES[TOOL["REFERENCE"]].splitlines()
    assert [line for line in lines if line.endswith("| None |")] == []
