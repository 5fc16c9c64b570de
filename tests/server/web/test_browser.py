"""Each job of the dashboard in a real browser. The tests share one server, and each has markets of its own."""

import re
import threading
import time
from pathlib import Path

import pytest
import uvicorn
from playwright.sync_api import expect

from arenalab import Lab
from arenalab.api.workbench.operations import Workbench
from arenalab.core.times import parse_time
from arenalab.core.trades import Trade
from arenalab.server import access, http
from arenalab.server.web import actions
from tests.support import binance, pine_lists
from tests.support.markets import FOLLOW, as_file, every, follow, listed, market, owner, prove, trades
from tests.support.mcp_servers import HUGE

PATIENCE = 240_000  # milliseconds after which a step gives up: it may have to compile the engine on a busy machine
NAME = "<img src=x onerror=alert(1)><b>bold</b>"
AMBIGUOUS = "date,open,high,low,close\n" + "".join(
    f"{day:02}/02/2024,{day},{day + 2},{day},{day + 1}\n" for day in range(1, 13)
)
FOR_AN_AI = re.compile(
    r"_sandbox_|_autoresearch|_proof\b|compare_tradingview|`next`|Input should|export_id|undefined|NaN"
)
POOLED = ["A:1h", "B:1h"]
PINE = """//@version=5
strategy("Pasted", default_qty_type=strategy.percent_of_equity, default_qty_value=100)
n = input.int(20, "Length", minval=2)
shorts = input.bool(true, "Go short")
average = ta.ema(close, n)
if close > average
    strategy.entry("Long", strategy.long)
if close < average
    strategy.close("Long")
if close < average and shorts
    strategy.entry("Short", strategy.short)
"""
LETTER_AND_ENTER_AT_ONCE = """letter => {
    const editor = document.querySelector(".ace_editor").env.editor;
    editor.execCommand("insertstring", letter);
    editor.textInput.getElement().dispatchEvent(new KeyboardEvent("keydown", { key: "Enter", keyCode: 13 }));
}"""


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    return Lab(tmp_path_factory.mktemp("dashboard") / "home")


@pytest.fixture(scope="module")
def server(lab):
    """The server of `arenalab serve`, on a thread, so that it shares this process's engine and its stand-in source."""
    expect.set_options(timeout=PATIENCE)
    with http._listen(0) as listener:
        access.keep_port(lab.home, "lab", port := listener.getsockname()[1])
        running = uvicorn.Server(uvicorn.Config(http.build_app(lab.home, "lab", port), log_level="warning", ws="none"))
        (thread := threading.Thread(target=running.run, args=([listener],))).start()
        yield
        running.should_exit = True
        thread.join()
    expect.set_options(timeout=None)


@pytest.fixture(scope="module")
def pooled(lab):
    """A proof on two markets, whose sealed periods are longer than a free TradingView chart."""
    for seed, name in enumerate(POOLED, 20):
        owner(lab).import_data(as_file(lab, every(market("trend_0.8", 8000, seed), "1h")), name[0], holdout=0.7)
    return prove(lab, FOLLOW.replace("Test", NAME), None, datasets=POOLED)


@pytest.fixture
def web(lab, server, page):
    page.set_default_timeout(PATIENCE)
    page.goto(access.dashboard_link(lab.home))
    expect(page.locator("#status")).to_have_text("Live")
    return page


def visit(web, address):
    web.evaluate("address => { location.hash = address; }", address)


def press(web, name):
    web.get_by_role("button", name=name, exact=True).click()


def confirm(web, name):
    press(web, f"{name}\u2026")
    web.get_by_role("dialog").get_by_role("button", name=name, exact=True).click()


def tab(web, name):
    web.get_by_role("tab", name=name).click()


def shows(web, *texts):
    for text in texts:
        expect(web.locator("main")).to_contain_text(text, use_inner_text=True)
    assert not FOR_AN_AI.findall(web.inner_text("main"))


def paste(web, box, text):
    web.context.grant_permissions(["clipboard-read", "clipboard-write"])
    web.evaluate("text => navigator.clipboard.writeText(text)", text)
    web.click(box)
    web.keyboard.press("ControlOrMeta+A")
    web.keyboard.press("ControlOrMeta+V")


def copied_pine(web):
    web.context.grant_permissions(["clipboard-read", "clipboard-write"])
    press(web, "Copy the Pine")
    shows(web, "Copied")
    return web.evaluate("navigator.clipboard.readText()").replace("\r\n", "\n")


