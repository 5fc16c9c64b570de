"""show_chart through the Lab: what the picture and the page hold, the count, and the seal."""

import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from matplotlib.image import imread
from playwright.sync_api import expect

from arenalab import Lab
from arenalab.core.synthetic import plain_bars
from arenalab.core.times import iso
from arenalab.judge.charts.overlays import plots
from arenalab.languages.arena.parser import parse
from arenalab.report.candles import COLOURS
from tests.support.markets import (
    FOLLOW,
    PRICES,
    backtest,
    bring,
    codes,
    every,
    listed,
    market,
    refused,
    script,
    trades,
)

HOSTILE = "</script></title><img src=x onerror=alert(1)> $\\frac{$ \u6f22 _x"


def chart(lab, dataset="X", **more):
    return lab.call("show_chart", {"dataset": dataset, **more})


def drawn(result):
    page = Path(result["chart_file"]).read_text("utf-8")
    return json.loads(re.search(r'type="application/json">(.*?)</script>', page)[1])


def colours_in(result):
    pixels = (imread(result["image_file"])[100:, :, :3] * 255).round().astype(int) @ (1 << 16, 1 << 8, 1)
    return {name for name, colour in COLOURS.items() if (pixels == int(colour[1:], 16)).any()}


def test_a_scripts_chart_is_its_backtest(lab):
    bars = market(bars=1000)
    bring(lab, bars)
    same = {"params": {"n": 20}, "start": iso(bars.time[400]), "end": iso(bars.time[599])}
    shown = chart(lab, script=FOLLOW, **same)
    run, page = lab.call(*shown["next"][0].values()), drawn(shown)
    assert (shown["attempts"]["new"], run["attempts"]) == (1, {"new": 0, "total": 1})
    assert shown["metrics"] == run["metrics"] == backtest(lab, FOLLOW, **same)["metrics"]
    assert page["time"] == bars.time[400:600].tolist()
    assert page["close"] == pytest.approx(bars.close[400:600], rel=1e-9)
    assert [
        (side, iso(page["time"][entry]), bought, iso(page["time"][leave]), sold)
        for side, entry, bought, leave, sold, *_ in page["trades"]
    ] == [
        (t["side"], t["entry_time"], float(t["entry_price"]), t["exit_time"], float(t["exit_price"]))
        for t in trades(run)
    ]
    assert shown["lines"] == ["EMA(20)"]
    assert colours_in(shown) >= {"up", "down", "long", "short"} and "mark" not in colours_in(shown)


def test_marks_and_lines_lie_on_their_own_bars(lab):
    bars = market(bars=500)
    bring(lab, bars)
    shown = chart(lab, condition="close > SMA(5)")
    page, means = drawn(shown), np.convolve(bars.close[:350], np.ones(5) / 5, "valid")
    line = page["panes"][0]["lines"][0]["values"]
    assert line[:4] == [None] * 4 and line[4:] == pytest.approx(means, rel=1e-6)
    assert page["marks"] == (4 + np.flatnonzero(bars.close[4:350] > means)).tolist()
    assert (shown["events"], shown["attempts"]["new"]) == (len(page["marks"]), 1)
    assert (shown["shown"]["start"], shown["shown"]["bars"]) == (iso(bars.time[200]), 150)
    assert "mark" in colours_in(shown) and "long" not in colours_in(shown)


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("close > open[1] and hour == 9", [([], [])]),
        ("close > 100 and low < 0.97 * close[3]", [(["0.97 * close[3]"], [100])]),
        ("RSI(14) > 30 and 70 > RSI(14)", [([], []), (["RSI(14)"], [30, 70])]),
        ("close - SMA(5) > 2 * ATR(9)", [([], []), (["close - SMA(5)", "2 * ATR(9)"], [])]),
        ("volume > SMA(volume, 9)", [([], []), (["volume", "SMA(volume, 9)"], [])]),
        ("regime == NEUTRAL", [(["SMA(200)", "SMA(50)"], [])]),
        ("EMA(RSI(3), 9) > RSI(3)", [([], []), (["EMA(RSI(3), 9)", "RSI(3)"], [])]),
    ],
)
def test_each_comparison_is_drawn_on_its_own_scale(condition, expected):
    chosen, left_out = plots([(parse(script(condition)), {})])
    assert [([*plot.series.values()], plot.levels) for plot in chosen] == expected
    assert left_out == 0


def test_what_finds_no_room_is_said(lab):
    crowded = " and ".join([*(f"RSI({n}) < 200" for n in range(2, 7)), *(f"low < 2 * SMA({n})" for n in range(2, 9))])
    bring(lab, plain_bars(np.full(1000, 0.001)))
    shown = chart(lab, condition=f"{crowded} and close < 110")
    assert codes(shown["warnings"]) == {"chart.lines_left_out", "chart.nothing_in_view"}
    assert len(drawn(shown)["panes"]) == 4


def test_a_long_window_is_joined_into_candles_that_keep_its_extremes(lab):
    bars = every(plain_bars(0.001 * np.random.default_rng(3).standard_normal(16_000)), "1m")
    bring(lab, bars)
    shown = chart(lab, start=iso(bars.time[0]), script=script("close > open", "close < open", params=""))
    page = drawn(shown)
    assert (shown["bars_per_candle"], len(page["time"]), len(page["trades"])) == (28, 3734, 2000)
    assert page["high"][:-1] == pytest.approx(bars.high[:11_199].reshape(-1, 3).max(axis=1), rel=1e-9)
    assert page["low"][:-1] == pytest.approx(bars.low[:11_199].reshape(-1, 3).min(axis=1), rel=1e-9)
    assert (page["open"][1], page["close"][-1]) == pytest.approx((bars.open[3], bars.close[11_199]), rel=1e-9)
    assert "chart.trades_left_out" in codes(shown["warnings"])
    assert Path(shown["chart_file"]).stat().st_size < 600_000


