"""The dashboard in a real browser, through `arenalab serve` and the link that it prints."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from arenalab import Lab
from arenalab.core.times import parse_time
from arenalab.core.trades import Trade
from arenalab.server import access
from tests.support import pine_lists
from tests.support.markets import FOLLOW, as_file, listed, market, owner, prove, trades
from tests.support.mcp_servers import serving

PATIENCE = 60_000  # milliseconds after which a test gives up; none measures time
NAME = "<img src=x onerror=alert(1)><b>bold</b>"


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    return Lab(tmp_path_factory.mktemp("dashboard") / "home")


@pytest.fixture(scope="module")
def proof(lab):
    """Its sealed period is longer than a free TradingView chart."""
    owner(lab).import_data(as_file(lab, market("trend_0.8", 8000)), "X", holdout=0.7)
    prove(lab, FOLLOW, "NOISE:1d")
    return prove(lab, FOLLOW.replace("Test", NAME))


@pytest.fixture(scope="module")
def server(lab, proof):
    expect.set_options(timeout=PATIENCE)
    with serving(lab.home.root, "--port", "0"):
        yield
    expect.set_options(timeout=None)


@pytest.fixture
def dashboard(lab, server, page):
    page.set_default_timeout(PATIENCE)
    page.goto(access.dashboard_link(lab.home))
    expect(page.locator("#status")).to_have_text("Live")
    return page


def test_markets_show_their_seals_and_follow_the_ais_charts(lab, dashboard):
    row, own = dashboard.locator("#market-list button[value='X:1d']"), listed(lab)
    for words in ("2,400 bars", f"sealed {own['sealed_from'][:10]}", f"{own['attempts']} attempts", "1/5 openings"):
        expect(row).to_contain_text(words)
    chart = dashboard.frame_locator("#chart-view iframe")
    row.click()
    expect(chart.locator("h1")).to_have_text("X:1d")
    lab.show_chart("X", script=FOLLOW.replace("Test", NAME), params={"n": 11})
    expect(chart.locator("h1")).to_have_text(f"X:1d \u00b7 {NAME}")
    expect(chart.locator(".legend").first).to_contain_text("EMA(11)")
    expect(row).to_contain_text(f"{own['attempts'] + 1} attempts")
    dashboard.select_option("#chart-recent", label="X:1d")
    expect(chart.locator("h1")).to_have_text("X:1d")


def test_a_pattern_is_measured_and_counted(lab, dashboard):
    dashboard.select_option("#pattern-dataset", "DEMO_IBM:1d")
    dashboard.fill("#pattern-condition", "close > <b>open</b>")
    dashboard.keyboard.press("Enter")
    expect(dashboard.locator("#pattern-result [role=alert]")).to_contain_text("column 9")
    assert dashboard.text_content("#pattern-result pre") == "close > <b>open</b>\n        ^"
    dashboard.fill("#pattern-condition", "RSI(14) < 30")
    dashboard.fill("#pattern-horizons", "3 7")
    dashboard.get_by_role("button", name="Measure").click()
    expect(dashboard.locator("#market-list button[value='DEMO_IBM:1d']")).to_contain_text("1 attempt")
    same = lab.measure_pattern("RSI(14) < 30", "DEMO_IBM:1d", [3, 7])
    assert same.attempts.new == 0
    expect(dashboard.locator("#pattern-note")).to_contain_text("DEMO_IBM:1d: RSI(14) < 30")
    expect(dashboard.locator("#pattern-result")).to_contain_text(same.reading)
    expect(dashboard.locator("#pattern-result td:nth-child(3)")).to_have_text([f"{h.mean:+.2%}" for h in same.horizons])
    expect(dashboard.frame_locator("#chart-view iframe").locator("h1")).to_contain_text("RSI(14) < 30")


def test_a_proof_gives_its_report_and_pine_and_checks_pasted_trades(lab, proof, dashboard):
    dashboard.context.grant_permissions(["clipboard-read", "clipboard-write"])
    dashboard.select_option("#proof-verdict", "mirage")
    expect(dashboard.locator("#proof-list .badge")).to_have_text(["mirage"])
    dashboard.select_option("#proof-verdict", "")
    dashboard.locator("#proof-list button", has_text=NAME).click()
    expect(dashboard.locator("#proof-title")).to_contain_text(NAME)
    dashboard.click("#pine-copy")
    expect(dashboard.locator("#pine-note")).to_have_text("Copied")
    export = lab.export_sandbox_pine(proof["proof_id"])
    assert copied(dashboard) == Path(export.pine_file).read_text("utf-8")

    real = [Trade(**{name: reader_of(name)(text) for name, text in list(row.items())[:8]}) for row in trades(proof)]
    for listed_trades, outcome in ((real, "match the Lab's"), (real[1:], "only the Lab enters"), (None, "not a List")):
        paste(dashboard, "#compare-trades", pine_lists.downloaded(listed_trades) if listed_trades else NAME)
        dashboard.click("#compare-run")
        expect(dashboard.locator("#compare-result")).to_contain_text(outcome)

    dashboard.check("#pine-short input")
    dashboard.click("#pine-copy")
    expect(dashboard.locator("#pine-note")).to_have_text("Copied")
    assert copied(dashboard) == Path(lab.call(*dict(export.next[0]).values())["pine_file"]).read_text("utf-8")
    with dashboard.expect_popup() as report:
        dashboard.click("#proof-report")
    expect(report.value.locator("h1")).to_have_text("survives")


def copied(page):
    return page.evaluate("navigator.clipboard.readText()").replace("\r\n", "\n")


def paste(page, box, text):
    page.evaluate("text => navigator.clipboard.writeText(text)", text)
    page.press(box, "ControlOrMeta+A")
    page.press(box, "ControlOrMeta+V")


def reader_of(column):
    if column.endswith("_time"):
        return lambda text: parse_time(text, column)
    return str if column in ("side", "exit_reason") else float


def test_a_running_session_is_followed_to_its_report(lab, dashboard):
    view, session = dashboard.locator("#research"), lab.start_autoresearch("PLANTED:1d", goal=NAME).session_id
    expect(view).to_contain_text(NAME)
    try:
        lab.run_autoresearch(session, minutes=10)
        expect(view.locator(".badge")).to_have_text("running")
        expect(view.locator("pre")).to_contain_text("condition:")
        attempts = view.locator("dd").first
        expect(attempts).not_to_have_text(attempts.text_content())
    finally:
        finished = lab.finish_autoresearch(session)
    expect(view.locator(".badge")).to_have_text("finished")
    expect(dashboard.locator(f"#proof-list button[value={finished.proof_id}]")).to_contain_text(finished.verdict)
    with dashboard.expect_popup() as report:
        view.get_by_role("link").click()
    expect(report.value.locator("#training-and-sealed")).to_contain_text(NAME)


@pytest.mark.parametrize("width", [1366, 1000, 390])
def test_nothing_spills_over_the_side_of_the_window(dashboard, width):
    dashboard.set_viewport_size({"width": width, "height": 700})
    assert dashboard.evaluate("document.documentElement.scrollWidth") <= width
    expect(dashboard.get_by_role("button", name="Measure")).to_be_visible()


def test_a_new_token_signs_the_page_out_and_says_so(lab, dashboard):
    access.token(lab.home, regenerate=True)
    expect(dashboard.locator("#status")).to_contain_text("signed out")
    dashboard.goto("about:blank")
    assert dashboard.faults and all(re.search(r"\b401\b", fault) for fault in dashboard.faults)
    dashboard.faults.clear()
