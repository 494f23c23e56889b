"""Helpers for the ``test_*`` methods of recipes."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from hpcpkg_spack.api.errors import InstallError, SkipTest
from hpcpkg_spack.api.files import install, install_tree, mkdirp, working_dir
from hpcpkg_spack.api.finding import find
from hpcpkg_spack.api.prefix import Prefix


class Suite(NamedTuple):
    """The folders of a running test: ``self.test_suite``."""

    stage: Prefix
    current_test_cache_dir: Prefix
    current_test_data_dir: Prefix


def install_test_root(pkg: Any) -> str:
    """The folder in the prefix that keeps sources for tests."""
    return os.path.join(pkg.metadata_dir, "test")


def cache_extra_test_sources(pkg: Any, srcs: Any) -> None:
    """Keep files and folders of the source tree for the tests."""
    for path in [srcs] if isinstance(srcs, str) else srcs:
        source = os.path.join(pkg.stage.source_path, path)
        target = os.path.join(install_test_root(pkg), path)
        mkdirp(os.path.dirname(target))
        if os.path.isdir(source):
            install_tree(source, target)
        else:
            install(source, os.path.dirname(target))


@contextmanager
def test_part(pkg: Any, test_name: str, purpose: str, work_dir: str = ".") -> Iterator[None]:
    """Run one part of a test. ``SkipTest`` skips only that part."""
    print(f"==> {test_name}: {purpose}", flush=True)
    try:
        with working_dir(work_dir, create=True):
            yield
    except SkipTest as reason:
        print(f"skipped: {reason}", flush=True)


def check_outputs(expected: Any, actual: str) -> None:
    """Fail unless each of the regular expressions ``expected`` occurs in ``actual``."""
    for pattern in [expected] if isinstance(expected, str) else expected:
        if not re.search(pattern, actual):
            raise InstallError(f"expected {pattern!r}, and got:", actual[-2000:])


def get_escaped_text_output(filename: Any) -> list[str]:
    """The lines of a file, as patterns for ``check_outputs``."""
    return [re.escape(line) for line in Path(filename).read_text().split("\n")]


def compare_output(current_output: str, blessed_output: str) -> None:
    """Fail unless the two are the same."""
    if current_output != blessed_output:
        raise InstallError("the output is not what was expected:", current_output[-2000:])


def compare_output_file(current_output: str, blessed_output_file: Any) -> None:
    """As ``compare_output``, against a file."""
    compare_output(current_output, Path(blessed_output_file).read_text())


def find_required_file(root: Any, filename: str, expected: int = 1, recursive: bool = True) -> Any:
    """The file, or files, of that name. The test is skipped without them."""
    paths = find(root, filename, recursive)
    if len(paths) != expected:
        raise SkipTest(f"expected {expected} of {filename} in {root}, and found {len(paths)}")
    return paths[0] if expected == 1 else paths
