import pytest

from tests.support.pine_runtime import Runtime


@pytest.fixture(scope="session")
def runtime():
    with Runtime() as running:
        yield running
