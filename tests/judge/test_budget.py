"""An AI that wants a `survives`, and has only the tools."""

import numpy as np

from arenalab import Lab
from arenalab.core.times import parse_time
from tests.support.markets import (
    FOLLOW,
    as_file,
    backtest,
    bring,
    failed,
    follow,
    gates,
    listed,
    market,
    owner,
    prove,
    script,
)


def test_each_opening_is_stricter_and_the_sixth_cannot_survive(lab):
    bring(lab, market(bars=8000))
    proofs = [prove(lab, follow(n)) for n in range(12, 18)]
    assert [gates(proof)["significance"]["threshold"] for proof in proofs] == [3.2, 3.8, 4.3, 4.7, 5.1, 5.1]
    assert [proof["verdict"] for proof in proofs] == ["survives"] * 5 + ["inconclusive"]
    assert ["not blind" in str(proof["reasons"]) for proof in proofs] == [False] + [True] * 5
    assert (failed(proofs[5]), proofs[5]["home_openings"], listed(lab)["openings"]) == ({"seal_budget"}, 6, 6)


def test_two_hundred_proofs_on_noise_give_no_survivor(tmp_path):
    """Its training has a real trend, so that every proof gets past the training gates and opens the seal."""
    lab = Lab(tmp_path / "home", reports=False)
    owner(lab).import_data(as_file(lab, market("ends_at_seal", 4000)), "X", fee_bps=0)
    rules = [
        script(f"close > {kind}({n})", f"close < {kind}({n})")
        for kind in ("SMA", "EMA", "WMA", "RMA")
        for n in range(3, 53)
    ]
    proofs = [prove(lab, rule) for rule in rules]
    assert not [proof for proof in proofs if proof["verdict"] == "survives"]
    assert listed(lab)["openings"] > 150


def test_a_level_is_allowed_only_while_blind(lab):
    bring(lab, market(bars=8000))
    level = "close > EMA({}) and log(close) > -20"
    assert prove(lab, script(level.format(12), "close < EMA(12)"))["verdict"] == "survives"
    assert failed(prove(lab, script(level.format(13), "close < EMA(13)"))) == {"seal_budget"}


def test_a_rule_that_lists_the_bars_an_opening_showed_cannot_survive(lab):
    """It names each good day by the exact return of the day before, which involves no absolute price."""
    bars = market("ends_at_seal", 3000)
    owner(lab).import_data(as_file(lab, bars), "X", fee_bps=0)
    assert prove(lab, follow(15))["seal_opened"]
    change = 100 * (bars.close[1:] / bars.close[:-1] - 1)
    best = [at for low, high in ((0, 2098), (2100, 2997)) for at in low + np.argsort(-change[low + 1 : high + 1])[:45]]
    listing = " or ".join(f"abs(ROC(1) - {change[at]:.9f}) < 0.00000001" for at in best)
    proof = prove(lab, script(listing, None, "timeout: 1 bars"))
    assert gates(proof)["significance"]["value"] > 5
    assert (proof["verdict"], failed(proof)) == ("inconclusive", {"seal_budget", "real_fills"})


def test_nothing_lowers_the_count(lab):
    bring(lab, market())

    def sweep(low, high, **more):
        text = FOLLOW.replace("min=10 max=25", f"min={low} max={high}")
        return lab.call("run_sandbox_sweep", {"script": text, "dataset": "X", **more})["attempts"]

    assert [sweep(10, 25), sweep(20, 45), sweep(10, 45)] == [
        {"new": n, "total": t} for n, t in ((4, 4), (4, 8), (0, 8))
    ]
    respelt = 'strategy "Other"\nlet:\n\tmean: ema(close, 5 * 4)\n'
    respelt += "short_entry:\n\tcondition: mean > price\nentry:\n\tcondition: mean < price"
    assert backtest(lab, respelt)["attempts"] == {"new": 0, "total": 8}
    assert [sweep(10, 25, fee_bps=6)["new"], sweep(10, 25, start="1986-01-01")["new"]] == [4, 4]
    assert prove(lab, FOLLOW)["attempts"] == {"new": 0, "total": 16}


def test_pbo_reads_the_markets_other_attempts_whichever_way_they_came(tmp_path):
    grid = script("RSI(n) < level", None, "timeout: 3 bars", params="n: min=2 max=61\n    level: min=20 max=79")
    found = []
    for name, halves in (("whole", ["min=2 max=61"]), ("split", ["min=32 max=61", "min=2 max=31"])):
        lab = Lab(tmp_path / name)
        bring(lab, market("random_walk", 1500))
        assert prove(lab, follow(9), dry_run=True)["pbo"] is None
        for half in halves:
            lab.run_sandbox_sweep(grid.replace("min=2 max=61", half), "X", top=1)
        found.append(prove(lab, follow(9), dry_run=True)["pbo"])
    assert found[0] == found[1] is not None


def test_the_engine_sees_no_sealed_bar_before_a_proof_opens_the_seal(lab, monkeypatch):
    from arenalab.engine.signals.compute import Signals

    seal, latest, build = parse_time(bring(lab, market())["dataset"]["sealed_from"], ""), [], Signals.__init__

    def watched(self, bars, *rest):
        assert all(getattr(bars, name).base is None for name in ("open", "close")) or bars.time[-1] >= seal
        latest.append(bars.time[-1])
        build(self, bars, *rest)

    monkeypatch.setattr(Signals, "__init__", watched)
    backtest(lab, script("close < 0"))
    lab.run_sandbox_sweep(FOLLOW, "X")
    lab.export_sandbox_pine(script=FOLLOW, dataset="X")
    prove(lab, FOLLOW, dry_run=True)
    session = lab.start_autoresearch("X").session_id
    lab.submit_autoresearch_script(session, follow(7))
    lab.abandon_autoresearch(session)
    assert latest and max(latest) < seal and listed(lab)["openings"] == 0
    prove(lab, FOLLOW)
    assert max(latest) >= seal and listed(lab)["openings"] == 1
