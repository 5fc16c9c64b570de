"""A research session obeys its user's limits, and shows its runners-up."""

import pytest

from arenalab.judge.limits import Limits
from tests.support.markets import backtest, bring, codes, follow, market, owner, refused, script, trades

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


def test_the_command_says_what_a_search_costs_before_it_searches(cli):
    ran = cli("research", "PLANTED:1d", "--max-attempts", "50", "--keep-open", "--side", "long")
    assert "autoresearch.raises_the_bar" in ran.err and "side long" in ran.out
