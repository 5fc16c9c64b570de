"""The export's plotted levels, on an independent Pine runtime, against the Lab's signal."""

import numpy as np
import pytest

from arenalab.engine.signal import signal_of
from tests.support.pine_runs import COSTS, fills, lab_rows, lab_run
from tests.support.random_rules import random_bars

RULE = 'strategy "Levels"\nentry:\n condition: close crosses above SMA(8)\n{}exit:\n stop_loss: 1%\n take_profit: 2%\n'


@pytest.mark.parametrize(("entry", "suffix"), [("", ""), (" limit: close\n", " of a long")])
def test_the_plotted_levels_are_the_signals_and_the_trades_are_the_labs(runtime, entry, suffix):
    run = lab_run(RULE.format(entry) + " signal_exit: off\n", random_bars(np.random.default_rng(1), 120))
    assert 'alert("arenalab: go long' in run.source
    assert fills(runtime.trades(run.source, run.chart, COSTS)) == lab_rows(run)
    plots = runtime.plots(run.source, run.chart, COSTS)
    signals = [signal_of("X", run.spec.rule, {}, run.bars.take(slice(n)), 0, COSTS) for n in range(2, 120)]
    for title in ("Stop", "Target"):
        ours = [getattr(signal, title.lower()) or np.nan for signal in signals]
        assert np.isfinite(ours).sum() > 10
        np.testing.assert_allclose(plots[title + suffix][1:-1], ours)
