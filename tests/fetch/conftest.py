import pytest

from support.fetching import make_locations


@pytest.fixture
def locations(tmp_path):
    return make_locations(tmp_path)
