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
        "let:\n  a: 1\n{line}\n" + ENTRY + "  limit: low",
        "let:\n  a: RSI(5)\n{line}\n" + ENTRY + "  size: (a)%",
        "alert:\n  message: hi\n{line}\n" + ENTRY + "exit:\n  flat_at: 15:55",
        "params:\n  n: min=1 max=3\n{line}\nentry:\n  condition: close > SMA(n)",
        "params:\nn: min=1 max=3\n{line}\nentry:\ncondition: close > SMA(n)",
    ],
)
def test_a_root_field_parses_wherever_it_is_put(key, body):
    assert getattr(rule_of(body.format(line=f"{key}: 2")), key) == 2


@pytest.mark.parametrize("line", ["leverage: 0.5", "Pyramiding: 3", "max_entries_per_day: 1"])
@pytest.mark.parametrize("above", ["let:\n  a: 1", "alert:\n  message: hi", "let:\n  a: 1\nalert:"])
def test_a_script_of_the_first_release_keeps_its_meaning_and_is_warned(above, line):
    rule = rule_of(f"{above}\n{line}\n{ENTRY}")
    assert fingerprint(rule, {}) == fingerprint(rule_of(ENTRY), {})
    assert "script.line_ignored" in [note.code for note in lint.warnings(rule)]


def test_a_size_that_needs_leverage_finds_it_after_the_lets():
    assert rule_of("let:\n  a: 1\nleverage: 2\n" + ENTRY + "  size: 150%").leverage == 2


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
        (ENTRY + "exit:\n  condition: close > entry_price + 2%", "multiply it by 1.02"),
        (ENTRY + "exit:\n  condition: close < HIGHEST(high, bars_held)", "use trailing_stop"),
        (ENTRY + "exit:\n  condition: close < entry", "Write 'entry_price'"),
        (ENTRY + "exit:\n  partial_exit: 50% at 2%", "'scale_out: 50% at 2%'"),
        (ENTRY + "exit:\n  exit_at: 15:55", "'flat_at: 15:55'"),
        (ENTRY + "exit:\n  risk_exit: 5", "Its fields: "),
        (ENTRY + "exit:\n  break_even: 1%", "Did you mean 'breakeven'?"),
        (ENTRY + "exit:\n  breakeven: true", "not a switch"),
        (ENTRY + "exit:\n  take_profit: 2R", "no unit R"),
        (ENTRY + "exit:\n  stop_loss: 20 pips", "points of price"),
        (ENTRY + "exit:\n  stop_loss: $500", "no amounts of money"),
        (ENTRY + "exit:\n  stop_loss: breakeven", "'breakeven: 1%'"),
        (ENTRY + "exit:\n  scale_out: 50% at entry_price * 1.02", "A distance is like"),
        (ENTRY + "  size: $5000", "(5000 / close) units"),
        (ENTRY + "  buy_stop: high", "'stop: PRICE'"),
        (ENTRY + "  limit: low\n  valid: day", "It counts bars"),
        (ENTRY + "  and month == DEC", "December is 12"),
        ("max_daily_loss: 2%\n" + ENTRY, "cannot read the account"),
        ("slow: SMA(9)\n" + ENTRY, "under 'let:'"),
        ("stop_loss: 2%\n" + ENTRY, "Put it under a section"),
        (ENTRY + "  order: limit", "'limit: PRICE'"),
        (ENTRY + "  size: 2 contracts", "'units' for contracts"),
        ("commission: 2\n" + ENTRY, "data set --fee-bps"),
        (ENTRY + "  point_value: 50", "data set --point-value"),
        (ENTRY + "  and hour >= 9:30", "write SESSION("),
        (ENTRY + '  and SESSION("09:30-16:00", "UTC")', "the dataset's clock"),
        (ENTRY + '  and request.security("VIX", "D", close) < 20', 'ON("VIX:1d", x)'),
        (ENTRY + "  and close > day_high", "HIGHEST_SINCE(new_day, high)"),
        (ENTRY + "  and is_month_end", "weekdays_left == 0"),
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


SHORT = "short_entry:\n  condition: close < open\n"


@pytest.mark.parametrize(
    ("body", "code", "words"),
    [
        (ENTRY + "  stop: close - 2 * ATR(14)", "wrong_side", "use stop_loss or stop_at"),
        (SHORT + "  limit: 0.99 * close", "wrong_side", "use stop"),
        (ENTRY + "exit:\n  target_at: entry_price - 5 ticks", "wrong_side", "Put it above"),
        (ENTRY + SHORT + "exit:\n  stop_at: LOWEST(low, 10)", "wrong_side", "their own short_exit"),
        (ENTRY + SHORT + "exit:\n  condition: close > entry_price * 1.02", "not_mirrored", "short_exit"),
        ("leverage: 2\n" + ENTRY, "no_effect", "'size: 200%'"),
        (ENTRY + "exit:\n  take_profit: 2%\n  scale_out: 50% at 3%", "no_effect", "beyond take_profit"),
        (ENTRY + "exit:\n  scale_out: 50% at 3%", "no_exit", "Add a stop_loss"),
        ("timeframe: 1d\n" + ENTRY + "exit:\n  flat_at: 15:55", "timeframe", "never enters"),
        (ENTRY + "  and hour >= 9 and 30 <= minute", "clock", "SESSION("),
        (ENTRY + "  and month >= 10 and dayofmonth >= 15", "clock", "month * 100"),
        (ENTRY + "  and dayofmonth >= -3", "clock", "weekdays_left"),
        (ENTRY + '  and ON("BTC:1d", close) > SMA(200)', "absolute_level", "whole comparison inside"),
        (ENTRY + "  limit: 0.99", "distance_as_price", "that very price"),
        (ENTRY + "exit:\n  target_at: ATR(5)", "distance_as_price", "close + 2"),
        (ENTRY + "exit:\n  stop_loss: low", "price_as_distance", "use stop_at"),
    ],
)
def test_a_form_that_is_valid_but_surely_not_meant_is_warned_of(body, code, words):
    first = lint.warnings(rule_of(body))[0]
    assert first.code == f"script.{code}" and words in first.message


@pytest.mark.parametrize(
    "body",
    [
        ENTRY + "  stop: high + 1 ticks\n  limit: high * 1.01\nexit:\n  stop_at: high - ATR(5)",
        ENTRY + "  limit: close * 0.97\nexit:\n  target_at: low",
        ENTRY + "  limit: high - ATR(5)\n" + SHORT + "  stop: LOWEST(low, 5) - 1 ticks",
        ENTRY + "  stop: close - MOM(5)",
        ENTRY + "  and (hour > 9 or (hour == 9 and minute >= 30))",
        ENTRY + "  and hour >= 10 and hour < 16 and minute < 15",
        ENTRY + SHORT + "exit:\n  condition: abs(close / entry_price - 1) > 0.01\n  stop_at: entry_price",
        "leverage: 2\n" + ENTRY + "  size: risk 1%\nexit:\n  stop_loss: 1%",
        ENTRY + "exit:\n  scale_out: 50% at 1%\n  scale_out: 50% at 2%",
    ],
)
def test_a_sound_use_of_a_form_is_not(body):
    assert lint.warnings(rule_of(body)) == []


def test_a_distance_given_as_a_level_is_warned_of():
    assert [note.code for note in lint.warnings(rule_of(ENTRY + "exit:\n  stop_at: 2 * ATR(14)"))] == [
        "script.distance_as_price"
    ]
