import json
import re

import numpy as np
import pytest

from arenalab.api.results import MAX_CHARACTERS
from arenalab.core.times import iso
from tests.support.markets import (
    FOLLOW,
    backtest,
    bring,
    codes,
    every,
    follow,
    in_brief,
    listed,
    market,
    owner,
    part,
    refused,
    script,
    trades,
)


def test_the_first_of_each_next_leads_from_start_here_to_a_judged_pine(lab):
    call, walked = {"tool": "start_here", "arguments": {}}, []
    for _ in range(6):
        result = lab.call(call["tool"], call["arguments"])
        walked.append(call["tool"])
        assert result["summary"].endswith(".") and len(json.dumps(result)) <= MAX_CHARACTERS
        call = result["next"][0]
    assert walked[1:] == [
        "list_sandbox_datasets",
        "validate_sandbox_strategy",
        "prove_sandbox_script",  # a mirage, on a real share
        "prove_sandbox_script",
        "export_sandbox_pine",
    ]
    assert (
        result["verdict"] == "survives"
        and result["dataset"] == "PLANTED:1d"
        and result["pine"].startswith("//@version=6")
    )


def test_following_every_next_on_the_users_data_spends_no_opening(lab):
    bring(lab, market())
    waiting = [
        {"tool": "validate_sandbox_strategy", "arguments": {"script": FOLLOW.replace("params:", "asset: X\nparams:")}}
    ]
    done = []
    while waiting:
        if (call := waiting.pop()) not in done:
            done.append(call)
            waiting += lab.call(call["tool"], call["arguments"])["next"]
    assert any(call["arguments"].get("dry_run") for call in done)
    assert (listed(lab)["attempts"], listed(lab)["openings"]) == (4, 0)


def test_the_syntax_that_start_here_teaches_is_a_valid_script_and_names_every_function(lab):
    from arenalab.indicators import TABLE

    guide = lab.start_here()
    assert lab.validate_sandbox_strategy(guide.syntax.split("\n\n")[0]).warnings == []
    assert {name for name, entry in TABLE.items() if entry.public} <= set(re.findall(r"\w+", guide.syntax))
    assert "no investment advice" in guide.notice


def test_a_new_home_lists_the_built_in_markets(lab):
    found = {each.id: each for each in lab.list_sandbox_datasets().datasets}
    assert list(found) == [
        f"{name}:1d" for name in ("DEMO_AAPL", "DEMO_GOOG", "DEMO_IBM", "DEMO_MSFT", "NOISE", "PLANTED")
    ]
    assert [each.synthetic for each in found.values()] == [False] * 4 + [True] * 2
    assert backtest(lab, follow(9), "DEMO_AAPL")["buy_and_hold"]["max_drawdown"] < 0.85  # splits are no crashes


def test_validation_counts_nothing_and_its_id_stands_for_the_script(lab):
    valid = lab.validate_sandbox_strategy(FOLLOW)
    assert (valid.variants, listed(lab, "DEMO_AAPL:1d")["attempts"]) == (4, 0)
    assert backtest(lab, valid.script_id, "NOISE")["metrics"] == backtest(lab, FOLLOW, "NOISE")["metrics"]


def test_buy_and_hold_covers_the_window_whatever_the_warm_up(lab):
    bars = market()
    bring(lab, bars)
    window = {"start": iso(bars.time[100]), "end": iso(bars.time[900])}
    quick, slow = backtest(lab, follow(5), **window), backtest(lab, follow(500), **window)
    assert quick["buy_and_hold"] == slow["buy_and_hold"] and quick["window"]["bars"] == 801
    assert quick["buy_and_hold"]["net_return"] == pytest.approx(bars.close[900] / bars.close[100] - 1)
    assert sum(float(trade["pnl"]) for trade in trades(quick)) == pytest.approx(10_000 * quick["metrics"]["net_return"])
    assert "only a proof" in quick["summary"] and "past" in quick["notice"]