def write(web, script, dataset):
    visit(web, f"#/strategy?dataset={dataset}")
    shows(web, "The script is valid")
    paste(web, ".editor", script)


def test_an_empty_home_leads_to_an_import_with_its_questions_and_to_a_download(lab, web, tmp_path, monkeypatch):
    shows(web, "How to begin", "Nothing here yet")
    web.locator(".begin").get_by_role("link", name="Add data").click()
    web.set_input_files("input[multiple]", {"name": "a.csv", "mimeType": "text/csv", "buffer": AMBIGUOUS.encode()})
    web.get_by_label("Symbol").first.fill("short")
    press(web, "Import")
    press(web, "The day is first: 01/02 is 1 February")
    shows(web, "SHORT:", "is stored", "the market's settings")

    swapped = re.sub(r"(\d\d)/02/", r"03/\1/", AMBIGUOUS)
    mixed = {"A_WRONG.csv": "<html></html>", "DAYS.csv": AMBIGUOUS.replace("/02/", "/05/"), "MONTHS.csv": swapped}
    chosen = [{"name": name, "mimeType": "text/csv", "buffer": text.encode()} for name, text in mixed.items()]
    web.set_input_files("input[multiple]", chosen)
    press(web, "Import")
    for name, answer, start in (("DAYS", "day", "2024-05-01"), ("MONTHS", "month", "2024-03-01")):
        web.locator(".task .task", has_text=f"{name}.csv").get_by_role("button", name=f"The {answer} is").click()
        shows(web, f"{name}:1d is stored", "A_WRONG.csv: ")
        assert listed(lab, f"{name}:1d")["start"].startswith(start)

    for seed, name in enumerate(("ONE_1d.csv", "more/TWO.csv"), 1):
        (tmp_path / "bars" / name).parent.mkdir(exist_ok=True)
        Path(as_file(lab, market(bars=400, seed=seed))).rename(tmp_path / "bars" / name)
    (tmp_path / "bars" / "notes.txt").write_text(NAME, "utf-8")
    web.set_input_files("input[webkitdirectory]", tmp_path / "bars")
    press(web, "Import")
    shows(web, "Imported 2 of 3 files", "TWO:1d has 280 training bars", "notes.txt: ")

    text = Path(as_file(lab, market(bars=400, seed=3))).read_text("utf-8")
    dropped = "text => { const data = new DataTransfer(); data.items.add(new File([text], 'THREE.csv')); return data; }"
    web.dispatch_event(".drop", "drop", {"dataTransfer": web.evaluate_handle(dropped, text)})
    press(web, "Import")
    shows(web, "THREE:1d is stored")
    assert not list((lab.home.root / "private" / "uploads").iterdir())

    with binance.serving(monkeypatch):
        tab(web, "Download")
        web.get_by_role("textbox", name="Symbol").fill("BTCUSDT")
        web.get_by_role("textbox", name="Timeframe").fill("1h")
        press(web, "Download")
        shows(web, "BTCUSDT:1h is stored")


def test_work_that_ends_out_of_sight_leaves_its_result_or_its_error(web, monkeypatch):
    gate, sweep = threading.Semaphore(0), actions.OPERATIONS["run_sandbox_sweep"]

    def held(*arguments, **options):
        gate.acquire(timeout=PATIENCE / 1000)
        return sweep(*arguments, **options)

    monkeypatch.setitem(actions.OPERATIONS, "run_sandbox_sweep", held)
    for script, outcome in ((FOLLOW, "See the history"), (FOLLOW.replace("EMA", "EMAA"), "EMAA")):
        write(web, script, "DEMO_GOOG:1d")
        tab(web, "Sweep")
        press(web, "Sweep")
        expect(web.locator(".task").get_by_role("button", name="Cancel")).to_be_visible()
        web.reload()
        expect(web.locator("#jobs")).to_contain_text("Sweeping")
        gate.release()
        expect(web.locator("#jobs")).to_contain_text(outcome)
        press(web, "Dismiss")
        expect(web.locator("#jobs")).to_be_empty()


