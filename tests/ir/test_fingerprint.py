"""The ledger stores fingerprints and variant hashes, so what they ignore, and their values, are fixed."""

import pytest

from arenalab.ir.fingerprint import fingerprint, variant_hashes
from arenalab.ir.grid import Grid
from arenalab.languages.arena.parser import parse

SCRIPT = """strategy "Pinned"
params:
    fast: min=10 max=30 step=10 default=20
    stop: min=1 max=2 step=0.5
let:
    calm: ADX(14) < 25
entry:
    condition: EMA(fast) crosses above SMA(50) and calm and hour != fast
short_entry:
    condition: close[1] == open or not regime == BULL
    size: 2 units
exit:
    stop_loss: stop%
    take_profit: 3 * ATR(14)
    timeout: 12 bars
"""


def identity(text):
    rule = parse(text)
    return fingerprint(rule, rule.defaults), int(variant_hashes(Grid.single(rule))[0])


def changed(*pairs):
    text = SCRIPT
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    return text


def test_the_values_never_change():
    assert identity(SCRIPT) == ("5daac49ba6b5fe055e507f5f30ae658c8668c83ccca2aa15dbed6020692bef0f", 5237240339536280364)


@pytest.mark.parametrize(
    "change",
    [
        ("Pinned", "Other"),
        ('"Pinned"', '"Pinned" version 1.1\nasset: X\ntimeframe: 1d\ncapital: 1e4\ntags: a # b'),
        ("calm", "quiet", "fast", "f"),
        ("and calm", "and ADX(14) < 25"),
        ("EMA(fast) crosses above SMA(50) and calm", "calm and (calm and EMA(fast) crosses above SMA(50))"),
        ("close[1] == open or not regime == BULL", "regime != BULL or close[1] == open"),
        ("EMA(fast) crosses above SMA(50)", "SMA(price, 50) crosses below EMA(fast)"),
        ("ADX(14) < 25", "20 + 5.0 > ADX(14)"),
        ("close[1] == open", "open == close[1]"),
        ("hour != fast", "20 != hour"),
        ("    stop: min=1 max=2 step=0.5\n", "", "stop%", "1%"),
        ("max=30", "max=90"),
        ("12 bars", "12\n    cooldown: 0\n    arm: on_fill\n    signal_exit: off"),
        ("short_entry:", "    size: 100%\nshort_entry:"),
    ],
)
def test_these_change_nothing(change):
    assert identity(changed(*change)) == identity(SCRIPT)


def test_each_of_these_is_another_rule():
    changes = [
        ('"Pinned"', '"Pinned"\ncapital: 10001'),
        ("default=20", "default=30"),
        ("< 25", "<= 25"),
        ("< 25", "> 25"),
        ("above", "below"),
        ("and calm", "or calm"),
        ("== open", "!= open"),
        ("== open", ">= open"),
        ("[1]", "[2]"),
        ("BULL", "BEAR"),
        ("2 units", "2%"),
        ("stop%", "stop ticks"),
        ("stop%", "stop"),
        ("stop_loss", "trailing_stop"),
        ("3 * ATR(14)", "14 * ATR(3)"),
        ("3 * ATR(14)", "3 / ATR(14)"),
        ("3 * ATR(14)", "ATR(14) / 3"),
        ("timeout", "cooldown"),
        ("12 bars", "12\n    arm: next_bar"),
        ("12 bars", "12\n    signal_exit: on_entry_failure"),
        ("12 bars", "12\nshort_exit:\n    timeout: 12"),
        ("\nentry", "\nlong", "short_entry", "entry", "\nlong", "\nshort_entry"),
    ]
    fingerprints, hashes = zip(identity(SCRIPT), *(identity(changed(*change)) for change in changes), strict=True)
    assert len(set(fingerprints)) == len(set(hashes)) == len(changes) + 1


def test_a_variant_has_one_hash_in_every_grid():
    rule = parse(SCRIPT)
    grid = Grid.whole(rule)
    hashes = variant_hashes(grid).tolist()
    assert hashes == [variant_hashes(Grid.single(rule, grid.variant(index)))[0] for index in range(9)]
    assert variant_hashes(grid.box([slice(1, 2), slice(None)])).tolist() == hashes[3:6]


def test_a_large_grid_has_no_two_hashes_alike():
    rule = parse(changed("min=10 max=30 step=10", "min=1 max=500", "step=0.5", "step=0.001"))
    assert len(set(variant_hashes(Grid.whole(rule)).tolist())) == 500 * 1001
