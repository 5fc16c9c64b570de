from dataclasses import replace
from pathlib import Path

import pytest

from arenalab.core.times import parse_time
from arenalab.judge import store
from arenalab.languages.arena.parser import parse
from arenalab.ledger import tree
from arenalab.ledger.database import Ledger
from arenalab.report.research_page import SessionSummary, research_page
from arenalab.report.svg_layout import round_times
from tests.support.markets import FOLLOW, bring, market, owner, prove, script

HOSTILE = "</script><img src=x onerror=alert(1)>"


def test_the_proof_report_opens_offline_with_the_verdict_first(lab, page):
    proof = prove(lab, lab.start_here().example.replace("Follow the trend", HOSTILE), "PLANTED")
    page.goto(Path(proof["report_file"]).as_uri())
    assert page.locator("section").evaluate_all("all => all.map(each => each.id)")[:4] == [
        "verdict",
        "equity",
        "gates",
        "sweep",
    ]
    assert page.locator("h1").text_content() == "survives" and HOSTILE in page.locator(".lead").text_content()
    assert page.locator("#reasons li").all_text_contents() == proof["reasons"]
    assert page.locator("#equity polyline").count() == 4 and page.locator("rect.sealed").bounding_box()["width"] > 200
    assert page.locator("#gates td.passed").count() == 14 and page.locator(".heat td").count() == 256
    assert page.locator(".heat .chosen").get_attribute("title").endswith(f" {page.inner_text('.heat .chosen')}")
    assert (
        page.locator(".heat .chosen")
        .get_attribute("title")
        .startswith("fast = {fast}, slow = {slow}".format(**proof["params"]))
    )
    assert "no investment advice" in page.locator("footer").text_content() and not page.locator("img").count()


def test_a_shut_seal_and_an_empty_run_still_give_a_report(lab, page):
    page.goto(Path(prove(lab, script("close < 0"), "NOISE")["report_file"]).as_uri())
    assert (
        page.locator("h1").text_content() == "inconclusive"
        and "not opened" in page.locator("#equity svg").text_content()
    )
    assert page.locator("#equity polyline").count() == 2 and "nan" not in page.content()


def test_the_research_report(lab, page):
    bring(lab, market(bars=2000))
    session = lab.start_autoresearch("X", goal=HOSTILE).session_id
    lab.submit_autoresearch_script(session, f"{FOLLOW}# {HOSTILE}", note=HOSTILE)
    proof = owner(lab).research("X", max_attempts=1000)
    page.goto(Path(proof.report_file).as_uri())
    assert (
        page.locator("h1").text_content() == proof.verdict
        and HOSTILE in page.locator("#training-and-sealed").text_content()
    )
    assert page.locator("#score-history polyline").count() == 2 and page.locator("#tree .best").is_visible()
    assert page.locator("#pine pre").text_content() == lab.export_sandbox_pine(proof.proof_id).pine
    page.fill("#find", "onerror")
    page.locator(".node > summary").click()
    assert HOSTILE in page.locator(".node pre").text_content() and not page.locator("img").count()


def test_a_tree_of_ten_thousand_nodes_stays_readable(lab, page, tmp_path):
    session = lab.start_autoresearch("PLANTED").session_id
    lab.submit_autoresearch_script(session, FOLLOW)
    proof = lab.finish_autoresearch(session)
    with Ledger.open(lab.home) as ledger:
        root, record, report_data = (
            tree.latest(ledger, session),
            tree.session(ledger, session),
            store.report_data(ledger, proof.proof_id),
        )
    nodes = [root] + [
        replace(root, number=k, parent=k // 40 or 1, score=k / 1e4, step=k, in_market=k) for k in range(2, 10_001)
    ]
    summary = SessionSummary(record, nodes[-1], nodes[-1], nodes[1::500], nodes)
    (tmp_path / "session.html").write_text(
        research_page(proof, report_data, parse(FOLLOW), summary, ""), encoding="utf-8"
    )
    page.goto((tmp_path / "session.html").as_uri())
    shown = page.locator(".node").count()
    assert shown < 40 and page.locator("#tree .best").is_visible()
    page.locator(".more").first.click()
    assert shown < page.locator(".node").count() <= shown + 12


@pytest.mark.parametrize(
    ("first", "last", "labels"),
    [
        ("2000-03-01", "2009-04-07", ["2002", "2004", "2006", "2008"]),
        ("1900-01-01", "2020-01-01", ["1900", "1920", "1940", "1960", "1980", "2000"]),
        ("2024-10-19", "2025-08-07", ["2024-11", "2025-01", "2025-03", "2025-05", "2025-07"]),
        ("2024-01-01T09:30", "2024-01-01T16:00", [f"2024-01-01 {hour}:00" for hour in range(10, 16)]),
    ],
)
def test_a_time_axis_is_marked_where_years_months_or_hours_begin(first, last, labels):
    marks = round_times(parse_time(first, "first"), parse_time(last, "last"))
    assert [label for _, label in marks] == labels
    assert [time for time, _ in marks] == [parse_time(each + "0000-01-01"[len(each) :], "") for each in labels]
