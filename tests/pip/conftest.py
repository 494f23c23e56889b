import pytest

from support.python_index import PythonIndex


@pytest.fixture
def index(site, server, python_with_headers):
    """The site's Python index, with no projects yet."""
    return PythonIndex(site, server)