def test_a_replaced_script_can_be_brought_back_and_its_answers_do_not_pass_to_another(web):
    mine = FOLLOW.replace("Test", NAME)
    write(web, mine, "DEMO_GOOG:1d")
    tab(web, "Prove")
    for exchange in (
        lambda: web.get_by_role("combobox", name="Market").select_option("DEMO_IBM:1d"),
        lambda: web.get_by_label("Examples").select_option(index=1),
    ):
        web.get_by_label("Seen until").fill("never")
        exchange()
        expect(web.get_by_label("Seen until")).to_have_value("")
    web.get_by_label("Examples").select_option(index=2)
    web.reload()
    expect(web.get_by_label("Earlier scripts").locator("option")).to_have_text(["Earlier\u2026", re.compile(NAME[:8])])
    expect(web.locator(".checked")).not_to_be_empty()
    web.get_by_label("Earlier scripts").select_option(index=1)
    shows(web, f"'{NAME}' starts")

    def open_file(content):
        web.get_by_label("A script's file").set_input_files({"name": "f", "mimeType": "", "buffer": content})

    open_file(b"PK\x03\x04\x00\x00")
    shows(web, "f is not a text file")
    assert web.evaluate("localStorage.script") == mine
    open_file(FOLLOW.replace("Test", "From Notepad").encode("utf-16"))
    shows(web, "'From Notepad' starts")


def test_a_market_has_its_whole_chart_its_patterns_and_its_settings(lab, web):
    owner(lab).import_data(as_file(lab, market(bars=12_000, seed=4)), "M")
    web.get_by_role("link", name="Markets").click()
    expect(web.locator("tr", has_text="NOISE:1d")).to_contain_text("made up")
    web.get_by_role("link", name="M:1d", exact=True).click()
    shows(web, "All 8,400 training bars", "Sealed\n3,600 bars")
    web.press(".frame", "End")
    shows(web, "200 of 8,400 training bars.")
    web.get_by_label("Go to a date").fill(listed(lab, "M:1d")["start"][:10])
    shows(web, "198 of 8,400 training bars.")
    expect(web.locator(".seal")).to_be_hidden()
    assert listed(lab, "M:1d")["attempts"] == 0

    web.reload()
    tab(web, "Measure a pattern")
    web.get_by_label("After this condition").fill("close > <b>open</b>")
    web.keyboard.press("Enter")
    expect(web.locator(".task pre")).to_have_js_property("textContent", "close > <b>open</b>\n        ^")
    web.get_by_label("After this condition").fill("RSI(14) < 30")
    web.get_by_label("Bars ahead").fill("0")
    press(web, "Measure")
    shows(web, "Bars ahead must be at least 1.")
    web.get_by_label("Bars ahead").fill("3 7")
    press(web, "Measure")
    shows(web, "on M:1d", "the condition holds (")
    same = lab.measure_pattern("RSI(14) < 30", "M:1d", [3, 7])
    assert (same.attempts.new, same.attempts.total) == (0, 1)
    shows(web, same.reading, f"the condition holds ({same.events:,} bars)")

    tab(web, "Settings")
    web.reload()  # the tab is in the address
    shows(web, "All 8,400 training bars")
    web.get_by_label("Fee", exact=True).fill("12.5")
    press(web, "Save")
    shows(web, "M:1d is updated")
    confirm(web, "Remove the seal")
    press(web, "Draw it again")
    shows(web, "All 12,000 training bars")
    assert (listed(lab, "M:1d")["fee_bps"], listed(lab, "M:1d")["sealed_from"]) == (12.5, None)


