"""The figures, files and checks of a backtest, each against a slow calculation of its own."""

import json
from pathlib import Path
from types import SimpleNamespace

import empyrical
import numpy as np
import pandas as pd
import pytest

from arenalab import Lab
from arenalab.api import equity_csv
from arenalab.api.results import MAX_CHARACTERS
from arenalab.core.bars import Costs
from arenalab.core.times import iso
from arenalab.judge.trade_table import TradeTable
from arenalab.stats.bootstrap import drawdowns_in_order
from arenalab.stats.metrics import drawdowns
from tests.support.bars import candles
from tests.support.markets import FOLLOW, backtest, bring, codes, market, owner, part, prove, scaled, script, trades

GUARDED = script("close > EMA(15)", "close < EMA(30)", "stop_loss: 1.5%", "take_profit: 3%")
NEW_COLUMNS = ["return", "fees", "best_excursion", "worst_excursion"]


def equity_of(result):
    return pd.read_csv(result["equity_file"], index_col="time", parse_dates=True)


@pytest.mark.parametrize("text", [FOLLOW, GUARDED])
def test_the_figures_agree_with_empyrical_and_with_the_files(lab, text):
    bring(lab, market(bars=2000))
    result = backtest(lab, text, fee_bps=7)
    metrics, curve, rows = result["metrics"], equity_of(result), pd.read_csv(result["trades_file"])
    assert list(curve.columns) == ["equity", "position"] and len(curve) == result["window"]["bars"]
    returns = curve.equity.pct_change().dropna()
    yearly = {"annualization": len(returns) / ((curve.index[-1] - curve.index[0]).days / 365.25)}
    closed = rows[rows.exit_reason != "open"]
    held = curve.index.get_indexer(pd.to_datetime(closed.exit_time)) - curve.index.get_indexer(
        pd.to_datetime(closed.entry_time)
    )
    expected = {
        "sharpe": empyrical.sharpe_ratio(returns, **yearly),
        "cagr": empyrical.cagr(returns, **yearly),
        "volatility": empyrical.annual_volatility(returns, **yearly),
        "sortino": empyrical.sortino_ratio(returns, **yearly),
        "calmar": empyrical.calmar_ratio(returns, **yearly),
        "avg_trade": closed.pnl.mean(),
        "avg_trade_return": (closed.pnl / closed.qty / closed.entry_price).mean(),
        "avg_holding_bars": held.mean(),
        "fees_paid": 7e-4 * ((rows.qty * rows.entry_price).sum() + (closed.qty * closed.exit_price).sum()),
        "open_pnl": curve.equity.iloc[-1] - curve.equity.iloc[0] - closed.pnl.sum(),
    }
    assert {name: metrics[name] for name in expected} == pytest.approx(expected, rel=1e-7, abs=1e-6)
    assert rows.fees.sum() == pytest.approx(metrics["fees_paid"]) and 0.99 < metrics["max_leverage"] < 1.3
    for side in ("long", "short"):
        own = closed.pnl[closed.side == side]
        assert metrics[side] == pytest.approx({"trades": len(own), "win_rate": (own > 0).mean(), "pnl": own.sum()})
    assert result["attempts"] == {"new": 1, "total": 1}


@pytest.mark.parametrize("text", [FOLLOW, GUARDED])
def test_excursions_and_positions_match_a_walk_over_the_bars(lab, text):
    bring(lab, bars := market(bars=1500, seed=3))
    result = backtest(lab, text)
    rows, index = trades(result), {iso(time): at for at, time in enumerate(bars.time)}
    assert list(rows[0])[7:] == ["exit_reason", *NEW_COLUMNS]
    positions = np.zeros(result["window"]["bars"])
    for row in rows:
        entry, sign = float(row["entry_price"]), 1 if row["side"] == "long" else -1
        first, end = index[row["entry_time"]], index[row["exit_time"]] + (row["exit_reason"] == "open")
        seen = [entry, float(row["exit_price"]), *bars.high[first:end], *bars.low[first:end]]
        seen += [bars.open[index[row["exit_time"]]]] * (end > first)
        moves = sign * (np.array(seen) / entry - 1)
        assert (float(row["best_excursion"]), float(row["worst_excursion"])) == pytest.approx(
            (moves.max(), moves.min())
        )
        positions[first:end] += sign * float(row["qty"])
    assert equity_of(result).position.tolist() == pytest.approx(positions.tolist())


