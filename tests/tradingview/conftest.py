import random

import pytest

from tests.support.pine_runtime import Runtime
from tests.support.random_rules import random_bars


@pytest.fixture(scope="session")
def runtime():
    with Runtime() as running:
        yield running


@pytest.fixture(scope="session")
def chart():
    return random_bars(random.Random(1), 700)
