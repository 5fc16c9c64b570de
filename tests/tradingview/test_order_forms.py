"""The order forms in the export, on the Pine runtime, and in the comparison."""

import random
import re
from dataclasses import replace

import pytest

from arenalab.core.errors import LabError
from arenalab.languages.arena import examples
from arenalab.tradingview.export.instructions import limits
from arenalab.tradingview.export.source import pine_source
from tests.support.order_runs import both_lists, random_order_run
from tests.support.pine_lists import copied_cells, downloaded
from tests.support.pine_rules import faults
from tests.support.pine_runs import COSTS, lab_run
from tests.support.random_rules import random_bars
from tests.tradingview.test_compare import against

LOTS = """strategy "Lots"
pyramiding: 3
entry:
    condition: close > high[1]
    size: 1.3 units
    {fill}
exit:
    trailing_stop: 2%
    scale_out: 30% at 0.4%
    scale_out: 30% at 0.5%
"""
AT_CLOSE = 'strategy "x"\nentry:\n condition: close < low[1]\n fill: close\nexit:\n '
BOTH = 'strategy "x"\nentry:\n condition: close > 0\n {}\nshort_entry:\n condition: close > 0\n {}\nexit:\n timeout: 1'
NO_SLIPPAGE = replace(COSTS, slippage_ticks=0)


@pytest.fixture(scope="module")
def short_chart():
    return random_bars(random.Random(1), 250)


def assert_same(runtime, run, mended=False):
    ours, theirs = both_lists(runtime, run, mended)
    assert ours and ours == theirs, run.spec.rule.text


@pytest.mark.parametrize("seed", [*range(25), 100_421])
def test_random_rules_give_the_same_trades(runtime, seed):
    assert_same(runtime, random_order_run(seed), mended=True)


@pytest.mark.parametrize("name", ["limit_dip", "at_the_close", "opening_range", "scale_out", "volatility_size"])
def test_the_examples_give_the_same_trades(runtime, chart, name):
    assert_same(runtime, lab_run(examples.script_of(name), chart, NO_SLIPPAGE))


def test_an_entry_at_the_close_is_held_to_the_next_open(runtime, short_chart):
    run = lab_run(AT_CLOSE + "timeout: 1", short_chart, NO_SLIPPAGE)
    for trade in run.trades[:-1]:
        at = short_chart.index_of(trade.entry_time)
        assert (trade.entry_price, trade.exit_price) == (short_chart.close[at], short_chart.open[at + 1])
    assert_same(runtime, run)
    assert [note.code for note in limits(run.spec)] == ["pine.exit_at_open"]


def test_after_an_entry_at_the_close_a_passed_stop_fills_at_the_close(runtime, short_chart):
    run = lab_run(AT_CLOSE + "stop_at: close + 1", short_chart, NO_SLIPPAGE)
    assert all((trade.entry_time, trade.entry_price) == (trade.exit_time, trade.exit_price) for trade in run.trades)
    assert_same(runtime, run)
    assert limits(run.spec) == []


@pytest.mark.parametrize(
    ("long", "short", "sides"),
    [
        ("limit: close - 0.1", "stop: close - 0.2", {"long"}),
        ("limit: close - 0.2", "stop: close - 0.1", {"short"}),
        ("stop: close + 0.1", "limit: close + 0.1", {"long"}),
        ("stop: close + 0.2", "limit: close + 0.1", {"short"}),
        ("stop: close - 0.5", "stop: close + 0.5", {"long", "short"}),
        ("limit: close + 0.5", "limit: close - 0.5", {"long", "short"}),
    ],
)
def test_a_price_that_reaches_both_orders_fills_the_one_that_it_passed_further(
    runtime, short_chart, long, short, sides
):
    run = lab_run(BOTH.format(long, short), short_chart)
    flat_before = [
        trade.side
        for before, trade in zip(run.trades, run.trades[1:], strict=False)
        if before.exit_time < trade.entry_time or len(sides) == 2
    ]
    assert set(flat_before) == sides
    assert_same(runtime, run)


@pytest.mark.parametrize(
    ("long", "short"),
    [
        ("stop: close - 0.1\n limit: close + 0.1", "stop: close + 0.1"),
        ("stop: close - 0.1\n limit: close + 0.3", "limit: close - 0.05"),
        ("stop: close - 0.1", "stop: close + 0.1\n limit: close - 0.1"),
        ("limit: close + 0.05", "stop: close + 0.1\n limit: close - 0.3"),
    ],
)
def test_an_order_that_waits_for_its_stop_yields_to_a_plain_one(runtime, short_chart, long, short):
    assert_same(runtime, lab_run(BOTH.format(long, short), short_chart.take(slice(80))))


