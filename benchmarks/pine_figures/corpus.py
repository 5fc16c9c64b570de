"""Compares the Lab's trades with TradingView's, on the cases of the PineForge corpus."""

import json

from arenalab.core.errors import LabError
from arenalab.core.times import iso, parse_time
from arenalab.languages.pine import read_pine
from arenalab.tradingview.trade_list.read import read_file
from benchmarks.pine_figures.runs import QTY_STEP, TICK, closed_trades

TARGET = 168
LIST_OFFSET = 8 * 3600  # the lists are in UTC+8


def _row(side, entered, entry, left, price, qty):
    return side, iso(entered), round(entry / TICK), iso(left), round(price / TICK), round(qty / QTY_STEP)


def listed(folder, case):
    trades = read_file(folder / case.get("list", "tv_trades.csv")).trades[: case["trades"]]
    return [
        _row(
            *(each.side, each.entry.time.clock - LIST_OFFSET, each.entry.price),
            *(each.exit.time.clock - LIST_OFFSET, each.exit.price, each.quantities[0].value),
        )
        for each in trades
    ]


def difference(corpus, case, bars, hoists=True):
    """Where the Lab's run of a case first departs from its list, or None if it never does."""
    folder, end = corpus / case["folder"], parse_time(case["end"], "end")
    bars = bars.take(slice(bars.index_of(parse_time(case["first_bar"], "first_bar")), None))
    try:
        script = read_pine((folder / "strategy.pine").read_text(encoding="utf-8"), case.get("inputs"))
        trades = closed_trades(script, bars, hoists)
    except LabError as error:
        return f"{error.code}: {error.message}"
    own = [
        _row(each.side, each.entry_time, each.entry_price, each.exit_time, each.exit_price, each.qty)
        for each in trades
        if each.exit_time < end
    ]
    theirs, compared = listed(folder, case), 6 if case.get("quantities", True) else 5
    for number, (mine, real) in enumerate(zip([*own, ()], [*theirs, ()], strict=False), 1):
        if mine[:compared] != real[:compared]:
            return f"trade {number} of {len(theirs)} is {mine or 'missing'}, and TradingView's {real or 'missing'}"
    return None


def measure(corpus, cases_file, bars, only="", hoists=True):
    """Print each miss and the count. It returns whether the target is met."""
    cases = [case for case in json.loads(cases_file.read_text(encoding="utf-8")) if only in case["folder"]]
    exact = [case for case in cases if not _printed(case, difference(corpus, case, bars, hoists))]
    trades = sum(case["trades"] for case in exact)
    print(f"{len(exact)} of {len(cases)} cases give exactly TradingView's trades ({trades:,} trades)")
    return len(exact) >= min(TARGET, len(cases))


def _printed(case, miss):
    if miss:
        print(f"{case['folder']}: {miss}", flush=True)
    return miss
