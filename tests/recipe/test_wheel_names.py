"""What the name of a wheel says."""

import pytest

from hpcpkg.recipe.collector import DirectiveError
from hpcpkg.recipe.wheels import parse_wheel

DIGEST = "0" * 64


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ("py2.py3-none-any", ("", "", 0)),
        ("3-cp311-cp311-manylinux_2_28_x86_64", ("3.11", "x86_64", 28)),
        ("cp39-abi3-manylinux2014_aarch64.manylinux_2_28_aarch64", ("3.9:", "aarch64", 17)),
        ("py3-none-manylinux1_ppc64le", ("", "ppc64le", 5)),
    ],
)
def test_the_tags_give_python_cpu_and_glibc(tags, expected):
    wheel = parse_wheel(f"Some_Name-1.0-{tags}.whl", DIGEST)
    assert (wheel.source.location, wheel.source.ref) == ("some-name", "1.0")
    assert (wheel.python, wheel.family, wheel.glibc) == expected


@pytest.mark.parametrize(
    "filename",
    [
        "a-1.0.tar.gz",
        "a-1.0-py2-none-any.whl",
        "a-1.0-cp313-cp313t-manylinux_2_28_x86_64.whl",
        "a-1.0-cp311-cp311-musllinux_1_2_x86_64.whl",
        "a-1.0-cp311-cp311-win_amd64.whl",
    ],
)
def test_a_file_that_no_build_could_use_is_refused(filename):
    with pytest.raises(DirectiveError, match=filename):
        parse_wheel(filename, DIGEST)
