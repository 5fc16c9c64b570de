from itertools import pairwise
from pathlib import Path

import pytest

from arenalab.core.times import iso
from arenalab.data import datasets
from arenalab.languages.arena import examples
from arenalab.ledger.database import Ledger
from tests.support.markets import bring, every, market, refused, trades
from tests.support.pine_rules import faults


@pytest.mark.parametrize("name", examples.listing())
def test_each_example_is_clean_trades_and_is_judged_and_exported(lab, name):
    guide = lab.start_here(name)
    assert name in guide.examples and guide.example.startswith(f"# {guide.examples[name]}")
    valid = lab.call(guide.next[0].tool, guide.next[0].arguments)
    assert (valid["warnings"], valid["script_id"]) == ([], lab.validate_sandbox_strategy(name).script_id)
    dataset = "DEMO_IBM:1d"
    if "intraday" in guide.examples[name]:
        dataset = "X"
        bring(lab, every(market(), "1h"))
    assert lab.run_sandbox_backtest(name, dataset).metrics.trades >= 5
    proof = lab.prove_sandbox_script(name, dataset)
    assert faults(Path(lab.export_sandbox_pine(proof.proof_id).pine_file).read_text("utf-8")) == []


def test_every_kind_of_rule_has_examples():
    assert {about.partition(":")[0] for about in examples.listing().values()} == {
        "Trend",
        "Breakout",
        "Reversion",
        "Seasonal",
        "Another market",
    }


def test_an_unknown_example_is_named(lab):
    with refused("request.not_found") as caught:
        lab.validate_sandbox_strategy("example:../turtles")
    assert "example:turtle" in caught.value.hint


@pytest.mark.parametrize(("dataset", "share"), [("NOISE:1d", 0.98), ("DEMO_IBM:1d", 0.95)])
def test_month_start_enters_on_the_months_first_bar(lab, dataset, share):
    """The rest are months that end on a holiday or a leap day."""
    with Ledger.open(lab.home) as ledger:
        dates = [iso(time)[:10] for time in datasets.find(ledger, dataset).times(ledger)]
    firsts = {today for before, today in pairwise(dates) if before[:7] != today[:7]}
    run = lab.call("run_sandbox_backtest", {"script": "example:month_start", "dataset": dataset})
    entered = [trade["entry_time"][:10] for trade in trades(run)]
    assert sum(date in firsts for date in entered) > share * len(entered) > 50