def test_homes_that_differ_only_in_sealed_bars_show_the_same_bytes(tmp_path):
    bars, seen = market("sessions", 1000), []
    changes = np.append(np.ones(700), np.random.default_rng(1).uniform(2, 50, 300))
    other = replace(bars, **{name: getattr(bars, name) * changes for name in (*PRICES, "volume")})
    for name, own in (("first", bars), ("second", other)):
        lab = Lab(tmp_path / name)
        bring(lab, own)
        results = [
            chart(lab, script=FOLLOW, condition="volume > SMA(volume, 5)"),
            lab.call("measure_pattern", {"condition": "RSI(5) < 40", "dataset": "X"}),
        ]
        files = [Path(result.pop(key)) for result in results for key in [*result] if key.endswith("_file")]
        seen.append((results, [(file.name, file.read_bytes()) for file in files]))
    assert seen[0] == seen[1]
    assert len(seen[0][1]) == 3


def test_bare_candles_and_errors_count_nothing(lab):
    bars = market(bars=500)
    bring(lab, replace(bars, volume=np.zeros(500)))
    for code, arguments in (
        ("seal.period_sealed", {"end": iso(bars.time[350]), "script": FOLLOW}),
        ("seal.period_sealed", {"start": iso(bars.time[400])}),
        ("data.missing_column", {"script": FOLLOW, "condition": "volume > 1"}),
        ("script.syntax", {"script": FOLLOW, "condition": "close >"}),
        ("request.invalid_argument", {"params": {"n": 10}}),
        ("request.invalid_argument", {"start": "yesterday"}),
        ("request.invalid_argument", {"start": iso(bars.time[9]), "end": iso(bars.time[3])}),
    ):
        with refused(code):
            chart(lab, **arguments)
    assert drawn(chart(lab))["time"][-1] == bars.time[349]
    assert listed(lab)["attempts"] == 0
    lab.start_autoresearch("X")
    with refused("autoresearch.test_period_sealed"):
        chart(lab, end=iso(bars.time[-1]))


def test_charts_drawn_at_once_equal_one_drawn_alone(lab):
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda _: chart(lab, "DEMO_IBM", script=FOLLOW), range(3)))
    assert sum(result["attempts"]["new"] for result in results) == 1
    picture = Path(results[0]["image_file"])
    together = picture.read_bytes()
    picture.unlink()
    assert Path(chart(lab, "DEMO_IBM", script=FOLLOW)["image_file"]).read_bytes() == together


def test_matplotlib_loads_only_for_a_picture(tmp_path):
    program = (
        "import sys, arenalab.server.web, arenalab.api.admin; light = {'matplotlib', 'numba'} & set(sys.modules)\n"
        "import arenalab.api.tools.patterns; print(light, 'matplotlib' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == ["set()", "False"]


def test_the_page_follows_the_pointer_and_keeps_text_as_text(lab, page):
    bars = market("sessions", 1000)
    bring(lab, bars)
    shown = chart(lab, script=FOLLOW.replace("Test", HOSTILE), condition="RSI(5) < 40")
    page.goto(Path(shown["chart_file"]).as_uri())
    expect(page.locator("h1")).to_contain_text(HOSTILE)
    dated = page.locator(".legend span").first

    def at(index):
        return iso(bars.time[index])[:16].replace("T", " ")

    expect(dated).to_have_text(at(699))
    page.mouse.move(14, 300)
    expect(dated).to_have_text(at(550))
    pitch = (1280 - 88) / 151
    page.mouse.down()
    page.mouse.move(14 + 100 * pitch, 300)
    page.mouse.up()
    page.mouse.move(14, 300)
    expect(dated).to_have_text(at(450))
    page.mouse.move(600, 300)
    for _ in range(8):
        page.mouse.wheel(0, 200)
    page.wait_for_function("() => view.size > 700")
    page.mouse.move(12, 300)
    expect(dated).to_have_text(at(0))
    page.click("#reset")
    page.click("#log")
    page.mouse.move(14, 300)
    expect(dated).to_have_text(at(550))
    expect(page.locator(".legend").nth(1)).to_contain_text("RSI(5)")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("moves", "condition", "first"),
    [
        (np.zeros(300), "STOCH(5) > 1e15 * 1e15 or close > SMA(400) or MOM(3) > 1 / 0", 208),
        (np.linspace(-0.16, 0.16, 300), "close > LINREG(50) or 1e15 / close > 3", 0),
    ],
    ids=["two flat bars", "six powers of ten"],
)
def test_odd_markets_still_draw(lab, page, moves, condition, first):
    bars = plain_bars(moves)
    bring(lab, bars)
    shown = chart(lab, condition=condition, start=iso(bars.time[first]))
    assert colours_in(shown) & {"up", "down"}
    page.goto(Path(shown["chart_file"]).as_uri())
    page.click("#log")
    page.mouse.move(14, 300)
    expect(page.locator(".legend span").first).to_have_text(iso(bars.time[first])[:10])
