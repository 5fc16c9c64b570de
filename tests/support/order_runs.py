"""The random rules in the order forms that are held against the Pine runtime.

`python -m tests.support.order_runs 500 SEED` runs that many of them from a first seed, and prints each difference.
With `--on` after the seed, each rule also reads another market.
"""

import random
import sys
from collections import Counter
from dataclasses import replace

from arenalab.core.bars import Costs, Reference, decimals
from arenalab.passes.tier import general_forms
from tests.support.pine_runs import lab_rows, lab_run
from tests.support.pine_runtime import Runtime
from tests.support.random_orders import random_order_rule
from tests.support.random_rules import TICK, random_bars

BARS = 300


def random_order_run(seed, reads_another=False):
    """A random general-tier rule with random costs and clock. The chart may go on before and after the Lab's bars."""
    rng = random.Random(f"orders {seed}")
    timeframe = rng.choice(("15m", "1h", "1h", "1h", "1d"))
    zone, day_starts = rng.choice((("UTC", 0), ("UTC", 0), ("America/New_York", 17), ("UTC+05:30", 5)))
    chart = random_bars(rng, BARS, timeframe=timeframe)
    chart = replace(chart, timezone=zone, day_starts=day_starts * 3600, tick=TICK)
    costs = Costs(rng.choice((0, 5, 7.5)), rng.choice((0, 2)), TICK, rng.choice((1, 0.1, 0.0001)))
    costs = replace(costs, point_value=rng.choice((1, 1, 5, 0.5)), fee_per_unit=rng.choice((0, 0, 0, 0.05)))
    first = rng.choice((0, 17))
    window = (first, first + rng.choice((0, 20)), rng.choice((None, BARS - 10)))
    name = None
    if reads_another:
        theirs = rng.choice({"15m": ("15m", "1h"), "1h": ("1h", "4h", "1d"), "1d": ("1d",)}[timeframe])
        name, other = f"B:{theirs}", replace(random_bars(rng, BARS, timeframe=theirs), tick=TICK)
        chart = replace(chart, references={name: Reference(other)})
    while True:
        run = lab_run(random_order_rule(rng, timeframe, reference=name), chart, costs, *window)
        if general_forms(run.spec.rule) and run.trades:
            return run


def added_up(rows, costs):
    """Rows of `lab_rows`, with the quantities of those that have the same entry and exit added up."""
    totals = Counter()
    for *fills, qty in rows:
        totals[tuple(fills)] += qty
    return [(*fills, round(qty, decimals(costs.qty_step) + 2)) for fills, qty in totals.items()]


def both_lists(runtime, run, mended=False):
    """The Lab's trades and the runtime's. An exit after the Lab's last bar is no exit."""
    costs, last = run.spec.costs, run.spec.last
    theirs = [
        trade[:6] if trade[3] is not None and trade[3] <= last else (*trade[:3], None, None, trade[5])
        for trade in (runtime.mended_trades if mended else runtime.trades)(run.source, run.chart, costs)
    ]
    return added_up(lab_rows(run), costs), added_up(theirs, costs)


def report(seeds, reads_another):
    same, needs_mends, trades = 0, [], 0
    forms = Counter()
    with Runtime() as runtime:
        for seed in seeds:
            run = random_order_run(seed, reads_another)
            ours, theirs = both_lists(runtime, run)
            forms.update(general_forms(run.spec.rule))
            if ours != theirs:
                _, theirs = both_lists(runtime, run, mended=True)
                needs_mends += [seed] * (ours == theirs)
            if ours == theirs:
                same, trades = same + 1, trades + len(ours)
            else:
                pairs = zip([*ours, None], [*theirs, None], strict=False)
                print(f"seed {seed}:", *next(pair for pair in pairs if pair[0] != pair[1]), flush=True)
    print(f"{same} of {len(seeds)} rules agree, on {trades} trades.")
    print(f"Of those, {len(needs_mends)} agree only on the mended runtime: {needs_mends}")
    print(f"Rules with each form: {dict(forms)}")


if __name__ == "__main__":
    report(range(int(sys.argv[2]), int(sys.argv[2]) + int(sys.argv[1])), "--on" in sys.argv)