def test_a_script_is_written_backtested_swept_and_proved(lab, web):
    owner(lab).import_data(as_file(lab, market("trend_0.8", 5000, 5)), "W")
    write(web, FOLLOW.replace("Test", NAME).replace("> EMA(n)", "> EMAA(n)"), "W:1d")
    shows(web, "The script has 1 error", "Did you mean 'EMA'")
    expect(web.locator(".editor .problem")).to_have_count(1)
    web.locator(".problems button").click()
    for key in ("Delete",) * 7 + ("E", "M"):
        web.keyboard.press(key)
    expect(web.locator(".ace_autocomplete .ace_selected")).to_contain_text("EMA")
    web.keyboard.press("Enter")
    web.keyboard.type("n")
    shows(web, "The script is valid, with 4 variants", "close is above EMA(n)")
    expect(web.locator(".editor .ace_function").first).to_have_text("EMA")

    web.keyboard.press("Control+Enter")
    shows(web, "1 new attempt, 1 on the market", "long entry", "EMA(10)")
    same = lab.run_sandbox_backtest(FOLLOW, "W")
    assert (same.attempts.new, same.attempts.total) == (0, 1)
    expect(web.locator(".task .figures")).to_contain_text(f"Trades{same.metrics.trades:,}")
    expect(web.frame_locator(".report").locator("#equity")).to_be_visible()

    tab(web, "Sweep")
    press(web, "Sweep")
    expect(web.frame_locator(".report").locator(".heat td")).to_have_count(4)
    web.locator(".task tbody button").first.click()
    shows(web, "Backtest on W:1d", "0 new attempts, 4 on the market")

    tab(web, "Prove")
    press(web, "See the forecast")
    shows(web, "Chance to survive", "A proof would open the seal")
    press(web, "Open the seal and prove\u2026")
    web.keyboard.press("Enter")  # Cancel has the focus
    expect(web.get_by_role("dialog")).to_have_count(0)
    press(web, "Open the seal and prove\u2026")
    web.get_by_role("dialog").locator(".primary").dispatch_event("click", {"detail": 2})  # a double click's second half
    assert web.evaluate("document.querySelector('dialog').open")
    visit(web, "#/history")
    expect(web.get_by_role("dialog")).to_have_count(0)
    web.go_back()
    assert listed(lab, "W:1d")["openings"] == 0
    confirm(web, "Open the seal and prove")
    expect(web.locator("h1")).to_have_text(f"{NAME} survives")
    assert listed(lab, "W:1d")["openings"] == 1

    tab(web, "Forward test")
    press(web, "Follow this rule\u2026")
    press(web, "Follow")
    shows(web, "Orders for the next bar")
    web.get_by_role("link", name="All signals").click()
    press(web, "Check today's signals")
    signal = lab.recheck_proof(lab.list_proofs("W").proofs[0].proof_id).signal
    expect(web.locator(".task td .badge")).to_have_text(signal.position)


def test_pine_is_pasted_backtested_swept_compared_and_proved(lab, web):
    owner(lab).import_data(as_file(lab, market("trend_0.8", 5000, 6)), "P")
    lab.run_sandbox_backtest(PINE, "DEMO_AAPL:1d")  # the general tier may have to be compiled, which no step waits for
    write(web, PINE.replace("ta.ema", "ta.emma"), "P:1d")
    shows(web, "Script Pine", "The script has 1 error", "Line 5")
    paste(web, ".editor", PINE.removesuffix("short)\n"))
    web.keyboard.type("sho")
    expect(web.locator(".ace_autocomplete .ace_selected")).to_contain_text("strategy.short")
    web.evaluate(LETTER_AND_ENTER_AT_ONCE, "r")
    web.keyboard.type(")")
    shows(web, "The script is valid")

    web.get_by_label("Length", exact=True).fill("15")
    web.get_by_label("Go short").uncheck()
    web.get_by_text("Pine's properties").click()
    web.get_by_label("Properties").fill("default_qty_value=50")
    press(web, "Backtest")
    shows(web, "1 new attempt, 1 on the market", "long entry")
    chosen = {"params": {"n": 15, "shorts": False}, "properties": {"default_qty_value": 50}}
    same = lab.run_sandbox_backtest(PINE, "P", **chosen)
    assert (same.attempts.new, same.attempts.total) == (0, 1)

    tab(web, "Export")
    press(web, "Compare my script's trades")
    paste(web, ".compare textarea", pine_lists.downloaded(trades_of(same.to_json())))
    press(web, "Compare")
    shows(web, "TradingView's trades", f"of {same.metrics.trades:,} trades")
    assert Workbench(lab.home.root).history("P", "comparison").total == 1

    tab(web, "Sweep")
    for part, value in {"from": "10", "to": "25", "step": "5"}.items():
        web.get_by_label(f"Length {part}").fill(value)
    expect(web.get_by_label("Length", exact=True)).to_be_hidden()
    press(web, "Sweep")
    expect(web.frame_locator(".report").locator(".heat td")).to_have_count(4)
    visit(web, "#/history?dataset=P:1d&kind=sweep")
    web.reload()
    web.get_by_role("link", name="Pasted").click()
    expect(web.get_by_label("Length to")).to_have_value("25")
    attempts = listed(lab, "P:1d")["attempts"]

    tab(web, "Prove")
    web.get_by_label("Seen until").fill("never")
    press(web, "See the forecast")
    shows(web, f"0 new attempts, {attempts} on the market")
    confirm(web, "Open the seal and prove")
    expect(web.locator("h1")).to_have_text("Pasted survives")