@pytest.mark.parametrize(
    ("side", "price", "worst"),
    [("long", 98, 95 / 98 - 1), ("short", 102, 1 - 105 / 102), ("long", 99, 0), ("long", 102, 99 / 102 - 1)],
)
def test_only_a_limit_entry_is_sure_to_see_the_worst_price_of_its_bar(side, price, worst):
    bars = candles((100, 105, 95, 99), 99)
    trade = SimpleNamespace(side=side, entry_price=price, exit_price=99, exit_reason="timeout")
    table = TradeTable([trade], Costs(0, 0, 0.01, 1))
    table.measure_excursions(bars, np.array([0]), np.array([1]))
    assert table.excursions[0, 1] == pytest.approx(worst)


@pytest.mark.parametrize("scale", [1e-5, 1, 9999.5, 1e8, 1e10, 1e200, -1e4])
def test_the_equity_file_keeps_every_size_of_number(scale, monkeypatch):
    random = np.random.default_rng(1)
    times, equity = (
        np.cumsum(random.integers(1, 9000, 5000)) - 10**6,
        scale * np.exp(random.normal(0, 0.01, 5000).cumsum() + 2) / 7,
    )
    positions = np.repeat(random.integers(-2, 3, 500) * 0.125, 10)
    rows = [
        line.split(",") for line in b"".join(equity_csv.equity_csv(times, equity, positions)).decode().splitlines()[1:]
    ]
    assert [row[0] for row in rows] == [iso(time) for time in times]
    assert np.allclose([float(row[1]) for row in rows], equity, rtol=1e-8, atol=0)
    assert [float(row[2]) for row in rows] == positions.tolist()
    monkeypatch.setattr(equity_csv, "MOST_ROWS", 1000)
    daily = b"".join(equity_csv.equity_csv(times, equity, positions)).decode().splitlines()[1:]
    assert [line[:20] for line in daily] == [rows[0][0], *{row[0][:10]: row[0] for row in rows}.values()]


def test_the_open_part_of_a_return_is_named(lab):
    result = backtest(lab, script("close > 0"), "DEMO_AAPL")
    share = f"{result['metrics']['net_return']:+.1%}"
    assert f"{share} with 0 closed trades, including {share} from a position that is still open" in result["summary"]
    assert result["metrics"]["avg_trade"] is None


def test_a_ruined_run_has_no_ratios_and_still_gets_its_report(lab):
    text = 'strategy "Short"\nshort_entry:\n    condition: close > 0\n'
    result = backtest(lab, text, "DEMO_AAPL", start="2003-06-01", robustness=True, picture=True)
    assert "run.ruined" in codes(result["warnings"]) and result["metrics"]["cagr"] == -1
    assert [result["metrics"][name] for name in ("sharpe", "sortino", "calmar")] == [None] * 3
    assert result["robustness"]["drawdown_range"] is None and "nan" not in Path(result["report_file"]).read_text(
        "utf-8"
    )


def test_a_lab_without_reports_writes_none(lab):
    quiet = Lab(lab.home.root, reports=False)
    result, swept = backtest(quiet, FOLLOW, "NOISE"), quiet.run_sandbox_sweep(FOLLOW, "NOISE")
    assert (result["report_file"], result["equity_file"], swept.report_file) == (None, None, None)
    assert not lab.home.reports.exists() and result["metrics"] == backtest(lab, FOLLOW, "NOISE")["metrics"]


