"""What a rule says about its own orders."""

from dataclasses import dataclass, fields

import pytest

from arenalab.ir.expr import Expr
from arenalab.ir.rule import FILLS_INSIDE_BAR, Side
from arenalab.languages.arena.parser import parse

BOTH = 'strategy "x"\nentry:\n condition: close > open\nshort_entry:\n condition: close < open\n'


@pytest.mark.parametrize(
    ("exits", "long", "short"),
    [
        ("", False, False),
        ("exit:\n condition: low < low[1]\n timeout: 3\n cooldown: 2\n arm: next_bar", False, False),
        ("exit:\n stop_loss: 1%", True, True),
        ("exit:\n take_profit: 4 ticks\nshort_exit:\n timeout: 3", True, False),
        ("short_exit:\n trailing_stop: ATR(14)", False, True),
    ],
)
def test_only_stops_and_targets_fill_inside_a_bar(exits, long, short):
    rule = parse(BOTH + exits)
    assert (rule.long.fills_inside_bar, rule.short.fills_inside_bar) == (long, short)
    assert rule.fills_inside_bar is (long or short)


def test_every_field_of_a_side_is_classified():
    assert set(FILLS_INSIDE_BAR) == {each.name for each in fields(Side)}


def test_a_field_that_is_not_classified_is_an_error():
    @dataclass(frozen=True)
    class WithLimit(Side):
        added_later: Expr | None = None

    with pytest.raises(KeyError, match="added_later"):
        assert WithLimit(**vars(parse(BOTH).long)).fills_inside_bar