def test_a_sweep_shows_its_progress_outlives_a_reload_and_is_cancelled(lab, web):
    before = listed(lab, "NOISE:1d")["attempts"]
    write(web, HUGE, "NOISE:1d")
    shows(web, "4,000,000 variants")
    tab(web, "Sweep")
    press(web, "Sweep")
    expect(web.locator(".task .progress")).to_contain_text("Swept")
    web.reload()
    shows(web, "4,000,000 variants")
    web.locator("#jobs").get_by_role("button", name="Cancel").click()
    expect(web.locator("#jobs .progress")).to_have_count(0)
    assert listed(lab, "NOISE:1d")["attempts"] == before


def test_the_ais_work_appears_and_opens_in_the_editor_without_being_run(lab, web):
    script = FOLLOW.replace("Test", "By the AI")
    lab.run_sandbox_backtest(script, "DEMO_IBM:1d", {"n": 15}, fee_bps=9)
    lab.show_chart("DEMO_MSFT:1d", script=follow(11).replace("Test", NAME))
    expect(web.frame_locator(".tool-chart").locator("h1")).to_have_text(f"DEMO_MSFT:1d \u00b7 {NAME}")
    web.get_by_role("link", name="All history").click()
    web.get_by_label("Market").select_option("DEMO_IBM:1d")
    shows(web, "DEMO_IBM has had 1 attempt and 0 of 5 openings")
    expect(web.locator(".history tbody tr")).to_have_count(1)
    web.get_by_role("link", name="By the AI").click()
    expect(web.frame_locator(".report").locator("#equity")).to_be_visible()
    expect(web.get_by_role("spinbutton", name="n", exact=True)).to_have_value("15")
    press(web, "Backtest")
    shows(web, "Backtest on DEMO_IBM:1d", "0 new attempts, 1 on the market")


def test_a_pooled_proof_gives_each_markets_pine_and_checks_pasted_trades(lab, pooled, web, tmp_path):
    prove(lab, FOLLOW, "DEMO_AAPL:1d")
    visit(web, "#/proofs")
    web.get_by_label("Verdict").select_option("survives")
    prove(lab, follow(12), "DEMO_AAPL:1d")
    shows(web, f"{lab.list_proofs().total} proofs in this home")
    web.locator("tr", has_text="A:1h, B:1h").get_by_role("link", name=NAME).click()
    tab(web, "TradingView")
    for name, own in zip(POOLED, pooled["markets"], strict=True):
        web.get_by_label("Market").select_option(name)
        shows(web, f"script for {name} is ready")
        export = lab.export_sandbox_pine(pooled["proof_id"], dataset=name)
        assert copied_pine(web) == Path(export.pine_file).read_text("utf-8")

        real = trades_of(own)
        if name == POOLED[0]:
            paste(web, ".compare textarea", pine_lists.downloaded(real[1:]))
        else:
            (tmp_path / "list.csv").write_text(pine_lists.downloaded(real), "utf-8")
            web.get_by_label("Or its file").set_input_files(tmp_path / "list.csv")
        press(web, "Compare")
        shows(web, "only the Lab enters" if name == POOLED[0] else "match the Lab's")

        web.get_by_label("Fit a free plan's history").click()
        expect(web.locator(".export")).not_to_contain_text("tick 'Fit a free")
        shorter = lab.call(*dict(export.next[-1]).values())
        assert (shorter["dataset"], copied_pine(web)) == (name, Path(shorter["pine_file"]).read_text("utf-8"))


def trades_of(result):
    return [Trade(**{key: reader_of(key)(text) for key, text in list(row.items())[:8]}) for row in trades(result)]


def reader_of(column):
    if column.endswith("_time"):
        return lambda text: parse_time(text, column)
    return str if column in ("side", "exit_reason") else float


