"""What a valid script means: precedence, defaults, params and warm-up."""

import pytest

from arenalab.core.errors import Code, LabError
from arenalab.ir.grid import Grid
from arenalab.ir.rule import Measure
from arenalab.languages.arena.parser import parse
from arenalab.languages.arena.readback import describe
from arenalab.passes.expand import columns_read
from arenalab.passes.warmup import warmups

ENTRY = "entry:\n condition: close > open\n"
BOTH = ENTRY + "short_entry:\n condition: close < open\n"


def rule(body):
    return parse(f'strategy "x"\n{body}')


def entry(condition, before=""):
    return rule(f"{before}\nentry:\n condition: {condition}").long.entry


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("low > 1 or low > 2 and low > 3", "low > 1 or (low > 2 and low > 3)"),
        ("low > 1 or low > 2\n and low > 3", "low > 1 or (low > 2 and low > 3)"),
        ("low > 1 or low > 2\n condition: low > 3", "(low > 1 or low > 2) and low > 3"),
        ("not low > 1 and low > 2", "(not (low > 1)) and low > 2"),
        ("low + 1 crosses above high - 2 * open", "(low + 1) crosses above (high - (2 * open))"),
        ("low - 1 - 2 > high / 3 / 4", "((low - 1) - 2) > ((high / 3) / 4)"),
        ("-low[1] * 2 > 0", "((-(low[1])) * 2) > 0"),
        ("price[0] > SMA(5)", "close > SMA(close, 5)"),
        ("MACD > MACD_SIGNAL()", "MACD(12, 26, 9) > MACD_SIGNAL(12, 26, 9)"),
        ("regime != bull", "not regime == BULL"),
        ("low > .5e1", "low > 5."),
    ],
)
def test_precedence_and_short_forms(written, meant):
    assert entry(written) == entry(meant)


def test_lets_come_in_any_order_and_may_share_a_functions_name():
    lets = "let:\n a: RSI(B, 3) + rsi + min\n b: obv\n obv: OBV\n rsi: RSI(14)\n min: min(low, 1)"
    assert entry("a > 1", lets) == entry("RSI(OBV, 3) + RSI(14) + min(low, 1) > 1")


def test_exit_conditions_join_with_or_and_the_filter_joins_both_entries():
    both = rule(BOTH + "exit:\n condition: low > 1\n condition: low > 2\nregime_filter:\n condition: hour > 9")
    assert both.long.exit == both.short.exit == entry("low > 1 or low > 2")
    assert both.long.entry == entry("close > open and hour > 9")
    assert both.short.entry == entry("close < open and hour > 9")


def test_short_exit_governs_shorts_alone_unless_it_is_empty():
    exits = BOTH + "exit:\n timeout: 5\nshort_exit:\n"
    assert rule(exits).short.timeout.value == 5
    own = rule(exits + " stop_loss: 4 ticks")
    assert (own.short.timeout, own.short.stop_loss.measure, own.long.stop_loss) == (None, Measure.TICKS, None)


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ("", True),
        ("cooldown: 3\n arm: next_bar", True),
        ("signal_exit: off", False),
        ("timeout: 3\n signal_exit: on_entry_failure", True),
        *((f"{name}: 3", False) for name in ("timeout", "stop_loss", "take_profit", "trailing_stop")),
        ("condition: low > 1", False),
    ],
)
def test_signal_exit_is_on_where_no_other_exit_is_named(fields, expected):
    assert rule(f"{ENTRY}exit:\n {fields}").long.signal_exit is expected


def test_signal_exit_reads_a_cross_as_a_comparison():
    side = rule("entry:\n condition: low crosses above 1 and high crosses below 9").long
    assert side.hold == entry("low > 1 and high < 9")


@pytest.mark.parametrize(
    ("settings", "values", "default"),
    [
        ("min=1 max=3", [1, 2, 3], 1),
        ("min=0.1, max=0.5, step=0.1, default=0.25", [0.1, 0.2, 0.3, 0.4, 0.5], 0.25),
        ("min=-1 max=2.9 step=1.5", [-1, 0.5, 2], -1),
        ("min=0 max=0.5", [0, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5], 0),
        ("min=2.5 max=2.5", [2.5], 2.5),
    ],
)
def test_a_params_values(settings, values, default):
    swept = rule(f"params:\n n: {settings}\nentry:\n condition: ROC(3) > n")
    assert (Grid.whole(swept).axes[0].tolist(), swept.variants, swept.defaults) == (values, len(values), {"n": default})


@pytest.mark.parametrize(
    ("name", "default", "written", "bound"),
    [
        ("smaLength", 240, "close > SMA(240)", "close > SMA(smaLength)"),
        ("rsi", 14, "RSI(14) > 50", "RSI(rsi) > 50"),
        ("max", 3, "max(low, 3) > 50", "max(low, max) > 50"),
        ("level", -80, "WPR(80) < -80", "WPR(80) < level"),
        ("gap", 2, "low - 2 > -2", "low - gap > -2"),
    ],
)
def test_a_param_that_is_never_named_binds_to_its_literal(name, default, written, bound):
    found = rule(f"params:\n {name}: min={default} max=300\nentry:\n condition: {written}")
    assert (describe(found.long.entry), [note.code for note in found.notes]) == (bound, ["script.param_bound"])


def test_a_unit_does_not_name_a_param():
    assert rule(f"params:\n bars: min=5 max=9\n{ENTRY}exit:\n timeout: 5 bars").long.timeout.name == "bars"


def test_the_last_param_runs_fastest():
    grid = Grid.whole(rule("params:\n a: min=1 max=2\n b: min=5 max=7\nentry:\n condition: SMA(a) > SMA(b)"))
    assert [tuple(grid.variant(index).values()) for index in (0, 1, 3, 5)] == [(1, 5), (1, 6), (2, 5), (2, 7)]


@pytest.mark.parametrize("chosen", [{"m": 2}, {"n": 10}, {"n": 2.5}, {"n": float("nan")}, {"n": 3}])
def test_chosen_values_are_checked(chosen):
    swept = rule("params:\n n: min=2 max=8 step=2\nentry:\n condition: close > SMA(n / 2)")
    with pytest.raises(LabError) as caught:
        Grid.single(swept, chosen)
    assert caught.value.code is Code.INVALID_ARGUMENT


def test_a_sweep_checks_the_variants_that_validation_passed_over():
    swept = rule("params:\n a: min=1 max=900\n b: min=1 max=900\nentry:\n condition: low > SMA(abs(a - 450) + b - 1)")
    with pytest.raises(LabError, match="can be 0"):
        Grid.whole(swept)


@pytest.mark.parametrize(
    ("condition", "bars"),
    [
        ("close > open", 0),
        ("close crosses above SMA(50)", 50),
        ("EMA(RSI(14), 9)[2] > 1", 24),
        ("regime == BULL", 199),
        ("ADX(14) > MACD_HIST", 33),
    ],
)
def test_warm_up(condition, bars):
    found = rule(f"entry:\n condition: {condition}")
    assert warmups(found.expressions(), {}) == bars


def test_exits_count_toward_the_warm_up_and_the_columns():
    found = rule(f"{ENTRY}exit:\n stop_loss: ATR(30)")
    assert (warmups(found.expressions(), {}), columns_read(found)) == (29, {"open", "high", "low", "close"})
