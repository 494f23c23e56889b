import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def checkout():
    if "HPCPKG_SPACK_PACKAGES" not in os.environ:
        pytest.skip("HPCPKG_SPACK_PACKAGES names no checkout")
    return Path(os.environ["HPCPKG_SPACK_PACKAGES"])
