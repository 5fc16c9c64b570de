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

# Slow tests with many like cases. A run takes every third case, or all with ARENALAB_TEST_EVERY_CASE=1.
SAMPLED = (
    "test_properties.py::test_both_readers_agree_and_damage_gives_sound_bars_or_a_named_error[",
    "test_on_runtime.py::test_random_rules[",
    "test_order_forms.py::test_random_rules_give_the_same_trades[",
    "test_compare.py::test_any_display_zone_is_inferred_or_given[",
    "test_on_runtime.py::test_the_written_out_indicators_give_tradingviews_own_trades[",
    "test_jobs.py::test_progress_rises_and_a_cancellation_stops_the_sweep_uncounted[",
    "test_real_clients.py::test_opencode_walks_the_path[",
    "test_fuzz.py::test_extreme_scripts[",
    "test_longer_bars.py::test_no_later_bar_changes_an_earlier_value[",
    "test_calibration.py::test_nothing_survives_on_ten_null_markets_that_move_together[",
)


def pytest_collection_modifyitems(config, items):
    if os.environ.get("ARENALAB_TEST_EVERY_CASE") != "1":
        cases = ([item for item in items if name in item.nodeid] for name in SAMPLED)
        dropped = {item for own in cases for k, item in enumerate(own) if k % 3}
        items[:] = [item for item in items if item not in dropped]
        config.hook.pytest_deselected(items=list(dropped))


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
