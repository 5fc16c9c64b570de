"""Every real TradingView list, trade by trade, through the public backtest."""

import csv
import json
from pathlib import Path

import pytest

from arenalab.core.times import iso, parse_time
from tests.support.markets import backtest, owner, trades

CASES = 40


def listed_trades(path, offset):
    rows = list(csv.reader(path.read_text(encoding="utf-8-sig").splitlines()))[1:]
    legs = {(int(row[0]), row[1].split()[0]): row for row in rows}
    for number in sorted({number for number, _ in legs}):
        entry, leave = legs[number, "Entry"], legs[number, "Exit"]
        fills = [(iso(parse_time(leg[2] + offset, "time")), float(leg[4])) for leg in (entry, leave)]
        yield (entry[1].split()[1], *fills[0], *fills[1], float(entry[5])), float(leave[7])


@pytest.mark.parametrize("number", range(CASES))
def test_the_trades_are_tradingviews(lab, shared, tmp_path, number):
    cases = json.loads((shared / "tradingview" / "cases.json").read_text(encoding="utf-8"))
    assert (len(cases), sum(case["trades"] for case in cases)) == (CASES, 41_658)
    case, folder = cases[number], shared / "tradingview" / cases[number]["name"]
    header, *rows = (shared / case["dataset"]).read_text(encoding="utf-8").splitlines()
    first = parse_time(case["first_bar"], "first_bar")
    if rows[0][:13].isdigit():
        rows = [row for row in rows if int(row[:10]) >= first]
    Path(tmp_path / "bars.csv").write_text("\n".join([header, *rows]), encoding="utf-8")
    terms = {name: case[name] for name in ("timezone", "tick", "qty_step", "fee_bps", "slippage_ticks")}
    assert owner(lab).import_data(tmp_path / "bars.csv", "X", holdout=0, **terms).dataset.start == case["first_bar"]

    end = iso(parse_time(case["end"], "end") - 1)
    result = backtest(lab, (folder / "rule.arena").read_text(encoding="utf-8"), start=case["start"], end=end)
    closed = [trade for trade in trades(result) if trade["exit_reason"] != "open"]
    expected = list(
        zip(
            range(case["trades"]),
            listed_trades(folder / "tv_trades.csv", case["export_utc_offset"] or ""),
            strict=False,
        )
    )
    ours = [
        (t["side"], t["entry_time"], float(t["entry_price"]), t["exit_time"], float(t["exit_price"]), float(t["qty"]))
        for t in closed
    ]
    assert ours == [fills for _, (fills, _) in expected]
    for trade, (_, (_, profit)) in zip(closed, expected, strict=True):
        assert abs(float(trade["pnl"]) - profit) <= case["pnl_abs_tol"] + case["pnl_rel_tol"] * abs(profit)