@pytest.mark.parametrize(("held", "other", "way"), [("entry", "short_entry", 1), ("short_entry", "entry", -1)])
@pytest.mark.parametrize(("level", "kind", "gap"), [("stop_at", "limit", 0.2), ("target_at", "stop", -0.2)])
def test_an_open_that_reaches_an_exit_and_a_reversal_fills_the_reversal(
    runtime, short_chart, held, other, way, level, kind, gap
):
    exits = "exit" if way > 0 else "short_exit"
    script = (
        f'strategy "x"\n{held}:\n condition: close > open\n{other}:\n condition: close < open\n'
        f" {kind}: close + {-way * gap}\n{exits}:\n"
        f" {level}: IF(close < open, close + {way * gap}, close + {-way * gap * 99})"
    )
    run = lab_run(script, short_chart.take(slice(80)))
    side = "long" if way > 0 else "short"
    assert sum(each.side == side and each.exit_reason == "reversal" for each in run.trades) > 10
    assert_same(runtime, run)


def test_a_random_rule_that_reads_another_market_gives_the_same_trades(runtime):
    assert_same(runtime, random_order_run(0, reads_another=True), mended=True)


@pytest.mark.parametrize(
    ("script", "named"),
    [
        (BOTH.format("fill: close", "size: 50%"), "'fill: close' in one entry section"),
        (LOTS.format(fill="limit: low"), "pyramiding with a limit entry and a stop or target"),
    ],
)
def test_what_pine_cannot_say_is_refused_by_name(short_chart, script, named):
    with pytest.raises(LabError, match=named) as caught:
        pine_source(lab_run(script, short_chart).spec)
    assert caught.value.code == "export.unsupported"


def test_no_let_can_clash_with_the_order_code():
    for seed in range(12):
        run = random_order_run(seed)
        declared = set(re.findall(r"(?m)^ *(?:var )?(?:int|float|bool) (\w+) =", run.source.partition("// Orders.")[2]))
        names = sorted(name for name in declared if not re.fullmatch(r"v\d+(_\d+)?|entry_price\w*|bars_held\w*", name))
        lets = "".join(f"\n {name}: close[{back}]" for back, name in enumerate(names, start=1))
        text = f"{run.spec.rule.text}regime_filter:\n condition: {' + '.join(names)} > 0\n"
        text = text.replace("let:", f"let:{lets}") if "let:" in text else f"{text}let:{lets}\n"
        assert faults(pine_source(lab_run(text, run.chart).spec)) == []


def cut_in_two(trades):
    parts = ((replace(each, qty=0.1), replace(each, qty=round(each.qty - 0.1, 3))) for each in trades)
    return [part for pair in parts for part in pair if part.qty]


@pytest.mark.parametrize("fill", ["", "fill: close"])
def test_a_list_with_lots_matches_however_its_rows_are_cut(short_chart, fill):
    runs = (lab_run(LOTS.format(fill=fill), short_chart, stop=stop) for stop in range(250, 150, -1))
    run = next(each for each in runs if each.trades[-2].exit_reason == "open")
    for text in (downloaded(run.trades), downloaded(cut_in_two(run.trades), "Asia/Tokyo"), copied_cells(run.trades)):
        result = against(run, text)
        assert result.match, result.diagnosis
        assert result.matched == result.lab_trades == result.tradingview_trades
    at = next(at for at, trade in enumerate(run.trades) if trade.exit_reason == "scale_out")
    for field, change in (("qty", {"qty": 0.2}), ("exit_price", {"exit_price": 1.0})):
        edited = [*run.trades[:at], replace(run.trades[at], **change), *run.trades[at + 1 :]]
        assert [each.field for each in against(run, downloaded(edited)).differences] == [field]
    assert not against(run, downloaded(run.trades[:at] + run.trades[at + 1 :])).match


@pytest.mark.parametrize("entry", ["limit: low", "fill: close"])
def test_entries_off_the_open_are_not_taken_for_another_feed(short_chart, entry):
    script = f'strategy "x"\nentry:\n condition: close < open\n {entry}\nexit:\n timeout: 2'
    run, theirs = (lab_run(script, short_chart, replace(COSTS, fee_bps=fee)) for fee in (5, 30))
    assert "a fee of 30 bps" in against(run, downloaded(theirs.trades)).diagnosis


@pytest.mark.parametrize("fill", ["", "fill: close"])
def test_the_note_on_the_chart_checks_lots(runtime, short_chart, fill):
    run = lab_run(LOTS.format(fill=fill), short_chart)
    first, *rest = run.trades
    for trades, says in ((cut_in_two(run.trades), "Match"), ([replace(first, qty=9), *rest], "No match")):
        source = pine_source(replace(run.spec, trades=tuple(trades)))
        assert runtime.notes(source, run.chart, COSTS)[0].startswith(says)


@pytest.mark.parametrize(
    "call",
    [
        'strategy.order("L", strategy.long, oca_name="a")',
        'strategy.order("L", strategy.long, oca_name="a", oca_type=close > 0 ? "a" : "b")',
        'strategy.exit("x", "L", trail_price=close)',
        'strategy.entry("L", strategy.long, immediately=true)',
    ],
)
def test_the_checker_knows_the_order_calls(short_chart, call):
    assert faults(lab_run(LOTS.format(fill=""), short_chart).source + call + "\n")