def test_bars_per_year_come_from_the_data(lab):
    bars = every(market(), "4h")
    bring(lab, bars)
    result, returns = backtest(lab, follow(9)), np.diff(bars.close[:2800]) / bars.close[:2799]
    assert result["buy_and_hold"]["sharpe"] == pytest.approx(returns.mean() / returns.std(ddof=1) * (6 * 365.25) ** 0.5)
    assert backtest(lab, follow(9), "DEMO_IBM")["window"]["bars_per_year"] == pytest.approx(252, abs=1)


@pytest.mark.parametrize(
    ("text", "why"),
    [
        (script("close > open and ROC(1) > 50"), "'ROC(1) > 50' never held"),
        (script("ROC(1) > 1 and close < close[1]"), "never held on the same bar"),
        (script("close > open", "close > open"), "long and short fired on the same bar"),
        (script("close > open", None, "stop_loss: close - close"), "distance that was undefined or not above 0"),
        (script("close > open").replace("params:", "capital: 0.0001\nparams:"), "could not pay for one quantity step"),
        (script("close > SMA(5000)"), "needs 4999 bars to warm up"),
    ],
)
def test_a_run_with_no_trades_says_why(lab, text, why):
    result = backtest(lab, text, "PLANTED")
    assert result["metrics"] == {**result["metrics"], "trades": 0, "sharpe": None, "win_rate": None, "net_return": 0}
    assert result["warnings"][0]["code"] == "run.no_trades" and why in result["warnings"][0]["message"]


def test_few_trades_get_a_warning_and_an_open_one_is_marked(lab):
    result = backtest(lab, script("close > 0"), "PLANTED")
    assert "run.few_trades" in codes(result["warnings"])
    assert [trade["exit_reason"] for trade in trades(result)] == ["open"] and result["open_trade"]


def test_a_rule_that_needs_volume_says_so(lab, tmp_path):
    rows = [f"{iso(time)},1,2,1,1.5" for time in market().time[:100]]
    (tmp_path / "bare.csv").write_text("\n".join(["time,open,high,low,close", *rows]), encoding="utf-8")
    lab.import_sandbox_dataset(tmp_path / "bare.csv", "X")
    with refused("data.missing_column"):
        backtest(lab, script("MFI(5) > 50"))


@pytest.mark.parametrize("rank_by", ["score", "sharpe", "net_return"])
def test_a_sweep_ranks_as_single_backtests_do(lab, rank_by):
    bring(lab, part(market("weak_trend"), 0, 1500))
    grid = script("RSI(n) > 55", None, "trailing_stop: away%", params="n: min=2 max=9\n    away: min=1 max=5")
    swept = lab.call("run_sandbox_sweep", {"script": grid, "dataset": "X", "rank_by": rank_by, "top": 3})
    singles = [backtest(lab, grid, params={"n": n, "away": away}) for n in range(2, 10) for away in range(1, 6)]
    singles.sort(key=lambda each: -(each | each["metrics"])[rank_by])
    assert swept["top"] == [{name: in_brief(each)[name] for name in swept["top"][0]} for each in singles[:3]]
    assert (swept["variants"], swept["device"], listed(lab)["attempts"]) == (40, "cpu", 40)


def test_bulk_goes_to_a_file(lab):
    result = lab.call("run_sandbox_sweep", {"script": lab.start_here().example, "top": 200})
    with open(result["full_result_file"], encoding="utf-8") as file:  # noqa: PTH123
        whole = json.load(file)
    assert len(json.dumps(result)) <= MAX_CHARACTERS and len(whole["top"]) == 200
    assert result["top"] == whole["top"][: len(result["top"])] and len(result["top"]) > 15


def test_a_cancelled_sweep_counts_nothing(lab):
    from arenalab import Lab
    from arenalab.core.progress import Progress

    progress = Progress(lambda done, total, message: done and progress.cancelled.set())
    with refused("request.cancelled"):
        Lab(lab.home.root, progress=progress).run_sandbox_sweep(FOLLOW, "NOISE")
    assert listed(lab, "NOISE:1d")["attempts"] == 0
    assert owner(lab).audit().ok
