"""The entry and exit forms of the general tier: where they parse, what they refuse, and what is said about them."""

import pytest

from arenalab.core.errors import LabError
from arenalab.ir.fingerprint import fingerprint
from arenalab.languages.arena.parser import parse
from arenalab.languages.arena.readback import read_back
from arenalab.languages.arena.writer import script_of
from arenalab.passes import lint
from arenalab.passes.scale import absolute_comparisons
from arenalab.passes.tier import general_forms, tier

ENTRY = "entry:\n  condition: close > open\n"


def rule_of(body):
    return parse(f'strategy "x"\n{body}')


@pytest.mark.parametrize(
    ("body", "forms", "words"),
    [
        (ENTRY + "  limit: low\n  valid: 3 bars", ["limit"], "a limit order at low. It waits 3 bars"),
        (
            ENTRY + "  stop: high\n  limit: high * 1.01",
            ["limit", "stop"],
            "a stop order at high, which turns on a limit",
        ),
        (ENTRY + "  fill: close", ["fill: close"], "fills at the signal bar's own close"),
        (ENTRY + "exit:\n  fill: close", ["fill: close"], "at the same close, when it is no longer true"),
        (ENTRY + "  size: (RSI(14))%", ["a size that changes from bar to bar"], "capped at 1 times equity"),
        ("leverage: 3x\n" + ENTRY + "  size: 250%", ["leverage"], "capped at 3 times equity"),
        (ENTRY + "  size: risk 1%\nexit:\n  stop_at: low", ["stop_at"], "a stop at the price low"),
        (ENTRY + "exit:\n  target_at: entry_price * 1.1", ["target_at"], "does not guard the entry bar"),
        (ENTRY + "exit:\n  condition: bars_held > 3", ["bars_held"], "bars_held is above 3"),
        (ENTRY + "exit:\n  breakeven: 1%", ["breakeven"], "has gone 1% beyond it"),
        (ENTRY + "exit:\n  scale_out: 25% at 1%\n  scale_out: 25% at ATR(5)", ["scale_out"], "The rest of a long"),
        (ENTRY + "exit:\n  flat_at: 3:55 pm", ["flat_at"], "at or after 15:55"),
        (ENTRY + 'exit:\n  flat_at: "00:00"', ["flat_at"], "at or after 24:00"),
    ],
)
def test_each_form_takes_the_general_tier_is_read_back_and_is_written_back(body, forms, words):
    rule = rule_of(body)
    assert (tier(rule), general_forms(rule)) == ("general", forms)
    assert words in read_back(rule)
    assert fingerprint(parse(script_of(rule)), {}) == fingerprint(rule, {})


def test_a_form_at_its_default_is_the_rule_without_it():
    spelt_out = rule_of("leverage: 1\npyramiding: 1\n" + ENTRY + "  fill: next_open")
    assert tier(spelt_out) == "fast"
    assert fingerprint(spelt_out, {}) == fingerprint(rule_of(ENTRY), {})
    limit = ENTRY + "  limit: low\n"
    assert fingerprint(rule_of(limit + "  valid: 1 bar"), {}) == fingerprint(rule_of(limit), {})


@pytest.mark.parametrize("key", ["leverage", "pyramiding", "max_entries_per_day"])
@pytest.mark.parametrize(
    "body",
    [
        "{line}\n" + ENTRY,
        ENTRY + "{line}",
        ENTRY + "  {line}\n  and low > 0",
        ENTRY + "exit:\n  timeout: 3\n  {line}",
        "let:\n  a: 1\n{line}\n" + ENTRY,
        "params:\n  n: min=1 max=3\n{line}\nentry:\n  condition: close > SMA(n)",
        "params:\nn: min=1 max=3\n{line}\nentry:\ncondition: close > SMA(n)",
    ],
)
def test_a_root_field_parses_wherever_it_is_put(key, body):
    assert getattr(rule_of(body.format(line=f"{key}: 2")), key) == 2


def test_a_let_with_the_name_of_a_new_word_stays_a_let():
    used = rule_of("let:\n  Entry_Price: open\nleverage: 2\nentry:\n  condition: close > entry_price * leverage")
    assert fingerprint(used, {}) == fingerprint(rule_of("entry:\n  condition: close > open * 2"), {})
    unused = rule_of("let:\n  leverage: 2\n" + ENTRY)
    assert unused.leverage == 1 and "only a name" in lint.warnings(unused)[0].message


def test_a_param_never_stands_for_a_part_of_a_time():
    rule = rule_of("params:\n  n: min=15 max=20\nentry:\n  condition: close > SMA(15)\nexit:\n  flat_at: 15:15")
    assert rule.long.flat_at == 915 and rule.variants == 6


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("entry:\n  condition: close > entry_price", "only in an exit section"),
        ("let:\n  a: bars_held > 2\nregime_filter:\n  condition: a\n" + ENTRY, "only in an exit section"),
        (ENTRY + "exit:\n  stop_loss: entry_price * 0.99", "For a level, use stop_at"),
        (ENTRY + "exit:\n  condition: close < SMA(entry_price, 3)", "not in an indicator"),
        (ENTRY + "exit:\n  condition: close < entry_price[1]", "not in an indicator or before [ ]"),
        (ENTRY + "  stop: 2%", "use stop_loss in the exit section"),
        (ENTRY + "exit:\n  stop: low", "Use stop_loss for a distance from the entry, or stop_at for a price"),
        (ENTRY + "  flat_at: 15:00", "belongs in the exit section"),
        (ENTRY + "  valid: 2 bars", "Add 'limit:' or 'stop:'"),
        (ENTRY + "  limit: low\n  fill: close", "either at the close or at a limit"),
        (ENTRY + "exit:\n  timeout: 2\n  fill: close", "applies to its conditions"),
        (ENTRY + "  size: 150%", "'leverage: 2'"),
        (ENTRY + "  size: risk 1%\nexit:\n  stop_at: entry_price * 0.9", "needs a stop"),
        (ENTRY + "exit:\n  scale_out: 50%", "as in '50% at 2 * ATR(14)'"),
        (ENTRY + "exit:\n  scale_out: 60% at 1%\n  scale_out: 60% at 2%", "sum of the scale_out shares"),
        (ENTRY + "exit:\n  flat_at: 25:00", "such as 15:55"),
        ("pyramiding: 1.5\n" + ENTRY, "whole number"),
        ("leverage: 0\n" + ENTRY, "above 0"),
    ],
)
def test_a_misused_form_is_told_what_to_write(body, words):
    with pytest.raises(LabError) as caught:
        rule_of(body)
    assert words in caught.value.message and len(caught.value.details["problems"]) == 1


@pytest.mark.parametrize(
    ("lines", "absolute"),
    [
        ("  limit: 2500", True),
        ("  size: (close / 300)%", True),
        ("  size: (close - 300) units", True),
        ("exit:\n  stop_at: 2500", True),
        ("exit:\n  condition: entry_price > 2500", True),
        ("exit:\n  scale_out: 50% at close - 2500", True),
        ("  limit: low * 0.99\n  size: (50 / STDEV(ROC(1), 20))%\nexit:\n  stop_at: entry_price - ATR(5)", False),
    ],
)
def test_a_level_or_a_size_cannot_hide_an_absolute_price(lines, absolute):
    assert bool(absolute_comparisons(rule_of(ENTRY + lines))) is absolute


def test_a_distance_given_as_a_level_is_warned_of():
    assert [note.code for note in lint.warnings(rule_of(ENTRY + "exit:\n  stop_at: 2 * ATR(14)"))] == [
        "script.distance_as_price"
    ]
