"""benchmarks/spack_sources.py, on made-up recipes in both formats."""

import subprocess
import sys

import pytest

from support import CHECKOUT
from support.spack_recipes import SpackRepo

pytestmark = pytest.mark.slow

A, B, C, D = (letter * 64 for letter in "abcd")
OURS = f"""
url = "https://example.org/toy-{{version}}.tar.gz"
version("1.0", sha256="{A}")
version("2.0", sha256="{B}")
version("3.0", sha256="{C}", url="https://example.org/moved/toy-3.0.tar.gz")
version("4.0", sha256="{"1" * 64}", url="https://example.org/toy-4.0.zip")
version("5.0", sha256="{"2" * 64}")
version("6.0", sha256="{"3" * 64}", url="https://example.org/typo-6.0.tar.gz")
resource(name="arm", url="https://example.org/arm.run", sha256="{"4" * 64}")
resource(name="data", url="https://example.org/data.tar.gz", sha256="{"5" * 64}")
"""
THEIRS = f"""
url = "https://example.org/toy-1.0.tar.gz"
version("1.0", sha256="{A}")
version("2.0", sha256="{D}")
version("3.0", sha256="{C}")
version("4.0", sha256="{"6" * 64}")
resource(name="data", url="https://example.org/data.tar.gz", sha256="{"7" * 64}")
if platform.machine() == "aarch64":
    version("0.1", url="https://example.org/arm.run", sha256="{"4" * 64}")
"""
DIFFERENCES = [
    "checksum toy@2.0",
    "address toy@3.0",
    "file toy@4.0",
    "absent toy@5.0",
    "address toy@6.0",
    "checksum toy/data.tar.gz",
]
REASONS = "".join(f"{each}: a reason\n    on two lines\n" for each in DIFFERENCES)


@pytest.fixture
def compare(fresh_site, tmp_path):
    ours = fresh_site.recipe("toy", OURS, versions=())
    ours.write_text(ours.read_text().replace("has_code = False", ""))
    theirs = SpackRepo(tmp_path)
    theirs.recipe("toy", THEIRS, before="import platform")

    def run(reasons, status):
        (tmp_path / "reasons").write_text(reasons)
        command = [sys.executable, CHECKOUT / "benchmarks/spack_sources.py", theirs.top]
        command += ["--repository", fresh_site.repo, "--reasons", tmp_path / "reasons"]
        result = subprocess.run(command, capture_output=True, text=True)
        assert result.returncode == status, result.stdout + result.stderr
        return (result.stdout + result.stderr).splitlines()

    return run


def test_each_difference_needs_a_reason(compare):
    lines = compare("# None.\n", status=1)
    assert [line[11:] for line in lines if line.startswith("no reason: ")] == DIFFERENCES
    assert compare(REASONS, status=0) == [
        "2 of 8 downloads agree; differences: 2 checksum, 2 address, 1 file, 1 absent"
    ]


def test_a_reason_that_fits_nothing_fails(compare):
    assert "no longer applies: file toy@1.*" in compare(f"{REASONS}file toy@1.*: gone\n", status=1)


@pytest.mark.parametrize(
    ("entry", "complaint"),
    [("checksum toy@*: all", "must name its download exactly"), ("file toy@4.0:", "of the form")],
)
def test_a_reason_must_be_one(compare, entry, complaint):
    assert complaint in compare(entry, status=1)[0]
