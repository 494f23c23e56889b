import pytest


@pytest.fixture
def site(fresh_site):
    """These tests are about what a first run does."""
    return fresh_site
