"""A home that the release wrote opens whole, and goes on as it would have."""

import json
import shutil
from pathlib import Path

from tests.release.matching import Matcher, read_trades, replay
from tests.release.playing import read_log

CALLS = read_log("calls")
COUNTED = ("run_sandbox_backtest", "run_sandbox_sweep", "measure_pattern", "show_chart")
PROVING = ("prove_sandbox_script", "finish_autoresearch")


def repeatable(*tools):
    steps = [step for step in CALLS if step["again"] and step["tool"] in tools]
    assert {step["tool"] for step in steps} == set(tools)
    return steps


def only(new, old):
    """`new` without the fields that were added since `old`."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {name: only(new[name], value) for name, value in old.items() if name in new}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(only, new, old))
    return new


def test_it_passes_its_audit_and_keeps_every_key(released, reopened):
    assert reopened.command(["audit"])["ok"] is True
    kept = reopened.keys()
    for table, rows in released.keys().items():
        assert rows and kept[table][: len(rows)] == rows, table


def test_every_proof_comes_back_whole_from_the_ledger(released, reopened):
    for folder in ("reports", "trades"):
        shutil.rmtree(reopened.home / folder)
    answers = {step["result"].get("proof_id"): step["result"] for step in CALLS if "report_file" in step["result"]}
    stored = [json.loads(row["body"])["proof"] for row in released.rows("SELECT body FROM proofs")]
    assert {proof["proof_id"] for proof in stored} == set(answers)
    assert {(proof["verdict"], proof["seal_opened"]) for proof in stored} >= {
        ("survives", True),
        ("mirage", True),
        ("mirage", False),
    }
    for proof in stored:
        got, first = reopened.call("get_proof", {"proof_id": proof["proof_id"]}), answers[proof["proof_id"]]
        markets = proof.pop("markets")
        assert only(got, proof) == proof
        files = [(first["trades_file"], got["trades_file"])]
        if len(markets) > 1:
            for kept, old, new in zip(markets, first["markets"], got["markets"], strict=True):
                assert only(new, kept) == kept | {"trades_file": new["trades_file"]}
                files.append((old["trades_file"], new["trades_file"]))
        for old, new in files if proof["seal_opened"] else []:
            trades = read_trades(released.path(old))
            assert only(read_trades(reopened.path(new)), trades) == trades
        assert proof["proof_id"] in Path(reopened.path(got["report_file"])).read_text(encoding="utf-8")


def test_the_same_attempts_are_duplicates(reopened):
    before = reopened.keys()
    for step in repeatable(*COUNTED):
        assert reopened.call(step["tool"], step["arguments"])["attempts"]["new"] == 0, step["name"]
    assert reopened.keys(after=before)["attempts"] == []


def test_a_repeated_proof_is_the_stored_one_and_spends_no_opening(released, reopened):
    before = reopened.keys()
    for step in repeatable(*PROVING):
        stored = {field: step["result"][field] for field in ("proof_id", "verdict", "score", "gates", "sealed")}
        got = reopened.call(step["tool"], step["arguments"])
        if step["tool"] == "finish_autoresearch":  # a second finish is refused, and names the proof
            assert got["error"]["code"] == "autoresearch.session_closed"
            got = reopened.call("get_proof", {"proof_id": got["error"]["proof_id"]})
        assert only(got, stored) == stored, step["name"]
    added = reopened.keys(after=before)
    assert added["openings"] == added["proofs"] == added["attempts"] == []


def test_exports_comparisons_and_rechecks_replay(released, reopened):
    """The comparisons come first, so that they run from the exports that the release stored."""
    shutil.rmtree(reopened.home / "exports")
    before = reopened.keys()
    for step in repeatable("compare_tradingview_trades") + repeatable("export_sandbox_pine", "recheck_proof"):
        expected = {field: value for field, value in step["result"].items() if field != "attempts"}
        got = reopened.call(step["tool"], step["arguments"])
        matcher = Matcher.for_step(step, (released, reopened))
        assert list(matcher.differences(expected, got, "result")) == [], step["name"]
    added = reopened.keys(after=before)
    assert added["openings"] == []
    # The one attempt is the export, from another start, of the proof whose seal stayed shut.
    assert [(row["symbol"], row["count"]) for row in added["attempts"]] == [("WALK", 1)]


def test_the_open_session_finishes_and_work_goes_on(released, reopened):
    found = replay(read_log("later"), released, reopened)
    assert not found, "\n".join(found)
