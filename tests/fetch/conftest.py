import pytest

from support.fetching import make_fetcher


@pytest.fixture
def fetcher(tmp_path):
    return make_fetcher(tmp_path)