def test_research_is_started_stopped_finished_and_abandoned(lab, web):
    visit(web, "#/research?dataset=PLANTED:1d")
    web.get_by_label("Goal").fill(NAME)
    press(web, "Open a session")
    web.get_by_label("Minutes").fill("10")
    web.get_by_label("Patience").fill("5000000")
    try:
        confirm(web, "Start the search")
        shows(web, "running", "condition:")
        press(web, "Stop the search")
        expect(web.locator("h1")).to_have_text(f"{NAME} open")
        confirm(web, "Finish and prove")
        shows(web, "that a research session tried")
    finally:
        if (first := lab.get_autoresearch()).state in ("open", "running"):
            lab.abandon_autoresearch(first.session_id)

    second = lab.start_autoresearch("NOISE:1d").session_id
    write(web, follow(13), "NOISE:1d")
    tab(web, "Prove")
    press(web, "Submit to the session")
    web.get_by_role("link", name="See the session").click()
    confirm(web, "Abandon")
    expect(web.locator("h1")).to_contain_text("abandoned")
    assert lab.get_autoresearch(second).nodes == 1

    web.get_by_role("link", name="Research", exact=True).click()
    web.get_by_role("link", name=NAME).click()
    with web.expect_popup() as report:
        web.get_by_role("link", name="Open the morning report").click()
    expect(report.value.locator("#training-and-sealed")).to_contain_text(NAME)


CUT_OFF = """() => [...document.querySelectorAll("body, body *")].filter((each) => {
    const box = each.getBoundingClientRect();
    if (!box.width || each.closest(".ace_editor, .canvas, svg, select, #skip")) return false;
    return box.right > innerWidth + 1 || (each.clientWidth && each.scrollWidth > each.clientWidth + 1 && !each.value);
}).map((each) => each.outerHTML.slice(0, 80))"""
UNNAMED = """() => [...document.querySelectorAll("input, select, textarea, button, a, iframe")].filter((each) =>
    !(each.labels?.length || each.ariaLabel || each.title || (!each.options && each.textContent.trim()))
).map((each) => each.outerHTML.slice(0, 80))"""


def test_every_page_fits_three_widths_names_its_controls_and_follows_the_theme(lab, pooled, web, tmp_path):
    pages = {
        "": "Latest work",
        "markets": "A:1h",
        "add": "Drop files",
        "market?id=A:1h": "training bars",
        "strategy": "is valid",
        "research": "New session",
        "proofs": "in this home",
        f"proof?id={pooled['proof_id']}": "The gates",
        "signals": "Followed rules",
        "history": "Training score",
    }

    def check(address):
        for width in (390, 800, 1280):
            web.set_viewport_size({"width": width, "height": 800})
            deadline = time.monotonic() + PATIENCE / 1000
            while cut_off := web.evaluate(CUT_OFF):  # a chart takes some frames to follow the window
                assert time.monotonic() < deadline, (address, width, cut_off)
                web.wait_for_timeout(100)

    def backgrounds():
        for scheme in ("dark", "light"):
            web.emulate_media(color_scheme=scheme)
            yield int(re.search(r"\d+", web.evaluate("getComputedStyle(document.body).backgroundColor"))[0]) > 128

    lab.abandon_autoresearch(lab.start_autoresearch("DEMO_IBM:1d", goal=NAME).session_id)  # a row for the table
    for address, text in pages.items():
        visit(web, f"#/{address}")
        shows(web, text)
        check(address)
        assert web.evaluate(UNNAMED) == []
    assert list(backgrounds()) == [False, True]
    owner(lab).write_site(tmp_path / "site")
    for file in (tmp_path / "site" / "index.html", Path(lab.show_chart("A").chart_file)):
        web.goto(file.as_uri())
        check(file)
        assert list(backgrounds()) == [False, True]


def test_the_keyboard_reaches_the_editor_and_leaves_it(web):
    for key in ("Tab",) * 5 + ("Enter",):
        web.keyboard.press(key)
    shows(web, "The script is valid")
    for key in ("Tab",) * 5 + ("Enter", "Control+End", "Enter", "#", "!"):
        web.keyboard.press(key)
    expect(web.locator(".editor .ace_comment")).to_have_text("#!")
    for key in ("Escape", "Tab"):
        web.keyboard.press(key)
    assert not web.evaluate("Boolean(document.activeElement.closest('.editor'))")
    web.get_by_role("tab", name="Backtest").press("ArrowLeft")
    expect(web.get_by_role("tab", name="Export")).to_be_focused()


def test_a_new_token_signs_the_page_out_and_the_advice_works(lab, web):
    access.token(lab.home, regenerate=True)
    expect(web.locator("#offline")).to_contain_text("arenalab token --link")
    web.reload()
    expect(web.locator("h1")).to_have_text("Sign in to arenalab")
    assert web.faults and all(re.search(r"\b401\b", fault) for fault in web.faults)
    web.faults.clear()
    web.goto(access.dashboard_link(lab.home))
    expect(web.locator("#status")).to_have_text("Live")
