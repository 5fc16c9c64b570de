"""A small run as plain Python gives what the machine code gives, to the last bit."""

import json
import os
import random
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest

from arenalab.core import uncompiled
from arenalab.core.bars import Costs
from arenalab.engine import kernels
from arenalab.engine.run import Engine
from arenalab.indicators import TABLE, Role
from arenalab.languages.arena.parser import parse
from tests.support.random_rules import TICK, random_bars, random_rule

SCRIPT = 'strategy "Start"\nentry:\n    condition: close crosses above SMA(20)\nexit:\n    stop_loss: 2 * ATR(14)\n'


@contextmanager
def nothing_loaded(steps):
    """As in a new process that may take so many steps as plain Python. It gives the names of the kernels loaded."""
    loaded, load, asked = kernels._loaded, kernels.compiled, []

    def noted(function, signature):
        asked.append(function.__name__)
        return loaded.get((function, signature)) or load(function, signature)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(kernels, "_loaded", {})
        patch.setattr(kernels, "compiled", noted)
        patch.setattr(uncompiled, "_steps_left", steps)
        yield asked


@pytest.mark.parametrize("contract", [False, True])
def test_random_rules_make_the_same_trades_and_sums(contract):
    trades = 0
    for seed in range(60):
        rng = random.Random(seed)
        rule = parse(random_rule(rng, "1h"))
        bars = random_bars(rng, 300, seed % 2 == 0, swing=rng.choice((0.006, 0.3)))
        costs = Costs(rng.choice((0, 40)), rng.choice((0, 7)), TICK, rng.choice((0.0001, 1)))
        if contract:
            bars, costs = replace(bars, dividends=bars.close * 1e-4), replace(costs, point_value=5.0)
        (fast,) = Engine(rule, bars, 0, costs).replay([rule.defaults])
        with nothing_loaded(10**9) as asked:
            (slow,) = Engine(rule, bars, 0, costs).replay([rule.defaults])
        assert "simulate_tile" not in asked
        np.testing.assert_array_equal(slow.log, fast.log, rule.text)
        np.testing.assert_array_equal(slow.sums.rows, fast.sums.rows, rule.text)
        trades += len(fast.log)
    assert trades > 300


@pytest.mark.parametrize("name", [name for name, entry in TABLE.items() if entry.loop])
def test_each_loop_gives_the_same_values_on_ordinary_flat_and_huge_numbers(name):
    entry, rng = TABLE[name], np.random.default_rng(0)
    for scale, length in ((1, 1), (1, 7), (0, 3), (1e-12, 3), (1e150, 5), (1e300, 5)):
        drawn = {
            Role.SERIES: lambda: scale * rng.integers(-3, 9, 80).astype(float),  # noqa: B023
            Role.LENGTH: lambda: length,  # noqa: B023
            Role.NUMBER: lambda: float(rng.choice((0.5, 1.0, -1.0))),
        }
        arguments = [drawn[argument.role]() for argument in entry.arguments]
        fast, slow = np.zeros((2, 80))
        kernels.indicator(name)(fast, *arguments)
        kernels.plain_python(entry.loop)(slow, *arguments)
        np.testing.assert_array_equal(slow, fast, str((scale, length)))


def test_machine_code_takes_over_once_the_steps_are_used_up():
    rule, bars = parse(SCRIPT), random_bars(random.Random(0), 300)
    with nothing_loaded(5000) as asked:
        engine = Engine(rule, bars, 0, Costs(0, 0, TICK, 1))
        list(engine.replay([rule.defaults]))
        assert not asked
        list(engine.replay([rule.defaults] * 5))
        assert "simulate_tile" in asked


def test_a_first_backtest_from_the_command_line_compiles_nothing(lab, tmp_path):
    (file := tmp_path / "rule.arena").write_text(SCRIPT, "utf-8")
    command = [sys.executable, "-m", "arenalab", "backtest", str(file), "--dataset", "NOISE:1d", "--json"]
    printed = subprocess.check_output(command, env={**os.environ, "NUMBA_CACHE_DIR": str(tmp_path / "cache")})
    assert not list(tmp_path.rglob("*.nbc"))
    here = lab.call("run_sandbox_backtest", {"script": SCRIPT, "dataset": "NOISE:1d"})
    assert json.loads(printed)["metrics"] == here["metrics"]
