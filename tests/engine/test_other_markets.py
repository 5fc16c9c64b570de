"""ON: which bar of another market a bar may read, and that the engine, the twin and every device agree on it."""

import random
from dataclasses import replace

import numpy as np
import pytest

from arenalab.core.bars import Bars, Costs, Reference
from arenalab.core.errors import LabError
from arenalab.core.times import Timeframe, parse_time
from arenalab.engine.fast.tiling import gathered
from arenalab.engine.run import Engine, evaluate
from arenalab.ir.fingerprint import fingerprint
from arenalab.ir.grid import Grid
from arenalab.languages.arena.parser import parse
from arenalab.languages.arena.writer import script_of
from arenalab.passes.scale import absolute_comparisons
from arenalab.passes.warmup import warmups
from tests.engine.test_indicators import expression
from tests.engine.test_twin import agreed, random_costs
from tests.support.random_rules import random_bars, random_series_case

TOKYO, NEW_YORK, HOUR = "Asia/Tokyo", "America/New_York", 3600


def numbered(timeframe, zone, closes=None, start="2024-01-08", count=4, starts=0):
    """Bars whose closes count them from 1."""
    frame, close = Timeframe.parse(timeframe), np.arange(1.0, count + 1)
    times = parse_time(start, "start") + frame.seconds * np.arange(count)
    clock = {"timezone": zone, "closes_at": None if closes is None else closes * HOUR, "day_starts": starts * HOUR}
    return Bars(times, close, close, close, close, close, frame, **clock)


@pytest.mark.parametrize(
    ("own", "other", "seen"),
    [
        (numbered("1d", TOKYO), numbered("1d", NEW_YORK), [0, 1, 2, 3]),
        (numbered("1d", NEW_YORK, 16), numbered("1d", TOKYO), [0, 1, 2, 3]),
        (numbered("1d", NEW_YORK), numbered("1d", TOKYO, 15), [0, 1, 2, 3]),
        (numbered("1d", TOKYO, 15), numbered("1d", NEW_YORK, 16), [0, 1, 2, 3]),
        (numbered("1d", NEW_YORK, 16), numbered("1d", TOKYO, 15), [1, 2, 3, 4]),
        (numbered("1d", NEW_YORK, 16), numbered("1d", NEW_YORK, 16), [1, 2, 3, 4]),
        (numbered("1d", NEW_YORK, 16), numbered("1d", NEW_YORK, 17, starts=17), [0, 1, 2, 3]),
        (numbered("1d", NEW_YORK, 16), numbered("1d", "UTC", 0), [0, 1, 2, 3]),
        (numbered("1d", NEW_YORK, 16), numbered("1d", "UTC", 5, starts=5), [0, 1, 2, 3]),
        (numbered("1d", "UTC", start="2024-01-13"), numbered("1w", "UTC"), [0, 0, 1, 1]),
        (numbered("1w", "UTC"), numbered("1d", "UTC", count=30), [0, 7, 14, 21]),
        (numbered("1h", "UTC", start="2024-01-08T22:00"), numbered("1d", "UTC"), [0, 0, 1, 1]),
        (numbered("1h", TOKYO, start="2024-01-09T02:00"), numbered("1d", NEW_YORK), [0, 0, 1, 1]),
        (numbered("1h", "UTC", 0, "2024-01-08T18:00"), numbered("1d", NEW_YORK, 16), [0, 0, 1, 1]),
        (numbered("1h", "UTC", 0, "2024-07-08T18:00"), numbered("1d", NEW_YORK, 16, "2024-07-08"), [0, 1, 1, 1]),
        (numbered("1h", "UTC"), numbered("2h", TOKYO), [0, 1, 1, 2]),
        (numbered("1h", "UTC"), numbered("15m", "UTC", count=99), [4, 8, 12, 16]),
        (numbered("1h", "UTC", 2, "2024-01-08T00:30", 2), numbered("15m", "UTC", count=99), [6, 8]),
        (numbered("1d", "UTC"), numbered("1h", "UTC", count=99), [0, 24, 48, 72]),
        (numbered("1d", TOKYO, 15), numbered("1h", "UTC", count=99), [6, 30, 54, 78]),
    ],
)
def test_a_bar_reads_only_what_has_closed(own, other, seen):
    name = f"B:{other.timeframe}"
    bars, root = replace(own, references={name: Reference(other)}), expression(f'ON("{name}", close)')
    assert np.nan_to_num(evaluate([root], {}, bars)[0]).tolist() == seen
    assert warmups([root], {}, bars) == seen.count(0)


def test_random_rules_in_the_series_forms_trade_as_the_twin_does():
    traded = 0
    for seed in range(120):
        rng = random.Random(seed)
        script, bars = random_series_case(rng, 300)
        rule = parse(script)
        traded += bool(agreed(rule, bars, rng.choice((0, 40)), random_costs(rng)).trades)
        assert fingerprint(parse(script_of(rule)), rule.defaults) == fingerprint(rule, rule.defaults)
    assert traded > 80


def test_a_sweep_gives_each_variant_its_own_values_in_any_tiles():
    other, own = random_bars(random.Random(1), 900, timeframe="15m"), random_bars(random.Random(2), 200)
    rule = parse(
        'strategy "x"\nparams:\n n: min=2 max=5\n k: min=1 max=3\nentry:\n'
        ' condition: ON("B:15m", RSI(n) > 40 + 5 * k) and ON("B:15m", HTF("1h", MOM(k))) > -1 ticks * n'
    )
    engine = Engine(rule, replace(own, references={"B:15m": Reference(other)}), 0, Costs(0, 0, 0.01, 0.001))
    grid = Grid.whole(rule)
    alone = [next(engine.replay([grid.variant(k)])).sums.rows[0] for k in range(grid.size)]
    assert len({row.tobytes() for row in alone}) == grid.size
    for tile_bytes in (None, 1):
        np.testing.assert_array_equal(gathered(grid, engine.sweep(grid, tile_bytes)), alone)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('ON("VIX", close)', "with its timeframe"),
        ("ON(VIX, close)", "double quotes"),
        ('ON("A:1d", ON("B:1d", close))', "inside another ON"),
        ('HTF("1w", ON("A:1d", close))', "Put the HTF inside"),
        ('ON("A:1d", HTF("4h", close))', "must be longer"),
        ('ON("A:1d", close + 1 ticks)', "traded market"),
        (" + ".join(f'ON("A{k}:1d", close)' for k in range(9)), "8 other datasets"),
    ],
)
def test_a_wrong_use_is_refused(text, said):
    with pytest.raises(LabError, match=said):
        expression(text)


def test_an_id_has_one_spelling():
    assert expression('on("vix:24h", close)') == expression('ON("VIX:1d", close)')


@pytest.mark.parametrize(
    ("condition", "absolute"),
    [
        ('ON("A:1d", close) > 20', True),
        ('close > ON("A:1d", close)', True),
        ('ON("A:1d", close) / ON("B:1d", close) > 3', True),
        ('log(close) - log(ON("A:1d", close)) > 1', True),
        ('ON("A:1d", close) > ON("A:1h", SMA(9))', False),
        ('ROC(close / ON("A:1d", close), 5) > ON("B:1d", ROC(5))', False),
        ('close / ON("A:1d", close) > SMA(close / ON("A:1d", close), 9)', False),
    ],
)
def test_two_markets_prices_do_not_cancel(condition, absolute):
    assert bool(absolute_comparisons(parse(f'strategy "x"\nentry:\n condition: {condition}'))) == absolute
