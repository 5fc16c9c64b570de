import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from arenalab import Lab
from arenalab.core.progress import Progress
from arenalab.core.synthetic import plain_bars
from arenalab.ir.grid import Grid
from arenalab.judge.research import NodeScorer
from arenalab.languages.arena.parser import parse
from arenalab.ledger import tree
from arenalab.ledger.database import Ledger
from arenalab.ledger.records import Node
from arenalab.research import background
from tests.support.markets import (
    FOLLOW,
    backtest,
    bring,
    failed,
    follow,
    gates,
    listed,
    market,
    owner,
    prove,
    refused,
    scaled,
    script,
)

SESSION_TOOLS = {
    "submit_autoresearch_script": {"script": FOLLOW},
    "run_autoresearch": {},
    "abandon_autoresearch": {},
    "get_autoresearch": {},
    "finish_autoresearch": {},
}


@pytest.fixture
def session(lab):
    bring(lab, market(bars=3000))
    key = lab.start_autoresearch("X", goal="a trend").session_id
    yield key
    if lab.get_autoresearch(key).state == "running":
        lab.abandon_autoresearch(key)


def nodes(lab):
    with Ledger.open(lab.home) as ledger:
        return [
            (node.step, node.parent, node.script, node.params, node.score, node.in_market) for node in ledger.rows(Node)
        ]


def wait_until(holds):
    deadline = time.monotonic() + 300
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_a_reply_says_why_a_rule_was_kept_or_not(lab, session):
    def submit(text, **more):
        return lab.submit_autoresearch_script(session, text, **more)

    first = submit(script("close > EMA(3)"), note="slow trend")
    assert (first.kept, first.duplicate, first.attempts.new, first.best.node_id) == (True, False, 1, first.node_id)
    better = submit(FOLLOW, parent=first.node_id)
    assert better.kept and better.score > first.score and better.best.script.count("EMA(") == 2
    assert better.score == backtest(lab, FOLLOW, params=better.params)["score"] - 0.75
    assert [
        (each.kept, word in each.reason)
        for each, word in (
            (submit(script("close > EMA(4)"), parent=better.node_id), "parent"),
            (submit(script("close < EMA(9)")), "no money"),
            (submit(script("ROC(1) > 5")), "independent trade"),
        )
    ] == [(False, True)] * 3
    status = lab.get_autoresearch()
    assert (status.attempts, status.improvements, status.best, status.sealed_bars_read) == (8, 2, better.best, 0)


def test_duplicates_and_invalid_scripts_are_no_attempts(lab, session):
    first = lab.submit_autoresearch_script(session, FOLLOW)
    again = lab.submit_autoresearch_script(session, FOLLOW.replace("Test", "Again"))
    assert (again.duplicate, again.node_id, again.attempts.total) == (True, first.node_id, 4)
    with refused("script.unknown_name"):
        lab.submit_autoresearch_script(session, script("closed > 1"))
    with refused("request.not_found"):
        lab.submit_autoresearch_script(session, follow(7), parent="node_99")
    assert listed(lab)["attempts"] == 4


def test_validation_vetoes_a_rule_whose_edge_is_gone(lab):
    trend = market(bars=1500)
    zigzag = np.resize([0.01, -0.01], 1500)
    bring(lab, plain_bars(np.append(np.log(trend.close / trend.open), zigzag / 10)))
    reply = lab.submit_autoresearch_script(lab.start_autoresearch("X").session_id, script("close > EMA(30)"))
    assert (reply.score > 2, reply.validation_score < 0, reply.kept, reply.best) == (True, True, False, None)


def test_finishing_proves_the_best_rule_once_with_every_attempt_counted(lab, session):
    best = lab.submit_autoresearch_script(session, FOLLOW)
    lab.submit_autoresearch_script(session, script("RSI(n) > 60", params="n: min=2 max=21"))
    leader = lab.get_autoresearch().best
    proof = lab.call("finish_autoresearch", {"session_id": session})
    assert (proof["verdict"], proof["params"], proof["attempts"]) == (
        "survives",
        leader.params,
        {"new": 0, "total": 24},
    )
    assert best.kept and gates(proof)["validation"]["passed"] and len(proof["folds"]) == 5 and proof["pbo"] is not None
    with refused("autoresearch.session_closed") as second:
        lab.finish_autoresearch(session)
    assert second.value.details == {"proof_id": proof["proof_id"]}
    report = Path(proof["report_file"])
    page = report.read_bytes()
    report.unlink()
    assert (
        lab.call("get_proof", second.value.details) == proof and report.read_bytes() == page and session in report.name
    )
    status = lab.get_autoresearch(session)
    assert (status.state, status.sealed_bars_read, listed(lab)["openings"]) == ("finished", 900, 1)


def test_a_session_that_kept_nothing_opens_nothing(lab, session):
    with refused("request.invalid_argument"):
        lab.finish_autoresearch(session)
    lab.submit_autoresearch_script(session, script("close < EMA(9)"))
    proof = lab.call("finish_autoresearch", {"session_id": session})
    assert (proof["verdict"], proof["seal_opened"]) == ("mirage", False) and "validation" in failed(proof)