def test_every_run_of_the_robustness_checks_is_counted_once(lab):
    plain = backtest(lab, FOLLOW, "PLANTED", params={"n": 15})
    result = backtest(lab, FOLLOW, "PLANTED", params={"n": 15}, robustness=True)
    found, new = result["robustness"], result["attempts"]["new"]
    assert result["metrics"] == plain["metrics"] and 4 <= new <= 7 and result["attempts"]["total"] == 1 + new
    assert backtest(lab, FOLLOW, "PLANTED", params={"n": 15}, robustness=True)["attempts"] == {
        "new": 0,
        "total": 1 + new,
    }
    late = script("(close > EMA(15))[1]", "(close < EMA(15))[1]")
    assert backtest(lab, late, "PLANTED")["metrics"]["net_return"] == found["delayed"]["net_return"]
    assert [each["value"] for each in found["neighbours"]] == [10, 20]
    for each in found["neighbours"]:
        own = backtest(lab, FOLLOW, "PLANTED", params={"n": each["value"]})
        assert (own["metrics"]["net_return"], own["attempts"]["new"]) == (each["net_return"], 0)
    fee = plain["costs"]["fee_bps"] + found["break_even_bps"] - found["cost_bps"]
    below, above = (backtest(lab, FOLLOW, "PLANTED", params={"n": 15}, fee_bps=fee * k) for k in (0.95, 1.05))
    assert below["metrics"]["net_return"] > 0 > above["metrics"]["net_return"]
    assert 0 < found["drawdown_range"]["low"] < found["drawdown_range"]["median"] < found["drawdown_range"]["high"] < 1


def test_the_bootstrap_gives_the_exact_drawdown_of_the_blocks_in_their_order():
    random = np.random.default_rng(0)
    returns, orders = random.normal(0, 0.02, 400), random.integers(20, size=(50, 20))

    def curve(own):
        return np.cumprod(np.append(1, 1 + own))

    expected = [drawdowns(curve(returns.reshape(20, 20)[order])).max() for order in orders]
    assert drawdowns_in_order(curve(returns), orders) == pytest.approx(expected)


def test_no_figure_file_or_picture_depends_on_a_sealed_bar(tmp_path):
    bars, seen = market(bars=1500), []
    other = part(bars)
    for name in ("open", "high", "low", "close"):
        getattr(other, name)[1050:] = getattr(scaled(bars, 1.1), name)[1050:][::-1].round(2)
    for name, own in (("a", bars), ("b", other)):
        lab = Lab(tmp_path / name)
        bring(lab, own)
        run = backtest(lab, FOLLOW, robustness=True, picture=True)
        swept = lab.call("run_sandbox_sweep", {"script": FOLLOW, "dataset": "X", "picture": True}) | {"seconds": 0}
        seen.append(
            [{k: Path(v).read_bytes() if k.endswith("_file") else v for k, v in each.items()} for each in (run, swept)]
        )
    assert seen[0] == seen[1] and all(each["image_file"].startswith(b"\x89PNG") for each in seen[0])


