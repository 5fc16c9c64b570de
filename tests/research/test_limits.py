"""A research session obeys its user's limits, and shows its runners-up."""

from pathlib import Path

import pytest

from arenalab import Lab
from arenalab.judge.limits import Limits
from tests.support.markets import backtest, bring, codes, follow, market, owner, prove, refused, script, trades

BARS = market(bars=2000)


def test_every_rule_that_the_search_shows_keeps_the_limits(lab):
    bring(lab, BARS)
    limits = {"max_drawdown": 0.15, "side": "short", "min_trades_per_year": 10, "max_trades_per_year": 40}
    status = owner(lab).research("X", max_attempts=3000, keep_open=True, **limits)
    rules = [status.best, *status.runners_up]
    assert status.limits == limits and len({rule.score for rule in rules}) == 4
    assert sorted(rules, key=lambda rule: -rule.score) == rules
    for rule in rules:
        result = backtest(lab, rule.script)
        assert result["metrics"]["max_drawdown"] <= 0.15 and {row["side"] for row in trades(result)} == {"short"}
        assert 10 <= len(trades(result)) / (1399 / 365.25) <= 40
        shown = (rule.net_return, rule.max_drawdown, rule.trades_per_year * 1399 / 365.25)
        again = (result["metrics"]["net_return"], result["metrics"]["max_drawdown"], len(trades(result)))
        assert shown == pytest.approx(again)
    page = Path(lab.finish_autoresearch(status.session_id).report_file).read_text(encoding="utf-8")
    assert "short trades only, a drawdown of at most 15%, at least 10 trades a year, at most 40 trades a year" in page
    assert all(f"a largest drawdown of {rule.max_drawdown:.1%}" in page for rule in status.runners_up)


def test_a_submitted_grid_gives_its_best_variant_within_the_limits_and_none_outside_is_proved(lab):
    bring(lab, BARS)
    key = lab.start_autoresearch("X", max_drawdown=0.05, side="long").session_id
    sized = script("close > EMA(4)\n    size: share%", params="share: min=10 max=100 step=10")
    for text, reason in ((follow(10), "long trades only"), (script("close > EMA(4)"), "drawdown of")):
        result = lab.submit_autoresearch_script(key, text)
        assert not result.kept and reason in result.reason
    with refused("request.invalid_argument"):
        lab.finish_autoresearch(key)
    assert lab.submit_autoresearch_script(key, sized).kept
    assert lab.finish_autoresearch(key).training.max_drawdown <= 0.05


def test_limits_are_checked_and_stay_fixed(lab):
    bring(lab, BARS)
    for bad in ({"max_drawdown": 20}, {"min_trades_per_year": 5, "max_trades_per_year": 4}, {"side": "up"}):
        with refused("request.invalid_argument"):
            lab.start_autoresearch("X", **bad)
    opened = lab.start_autoresearch("X", goal="long only, drawdown under 20%", side="long").to_json()
    assert "autoresearch.limit_not_set" in codes(opened["warnings"])
    assert lab.start_autoresearch("X").limits == {"side": "long"}
    with refused("autoresearch.band_fixed"):
        lab.start_autoresearch("X", side="both")
    with refused("autoresearch.band_fixed"):
        lab.call("run_autoresearch", {"session_id": opened["session_id"], "max_drawdown": 0.5})


@pytest.mark.parametrize(
    ("goal", "named"),
    [
        ("Max DD 15%", "max_drawdown"),
        ("no shorting please", "side"),
        ("at most 2 trades a week", "max_trades_per_year"),
        ("a long-term trend rule, not short-term", None),
    ],
)
def test_a_limit_in_words_is_noticed_unless_it_is_set(goal, named):
    assert [named in note.message for note in Limits().unset_in(goal)] == [True] * bool(named)
    assert not Limits(0.2, "long", None, 100).unset_in(goal)


@pytest.mark.parametrize(
    ("goal", "lacks_a_floor", "lacks_a_cap"),
    [
        ("drawdown under 20%, at most 30 trades a year", False, True),
        ("no more than 2 trades a week", False, True),
        ("at least 10 trades a year with a drawdown under 20%", True, False),
        ("more than 5 trades a month but fewer than 3 trades a day", True, True),
        ("about 50 trades a year", False, False),
    ],
)
def test_one_bound_on_trades_does_not_stand_for_the_other(goal, lacks_a_floor, lacks_a_cap):
    assert bool(Limits(0.2, max_trades_per_year=100).unset_in(goal)) == lacks_a_floor
    assert bool(Limits(0.2, min_trades_per_year=1).unset_in(goal)) == lacks_a_cap


def test_a_search_whose_proof_cannot_survive_says_so_before_it_begins(home, cli):
    lab = Lab(home)
    bring(lab, BARS)
    for length in range(4, 16, 2):
        opened = lab.start_autoresearch("X")
        assert ("autoresearch.cannot_survive" in codes(opened.to_json()["warnings"])) == (length == 14)
        lab.abandon_autoresearch(opened.session_id)
        assert prove(lab, follow(length))["seal_opened"] or length == 14
    assert "autoresearch.cannot_survive" in cli("research", "X", "--max-attempts", "5", "--keep-open").err


def test_the_command_says_what_a_search_costs_before_it_searches(cli):
    ran = cli("research", "PLANTED:1d", "--max-attempts", "50", "--keep-open", "--side", "long")
    assert "autoresearch.raises_the_bar" in ran.err and "long trades only" in ran.out