@pytest.mark.parametrize("tool", SESSION_TOOLS)
def test_the_fence(lab, session, tool):
    good = {"session_id": session, **SESSION_TOOLS[tool]}
    for code, names in (
        ("test_period_sealed", "start end holdout"),
        ("band_fixed", "dataset timeframe fee_bps slippage_ticks"),
    ):
        for name in names.split():
            with refused(f"autoresearch.{code}"):
                lab.call(tool, {"surprise": 1, **good, name: "1"})
    assert lab.abandon_autoresearch(session).attempts == 0
    if tool != "get_autoresearch":
        with refused("autoresearch.session_closed"):
            lab.call(tool, good)


def test_an_open_session_holds_the_whole_market_for_every_process(lab, session):
    bring(lab, scaled(market(bars=3000), 2), "TWIN")
    other = Lab(lab.home.root)
    lab.submit_autoresearch_script(session, FOLLOW)
    for reach in (
        lambda: prove(other, FOLLOW, "TWIN"),
        lambda: backtest(other, FOLLOW, end="2999-01-01"),
        lambda: owner(other).unseal_data("X"),
    ):
        with refused("autoresearch.test_period_sealed"):
            reach()
    assert other.start_autoresearch("X").session_id == session
    with refused("autoresearch.band_fixed"):
        other.start_autoresearch("TWIN")
    assert (other.abandon_autoresearch(session).attempts, listed(lab)["openings"]) == (4, 0)
    with refused("proof.costs_too_low"):
        other.start_autoresearch("X", fee_bps=0)
    assert prove(other, follow(11))["attempts"]["total"] == 5


def searched(folder, *limits, seed=3):
    lab = Lab(folder / "home")
    bring(lab, market(bars=1500))
    for limit in limits:
        owner(lab).research("X", max_attempts=limit, seed=seed, keep_open=True)
    return lab


def test_a_search_obeys_max_attempts_and_repeats_from_its_seed(tmp_path):
    first, same, other = (searched(tmp_path / name, 700, seed=seed) for name, seed in (("a", 3), ("b", 3), ("c", 4)))
    assert listed(first)["attempts"] == 700
    assert nodes(first) == nodes(same) != nodes(other)


def test_the_search_covers_the_language_and_mutates_an_ais_script_too(lab):
    bring(lab, market("sessions_trend", 2000))
    session = lab.start_autoresearch("X").session_id
    own = lab.submit_autoresearch_script(session, script("close > WMA(9)", "close < WMA(9)", "signal_exit: off"))
    owner(lab).research("X", max_attempts=20_000, keep_open=True)
    text = " ".join(node[2] for node in nodes(lab))
    assert all(
        word in text for word in ("EMA", "RSI", "DONCHIAN", "volume", "hour", "short_entry", "timeout", "p1", "HTF")
    )
    assert own.kept and lab.get_autoresearch().warnings == []
    assert any(parent == 1 for _, parent, *_ in nodes(lab))


@pytest.mark.parametrize("short", ["dayofweek == day", "close > 0 * SMA(day + 7)"])
def test_the_labs_own_search_keeps_no_roundabout_way_to_trade_a_weekday(lab, short):
    """Short on the six other days, by the clock or by a holding time that happens to keep in step with it."""
    bring(lab, market("weekday", 6300))
    key = lab.start_autoresearch("X").session_id
    with Ledger.open(lab.home) as ledger:
        scorer = NodeScorer(ledger, tree.session(ledger, key), Progress())
        grid = Grid.whole(parse(script(None, short, "timeout: 6", params="day: min=1 max=7")))
        node = scorer.grow(grid, None, "", step=0).node
    assert (node.score > 4, node.validation > 0, node.kept) == (True, True, False)


def test_a_background_search_outlives_its_starter_and_resumes_after_a_kill(tmp_path):
    expected = nodes(searched(tmp_path / "whole", 7000))
    lab = searched(tmp_path / "killed")
    session = lab.start_autoresearch("X").session_id
    call = "import sys, arenalab; arenalab.Lab(sys.argv[1]).run_autoresearch(sys.argv[2], max_attempts=7000, seed=3)"
    subprocess.run([sys.executable, "-c", call, lab.home.root, session], check=True)
    wait_until(lambda: len(nodes(lab)) > 20)
    os.kill(
        int((lab.home.jobs / f"{session}.pid").read_text(encoding="utf-8")), getattr(signal, "SIGKILL", signal.SIGTERM)
    )
    assert len(nodes(lab)) < len(expected)
    wait_until(lambda: lab.get_autoresearch(session).state == "open")
    assert nodes(lab) == expected and listed(lab)["attempts"] == 7000 and owner(lab).audit().ok


def test_a_search_obeys_minutes_and_finishing_stops_one(lab, session):
    assert lab.run_autoresearch(session, minutes=0.001).state == "running"
    wait_until(lambda: lab.get_autoresearch(session).state == "open")
    lab.run_autoresearch(session, minutes=60)
    wait_until(lambda: lab.get_autoresearch(session).best)
    proof = lab.finish_autoresearch(session)
    with background.lock(lab.home, session).acquire(timeout=120):
        assert listed(lab)["attempts"] == proof.attempts.total


def test_the_summary_compares_luck_with_the_score_before_its_penalty(lab, session):
    two_parts = script("close > EMA(12) and RSI(5) > 1", "close < EMA(12) and RSI(5) > 1")
    submitted = lab.submit_autoresearch_script(session, two_parts)
    shown = f"is {submitted.score + submitted.penalty:.2f} ({submitted.score:.2f} after the penalty"
    assert submitted.penalty > 0 and shown in lab.get_autoresearch(session).summary
