"""How smooth the dashboard's chart is on a long history: `python benchmarks/dashboard_chart.py`. It needs Chromium.

It draws a backtest on 2,000 and on 2,000,000 made-up training bars. In each chart it drags, zooms from all the bars
down to single ones and back, and jumps between the two ends. It prints CPU time, which a busy machine changes little:
the server's for opening the chart and for each range, and that of the page's main thread for each step.
"""

import shutil
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import uvicorn
from playwright.sync_api import sync_playwright

from arenalab.api.admin import Admin
from arenalab.api.workbench.operations import Workbench
from arenalab.server import access, http
from arenalab.server.web import handlers

SIZES = {"SHORT": 2_000, "LONG": 2_000_000}
SCRIPT = 'strategy "Cross"\nentry:\n    condition: EMA(20) crosses above EMA(60) and RSI(14) < 70\n'
FRAME = "() => new Promise(requestAnimationFrame)"


def write_bars(path, count):
    random = np.random.default_rng(count)
    close = np.round(1000 * np.exp(np.cumsum(random.normal(0, 4e-4, count))), 2)
    opened, wick = np.r_[close[0], close[:-1]], np.round(random.random(count) / 2, 2)
    columns = {"time": 1_500_000_000 // 60 * 60 + 60 * np.arange(count), "open": opened, "close": close}
    columns |= {"high": np.maximum(opened, close) + wick, "low": np.minimum(opened, close) - wick}
    pq.write_table(pa.table(columns | {"volume": random.integers(1, 100, count)}), path)


def cpu_ms(call, *arguments):
    started = time.thread_time()
    return call(*arguments), 1000 * (time.thread_time() - started)


def server_times(home, name, bars):
    bench = Workbench(home.root)
    bench.open_chart(name, SCRIPT)  # loads the engine
    opened, opening = cpu_ms(bench.open_chart, name, SCRIPT)
    ranges = []
    for step in (2**power for power in range(12) if 2**power * 500 < max(bars, 501)):
        query = {"first": "0", "end": str(4000 * step), "step": str(step)}
        ranges.append(cpu_ms(handlers.chart, home, opened.chart_id, query)[1])
    print(f"{bars:,} bars, {opened.trades:,} trades: opening {opening:.0f} ms, slowest range {max(ranges):.0f} ms")


def page_times(page, name):
    page.evaluate("address => { location.hash = address; }", f"#/strategy?dataset={name}:1m")
    page.get_by_text("The script is valid").wait_for()
    page.get_by_role("button", name="Backtest", exact=True).click()
    page.locator(".task", has_text=f"Backtest on {name}").locator(".caption", has_text="training bars").wait_for()
    page.locator(".frame").scroll_into_view_if_needed()
    box, tools = page.locator(".frame").bounding_box(), page.context.new_cdp_session(page)
    tools.send("Performance.enable", {"timeDomain": "threadTicks"})
    x, y = box["x"] + 200, box["y"] + 100

    def busy():
        metrics = tools.send("Performance.getMetrics")["metrics"]
        seconds = {each["name"]: each["value"] for each in metrics}
        return 1000 * np.array([seconds["TaskDuration"], seconds["ScriptDuration"]])

    def measure(label, steps, settle):
        spent = []
        for step in steps:
            before = busy()
            step()
            page.wait_for_timeout(settle)
            page.evaluate(FRAME)
            spent.append(busy() - before)
        (whole, scripts), slowest = np.median(spent, axis=0), np.max(spent)
        print(f"  {label}: median {whole:.1f} ms, of which {scripts:.1f} in JavaScript; slowest {slowest:.1f} ms")

    def keys(names):
        return [lambda key=key: page.press(".frame", key) for key in names]

    for key, label in (("Home", "all bars"), ("End", "200 bars")):
        page.press(".frame", key)
        page.wait_for_timeout(2000)
        page.mouse.move(x, y)
        page.mouse.down()
        measure(f"a frame of a drag over {label}", [lambda k=k: page.mouse.move(x + 4 * k, y) for k in range(60)], 0)
        page.mouse.up()
    measure("a zoom by 2, with its new candles", keys(["-"] * 14 + ["+"] * 14), 700)
    measure("a jump between all and the latest bars", keys(["Home", "End"] * 3), 1000)


def main():
    with tempfile.TemporaryDirectory() as folder, http._listen(0) as listener, sync_playwright() as playwright:
        lab = Admin(Path(folder) / "home")
        access.keep_port(lab.home, "lab", port := listener.getsockname()[1])
        server = uvicorn.Server(uvicorn.Config(http.build_app(lab.home, "lab", port), log_level="warning", ws="none"))
        threading.Thread(target=server.run, args=([listener],), daemon=True).start()
        for name, bars in SIZES.items():
            write_bars(Path(folder) / "bars.parquet", round(bars / 0.7))
            lab.import_data(Path(folder) / "bars.parquet", name)
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_default_timeout(300_000)
        page.goto(access.dashboard_link(lab.home))
        page.evaluate("text => localStorage.setItem('script', text)", SCRIPT)
        for name, bars in SIZES.items():
            server_times(lab.home, name, bars)
            page_times(page, name)
        server.should_exit = True


if __name__ == "__main__":
    main()
