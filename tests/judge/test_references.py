"""A rule that reads another market: its seal, its openings, its replays, and the calendars that could name bars."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from arenalab import Lab
from arenalab.calibration.references import FOLLOW_THE_WEST, east_and_west
from arenalab.core.errors import Code
from arenalab.core.times import iso, parse_time
from arenalab.data.markets import Market
from arenalab.ledger import attempts
from arenalab.ledger.database import Ledger
from arenalab.ledger.records import Opening
from tests.support.markets import (
    PRICES,
    as_file,
    backtest,
    bring,
    codes,
    every,
    failed,
    follow,
    gates,
    market,
    owner,
    part,
    prove,
    refused,
    script,
    trades,
)

OWN, OTHER = market("trend", 4000, 0), market("trend", 4000, 7)
FILTER = 'ON("R:1d", RSI(5)) > 8'
RULE = script(f"close > EMA(15) and {FILTER}", f"close < EMA(15) and {FILTER}")


def changed_from(bars, index):
    factor = np.where(np.arange(len(bars)) >= index, np.random.default_rng(3).uniform(1.2, 1.3, len(bars)), 1)
    return replace(bars, **{name: getattr(bars, name) * factor for name in PRICES})


def both(lab, own=OWN, other=OTHER, holdout=0.3):
    bring(lab, own)
    owner(lab).import_data(as_file(lab, other), "R", holdout=holdout)
    return lab


def openings(lab):
    with Ledger.open(lab.home) as ledger:
        return [(row.symbol, row.number) for row in ledger.rows(Opening)]


def explored(lab, symbol):
    with Ledger.open(lab.home) as ledger:
        return attempts.explored(ledger, [symbol]), Market.of(ledger, symbol).attempts(ledger)


@pytest.mark.parametrize(("holdout", "cut"), [(0.5, 2000), (0.1, 2800)])
def test_no_sealed_bar_of_either_market_changes_any_result(tmp_path, holdout, cut):
    def everything(lab):
        rule, pattern = script('ON("R:1d", close > SMA(n))', None, params="n: min=3 max=6"), 'ON("R:1d", ROC(1)) > 0'
        run = backtest(lab, rule)
        assert run["window"]["bars"] == cut
        assert ("run.reference_sealed" in codes(run["warnings"])) == (cut == 2000)
        session = lab.call("start_autoresearch", {"dataset": "X"})["session_id"]
        submitted = lab.call("submit_autoresearch_script", {"session_id": session, "script": rule})
        lab.call("abandon_autoresearch", {"session_id": session})
        chart = lab.call("show_chart", {"dataset": "X", "script": rule, "condition": pattern})
        assert chart["window"]["bars"] == cut
        return [
            *(trades(run), run["metrics"], submitted["score"], prove(lab, rule, dry_run=True)["training"]),
            lab.call("run_sandbox_sweep", {"script": rule, "dataset": "X"})["top"],
            lab.call("measure_pattern", {"condition": pattern, "dataset": "X"})["horizons"],
            Path(chart["chart_file"]).read_bytes(),
        ]

    plain = both(Lab(tmp_path / "a" / "home"), holdout=holdout)
    changed = both(Lab(tmp_path / "b" / "home"), changed_from(OWN, cut), changed_from(OTHER, cut), holdout)
    assert everything(plain) == everything(changed)
    (_, until), counted = explored(plain, "R")
    assert (OTHER.time[cut - 2] < until <= OTHER.time[cut], counted, openings(plain)) == (True, 0, [])


def test_dates_past_the_references_seal_are_refused(lab):
    with refused(Code.PERIOD_SEALED):
        backtest(both(lab, holdout=0.5), RULE, start=iso(OWN.time[2100]))


def test_other_bars_of_the_reference_make_a_new_attempt(lab):
    assert [backtest(both(lab) if not k else lab, RULE)["attempts"]["new"] for k in range(2)] == [1, 0]
    owner(lab).set_data("R", closes_at="16:00")
    assert backtest(lab, RULE)["attempts"]["new"] == 1


def test_a_proof_opens_both_once_and_replays_the_stored_version(lab):
    proof = prove(both(lab, part(OWN, stop=3700), part(OTHER, stop=3700)), RULE)
    assert (proof["verdict"], openings(lab)) == ("survives", [("X", 1), ("R", 1)])
    assert prove(lab, RULE)["proof_id"] == proof["proof_id"] and len(openings(lab)) == 2
    exported = lab.call("export_sandbox_pine", {"proof_id": proof["proof_id"]})
    assert "request.security" in exported["pine"]
    bring(lab, OWN), bring(lab, OTHER, "R")
    assert lab.call("recheck_proof", {"proof_id": proof["proof_id"]})["fresh_bars"] == 300
    with Ledger.open(lab.home) as ledger:
        assert Market.of(ledger, "R").seen_until(ledger) == OTHER.until
    owner(lab).remove_data("R")
    again = lab.call("export_sandbox_pine", {"proof_id": proof["proof_id"]})
    assert (again["export_id"], again["pine"]) == (exported["export_id"], exported["pine"])


def test_new_sealed_bars_of_the_reference_alone_cost_another_opening(lab):
    prove(both(lab, other=part(OTHER, stop=3900)), RULE)
    bring(lab, OTHER, "R")
    second = prove(lab, RULE)
    assert openings(lab) == [("X", 1), ("R", 1), ("X", 2), ("R", 2)]
    assert failed(second) == {"seal_budget"} and "imported after an earlier opening" in " ".join(second["reasons"])


def test_the_references_openings_raise_the_bar(lab):
    prove(both(lab), follow(15), "R")
    assert prove(lab, RULE, dry_run=True)["z_needed"] == 3.8
    assert (prove(lab, RULE)["blind"], openings(lab)[1:]) == (False, [("X", 1), ("R", 2)])


def test_a_market_that_is_traded_and_read_is_opened_once(lab):
    proof = prove(both(lab), RULE, None, datasets=["X", "R"])
    assert (proof["seal_opened"], openings(lab)) == (True, [("X", 1), ("R", 1)])
    assert lab.call("export_sandbox_pine", {"proof_id": proof["proof_id"]})["judged"]


def test_a_research_session_guards_what_it_reads_and_what_reads_it(lab):
    session = both(lab).call("start_autoresearch", {"dataset": "R"})["session_id"]
    with refused(Code.TEST_PERIOD_SEALED):
        prove(lab, RULE)
    lab.call("abandon_autoresearch", {"session_id": session})
    session = lab.call("start_autoresearch", {"dataset": "X"})["session_id"]
    lab.call("submit_autoresearch_script", {"session_id": session, "script": RULE})
    with refused(Code.TEST_PERIOD_SEALED):
        prove(lab, follow(15), "R")
    assert openings(lab) == []
    assert lab.call("finish_autoresearch", {"session_id": session})["seal_opened"]
    assert openings(lab) == [("X", 1), ("R", 1)]


def test_a_session_ends_in_a_report_even_if_its_rule_has_no_pine(lab):
    session = both(lab, other=every(OTHER, "1w", OWN.time[0])).call("start_autoresearch", {"dataset": "X"})[
        "session_id"
    ]
    lab.call("submit_autoresearch_script", {"session_id": session, "script": RULE.replace("R:1d", "R:1w")})
    report = lab.call("finish_autoresearch", {"session_id": session})["report_file"]
    assert "There is no Pine for this rule" in Path(report).read_text(encoding="utf-8")


def test_a_reference_that_cannot_serve_is_named(lab):
    bring(lab, OWN)
    assert "script.reference" in codes(lab.call("validate_sandbox_strategy", {"script": RULE})["warnings"])
    with refused("data.not_found"):
        backtest(lab, RULE)
    flat = part(replace(OTHER, **dict.fromkeys(PRICES, OTHER.close)), stop=2000)
    owner(lab).import_data(as_file(lab, flat), "R", holdout=0)
    assert "run.reference_stale" in codes(backtest(lab, RULE)["warnings"])
    with refused("data.missing_column"):
        backtest(lab, script('ON("R:1d", ATR(5) > ATR(9))'))
    with refused("data.too_short"):
        prove(lab, RULE)


def test_a_later_close_shows_nothing_unless_its_time_is_set_wrong(lab):
    for symbol, bars in zip(("EAST", "WEST"), east_and_west(np.random.default_rng(0), 3000), strict=True):
        owner(lab).import_data(as_file(lab, bars), symbol, timezone=bars.timezone, fee_bps=0)
    named = FOLLOW_THE_WEST.replace("capital", "asset: EAST\ncapital")

    def look():
        run = backtest(lab, named, "EAST")
        readback = lab.call("validate_sandbox_strategy", {"script": named})["readback"]
        return run["score"] > 4, "run.reference_leads" in codes(run["warnings"]), "only from the next date" in readback

    assert look() == (False, False, True)
    owner(lab).set_data("EAST", closes_at="15:00"), owner(lab).set_data("WEST", closes_at="16:00")
    assert look() == (False, False, False)
    owner(lab).set_data("WEST", closes_at="00:30")
    assert look() == (True, True, False)


@pytest.mark.parametrize(
    ("condition", "barred"),
    [
        ("month != 13", True),
        ("weekdays_left < 23", True),
        ("not BARSSINCE(close < LOWEST(low, 60)[1]) == 9", True),
        ("BARSSINCE(close > open) < 99", False),
    ],
)
def test_a_calendar_cannot_survive_once_the_seal_was_opened(lab, condition, barred):
    bring(lab, OWN)
    prove(lab, follow(15))
    second = prove(lab, script(f"close > EMA(14) and {condition}", "close < EMA(14)"))
    assert (second["opening"], failed(second)) == (2, {"seal_budget"} if barred else set())


@pytest.mark.parametrize(
    "memory", ["BARSSINCE({}) > 5", "close > VALUEWHEN({}, close) / 99", 'HTF("1w", BARSSINCE({})) > 1']
)
def test_a_count_from_the_first_bar_is_a_long_warm_up(lab, memory):
    bring(lab, OWN)
    proof = prove(lab, script(f"close > EMA(14) and {memory.format('not close[1] > 0')}", "close < EMA(14)"))
    assert (proof["seal_opened"], gates(proof)["expected_events"]["value"]) == (False, 0)


def test_sunday_evening_as_a_day_of_its_own_gets_a_warning(lab):
    hours = every(OWN, "1h", parse_time("2024-01-07T22:00", "start"))
    bring(lab, hours.take(np.flatnonzero(np.arange(len(hours)) % 168 < 120)))
    rule = script('close > HTF("1d", high)')
    assert "run.trading_day" in codes(backtest(lab, rule)["warnings"])
    assert "run.trading_day" not in codes(backtest(lab, follow(9))["warnings"])
    owner(lab).set_data("X", day_starts="22:00")
    assert "run.trading_day" not in codes(backtest(lab, rule)["warnings"])