def test_a_sweep_tells_a_plateau_from_a_lone_peak(lab):
    assert lab.run_sandbox_sweep(FOLLOW, "PLANTED").peak.shape == "plateau"
    bars = market("trend", 1500)
    jumps = np.cumprod(np.where(bars.time // 86400 % 7 == 3, 1.02, 0.9967))
    before = np.append(jumps[0], jumps[:-1])
    bars.open[:], bars.close[:] = 100 * before, 100 * jumps
    bars.high[:], bars.low[:] = np.maximum(bars.open, bars.close), np.minimum(bars.open, bars.close)
    bring(lab, bars)
    weekday = script("dayofweek == d", None, "timeout: 1", params="d: min=1 max=7 step=1")
    result = lab.call("run_sandbox_sweep", {"script": weekday, "dataset": "X"})
    assert result["peak"]["shape"] == "lone_peak" and "sweep.lone_peak" in codes(result["warnings"])


def test_markets_with_different_histories_show_their_idle_capital_and_unused_years(lab):
    bring(lab, market(bars=4000), "OLD")
    bring(lab, part(market(bars=4000, seed=1), 2100), "YOUNG")
    both = {"datasets": ["OLD", "YOUNG"]}
    result = backtest(lab, script("close > 0"), None, **both)
    assert result["metrics"]["exposure"] == pytest.approx((1 + 700 / 2800) / 2, abs=0.002)
    assert "run.idle_capital" in codes(result["warnings"]) and list(trades(result)[0])[8:] == ["dataset", *NEW_COLUMNS]
    assert set(equity_of(result).position) == {0, 1, 2} and result["metrics"]["max_leverage"] == pytest.approx(
        1, abs=0.01
    )
    assert "proof.unused_period" in codes(prove(lab, FOLLOW, None, dry_run=True, **both)["warnings"])
    proof = prove(lab, FOLLOW, None, **both)
    assert {"proof.unused_period", "run.idle_capital"} <= codes(proof["warnings"])
    gate = next(gate for gate in proof["gates"] if gate["name"] == "beats_buy_and_hold")
    (note,) = (each["message"] for each in proof["warnings"] if each["code"] == "proof.two_sharpes")
    assert f"{gate['value']:.2f}" in note and f"{proof['sealed']['sharpe']:.2f}" in note


def test_ten_leaders_and_twenty_markets_fit_in_a_result(lab):
    swept = lab.call("run_sandbox_sweep", {"script": "example:rsi2", "dataset": "DEMO_AAPL"})
    assert len(swept["top"]) == 10 and "full_result_file" not in swept
    ids = [bring(lab, market(bars=700, seed=k), f"M{k}")["dataset"]["id"] for k in range(20)]
    for result in (backtest(lab, FOLLOW, None, datasets=ids, robustness=True), prove(lab, FOLLOW, None, datasets=ids)):
        assert len(result["markets"]) == 20 and len(json.dumps(result)) <= MAX_CHARACTERS


@pytest.mark.parametrize("name", ["pyramid", "scale_out", "at_the_close", "limit_dip"])
def test_the_figures_add_up_with_partial_exits_contracts_and_carry(lab, name):
    bring(lab, bars := market(bars=1200))
    owner(lab).set_data("X", point_value=50, fee_per_unit=2, spread_bps=3, long_carry_bps=300)
    result = backtest(lab, (Path(__file__).parents[1] / "engine" / "rules" / f"{name}.arena").read_text("utf-8"))
    metrics, rows, curve = result["metrics"], pd.read_csv(result["trades_file"]), equity_of(result)
    gain = curve.equity.iloc[-1] - curve.equity.iloc[0]
    assert metrics["avg_trade"] * metrics["trades"] + metrics["open_pnl"] == pytest.approx(gain)
    assert (metrics["long"]["trades"], metrics["long"]["win_rate"]) == (metrics["trades"], metrics["win_rate"])
    assert (50 * rows.qty * (rows.exit_price - rows.entry_price) - rows.fees).tolist() == pytest.approx(
        rows.pnl.tolist()
    )
    assert curve.position.max() == {"pyramid": 3, "scale_out": 2}.get(name, 1)
    if name == "at_the_close":  # the entry's bar was over before the trade began
        index = {iso(time): at for at, time in enumerate(bars.time)}
        for row in rows[rows.exit_reason != "open"].itertuples():
            first, last = index[row.entry_time] + 1, index[row.exit_time]
            highest = max(row.entry_price, row.exit_price, bars.open[last], *bars.high[first:last])
            assert row.best_excursion == pytest.approx(highest / row.entry_price - 1, abs=1e-3)


def test_late_fills_on_the_general_tier_are_one_more_attempt(lab):
    text = (Path(__file__).parents[1] / "engine" / "rules" / "limit_dip.arena").read_text("utf-8")
    result = backtest(lab, text, "NOISE", fee_bps=500, robustness=True)
    assert result["robustness"]["break_even_bps"] is None and result["attempts"] == {"new": 2, "total": 2}
    assert result["robustness"]["delayed"]["net_return"] != result["metrics"]["net_return"]
    assert backtest(lab, text, "NOISE", fee_bps=500, robustness=True)["attempts"] == {"new": 0, "total": 2}


def test_the_robustness_of_a_rule_without_trades_says_so(lab):
    bring(lab, market(bars=1000))
    first, params = backtest(lab, script("close < 0"), robustness=True)["robustness"]["readings"]
    assert "no trades" in first and params.startswith("Params")
