import pytest

from support.fetching import make_fetcher, serving


@pytest.fixture
def server():
    with serving() as running:
        yield running


@pytest.fixture
def fetcher(tmp_path):
    return make_fetcher(tmp_path)
