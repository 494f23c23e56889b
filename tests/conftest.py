import pytest
from hypothesis import settings

from support import Site

settings.register_profile("repeatable", deadline=None, derandomize=True, database=None)
settings.load_profile("repeatable")


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)
