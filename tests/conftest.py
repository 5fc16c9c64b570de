import os
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support.needs import lacking

# One cache of machine code for every home and child process of the run, so that only the first test compiles.
os.environ.setdefault("NUMBA_CACHE_DIR", str(Path(__file__).parents[1] / ".pytest_cache" / "numba"))

pytest_plugins = ["tests.support.browser", "tests.support.script_errors", "tests.support.terminal"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of real TradingView results, which may not be published with the project."""
    folder = Path(__file__).parents[2] / "shared"
    if not (folder / "tradingview").is_dir():
        lacking("the TradingView data is not beside the checkout")
    return folder


@pytest.fixture(autouse=True)
def _never_the_users_home(tmp_path, monkeypatch):
    monkeypatch.setenv("ARENALAB_HOME", str(tmp_path / "default-home"))


@pytest.fixture
def lab(tmp_path):
    from arenalab import Lab

    return Lab(tmp_path / "home")


@pytest.fixture
def early_generations(monkeypatch):
    """A search in this process takes generations almost at once, on a survey of three ideas."""
    from arenalab.research import loop, proposals

    every = proposals.survey
    monkeypatch.setattr(proposals, "survey", lambda ideas: every(ideas[13:16]))
    monkeypatch.setattr(loop, "SINGLE_STEPS", 12)
    monkeypatch.setattr(loop, "_STEPS_FOR_EACH_IN_GENERATION", 3)
    monkeypatch.setattr(loop, "_GENERATION_GRID", 800)
    monkeypatch.setattr(loop, "_LEAST_ROOM", 1000)
    monkeypatch.setenv("ARENALAB_THREADS", "1")
