"""The Lab's exports of the real cases, read again as a user's Pine, against TradingView's own lists."""

from dataclasses import replace

from arenalab.tradingview.compare.comparison import compare
from arenalab.tradingview.trade_list.read import read_file
from tests.support.pine_cases import cases, real_list, real_run
from tests.support.pine_values import replay

ENTRY = ("side", "entry_time", "entry_price", "qty")


def test_each_export_gives_its_real_list_when_the_lab_runs_it_as_pine(shared):
    closed = 0
    for name, case in cases(shared).items():
        run = real_run(shared, name)
        trades = replay(run.source, run.chart, costs=run.spec.costs).trades()
        assert len(trades) == len(run.trades), name
        if run.trades[-1].exit_reason == "open":  # an export closes what is open at the end of its window
            trades = [
                own if lab.exit_reason != "open" else replace(lab, **{key: getattr(own, key) for key in ENTRY})
                for own, lab in zip(trades, run.trades, strict=True)
            ]
        listed = read_file(real_list(shared, name))
        result = compare(run.spec, run.bars, trades, listed, case["export_utc_offset"] or "-05:00")
        assert (result.match, result.differences) == (True, []), name
        closed += sum(each.exit_reason != "open" for each in trades)
    assert (len(cases(shared)), closed) == (40, 41_658)
