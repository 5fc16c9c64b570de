"""A rule's run in the Lab beside its export, and the random rules that are held against the Pine runtime.

`python -m tests.support.pine_runs 300` runs that many of them and prints each difference. With `--off-grid` after
the count, prices lie between ticks.
"""

import random
import sys
from dataclasses import dataclass, replace

from arenalab.core.bars import Bars, Costs
from arenalab.core.trades import Trade
from arenalab.engine.run import Engine
from arenalab.ir.expr import reference_names
from arenalab.ir.fingerprint import fingerprint
from arenalab.languages.arena.parser import parse
from arenalab.tradingview.export.source import pine_source
from arenalab.tradingview.export.spec import ExportSpec
from tests.support.pine_rules import faults
from tests.support.pine_runtime import Runtime
from tests.support.random_rules import TICK, random_bars, random_rule

COSTS = Costs(5, 1, TICK, 0.001)


@dataclass(frozen=True)
class Run:
    """`chart` is what TradingView would hold: `bars`, and maybe more on either side."""

    spec: ExportSpec
    chart: Bars
    bars: Bars
    trades: list[Trade]

    @property
    def source(self):
        """The export, which must keep Pine's rules."""
        source = pine_source(self.spec)
        assert faults(source) == [], source
        return source


def lab_run(script, chart, costs=COSTS, first=0, start=None, stop=None, values=None):
    """Run on the chart's bars from `first` up to `stop`, trading from `start`."""
    rule, bars, lead = parse(script), chart.take(slice(first, stop)), (start or first) - first
    values = values or rule.defaults
    (replay,) = Engine(rule, bars, lead, costs).replay([values])
    times = (int(bars.time[at]) for at in (0, lead, -1))
    prints = (fingerprint(rule, values), bars.fingerprint)
    market = ("TEST", bars.timeframe, bars.timezone)
    spec = ExportSpec(
        rule, values, costs, *market, *times, len(bars), *prints, None, None, False, day_starts=bars.day_starts
    )
    read = {name: bars.references[name] for name in reference_names(rule.expressions())}
    spec = replace(spec, closes_at=bars.closes_at, references=read)
    return Run(replace(spec, trades=tuple(replay.trades())), chart, bars, replay.trades())


def lab_rows(run):
    """The fills of each trade, in the form of `fills`."""
    return [
        (
            t.side,
            t.entry_time,
            t.entry_price,
            *((None, None) if t.exit_reason == "open" else (t.exit_time, t.exit_price)),
            t.qty,
        )
        for t in run.trades
    ]


def fills(trades):
    """The runtime's trades as (side, entry time and price, exit time and price, quantity). `end` is no exit."""
    return [(*trade[:3], None, None, trade[5]) if trade[6] == "end" else trade[:6] for trade in trades]


def random_run(seed, on_grid=True):
    """A random rule with random costs and clock, on a chart that begins before the Lab's bars and ends after them."""
    rng = random.Random(seed)
    timeframe = rng.choice(("15m", "1h", "1h", "1d"))
    script, chart = random_rule(rng, timeframe), random_bars(rng, 1000, on_grid, timeframe)
    chart = replace(chart, timezone=rng.choice(("UTC", "America/New_York", "UTC+05:30")))
    costs = Costs(rng.choice((0, 5, 7.5)), rng.choice((0, 0, 2)), TICK, rng.choice((1, 0.1, 0.0001)))
    first = rng.choice((0, 37))
    return lab_run(script, chart, costs, first, first + rng.choice((0, 60)), rng.choice((None, 970)))


def report(runs):
    """Run each export, by name, on the runtime, and print where it first differs from the Lab."""
    count = same = trades = 0
    with Runtime() as runtime:
        for name, run in runs:
            ours, theirs = lab_rows(run), fills(runtime.trades(run.source, run.chart, run.spec.costs))
            count += 1
            if ours == theirs:
                same, trades = same + 1, trades + len(ours)
            else:
                pairs = zip([*ours, None], [*theirs, None], strict=False)
                print(f"{name}:", *next(pair for pair in pairs if pair[0] != pair[1]), flush=True)
    print(f"{same} of {count} rules agree, on {trades} trades")


if __name__ == "__main__":
    report((f"seed {seed}", random_run(seed, "--off-grid" not in sys.argv)) for seed in range(int(sys.argv[1])))
