"""A report says what the result and the terminal say, in the order in which a trader needs it."""

import re
from pathlib import Path

import numpy as np
import pytest

from arenalab.cli.main import main
from arenalab.core.times import now
from arenalab.judge.models import Gate
from arenalab.languages.arena.parser import parse
from arenalab.languages.arena.readback import read_back
from arenalab.report.gate_rows import GATE_LABELS, gate_rows
from tests.support.markets import FOLLOW, backtest, prove, script

HOSTILE = "<img src=x onerror=alert(1)>"


def rows_of(page, selector):
    return page.locator(selector).evaluate_all("rows => rows.map(row => [...row.cells].map(each => each.textContent))")


def printed(lab, capsys, monkeypatch, *words):
    monkeypatch.setenv("ARENALAB_HOME", str(lab.home.root))
    main(list(words))
    return " ".join(capsys.readouterr().out.split())


def test_a_tear_sheets_months_multiply_to_its_return(lab, page):
    result = backtest(lab, FOLLOW.replace("Test", HOSTILE), "DEMO_IBM", robustness=True)
    page.goto(Path(result["report_file"]).as_uri())
    assert HOSTILE in page.locator(".lead").text_content() and not page.locator("img").count()
    assert page.locator("#robustness li").all_text_contents() == result["robustness"]["readings"]
    assert page.locator("#equity polyline.rule").bounding_box()["width"] > 800
    assert page.locator("#underwater polygon").bounding_box()["height"] > 50
    table = [[1 + float(cell.rstrip("%") or 0) / 100 for cell in row[1:]] for row in rows_of(page, ".months tr")[1:]]
    months, years, held = np.hsplit(np.array(table), [12, 13])
    assert months.prod(axis=1) == pytest.approx(years.ravel(), abs=0.006)
    assert years.prod() == pytest.approx(1 + result["metrics"]["net_return"], rel=0.005)
    assert held.prod() == pytest.approx(1 + result["buy_and_hold"]["net_return"], rel=0.005)
    assert len(rows_of(page, "#trades tr")) == 16 and Path(result["report_file"]).stat().st_size < 60_000


def test_a_proof_leads_with_words_and_has_the_terminals_gates(lab, page, capsys, monkeypatch):
    proof = prove(lab, FOLLOW, "PLANTED")
    page.goto(Path(proof["report_file"]).as_uri())
    assert page.locator("#verdict h2").all_text_contents()[:2] == ["Why", "What to do next"]
    assert page.locator("#advice").text_content() == proof["advice"] and not page.locator("#verdict table").count()
    assert page.locator("time").text_content() == proof["judged_on"] <= now()[:10]
    assert "{:.2f} and {:.2f}".format(*proof["sharpe_interval"]) in page.locator("#certainty").text_content()
    assert {"Score", "Sharpe ratio", "Sealed bars"} <= set(page.locator("#verdict dt").all_text_contents())
    terminal = printed(lab, capsys, monkeypatch, "proof", proof["proof_id"]).replace(" *", "")
    rows = rows_of(page, "#gates tr[data-gate]")
    assert [row[0] for row in rows] == [GATE_LABELS[gate["name"]].title for gate in proof["gates"]]
    for title, _, value, needed, _ in rows:
        assert f"{title} pass {value} {needed}" in terminal
    assert Path(lab.get_proof(proof["proof_id"], picture=True).image_file).read_bytes().startswith(b"\x89PNG")


def test_a_research_proof_shows_its_search_and_its_rule_in_words(lab, page, capsys, monkeypatch):
    session = lab.start_autoresearch("PLANTED").session_id
    lab.submit_autoresearch_script(session, script("close > EMA(20)"))
    lab.submit_autoresearch_script(session, FOLLOW)
    proof = lab.finish_autoresearch(session)
    terminal = printed(lab, capsys, monkeypatch, "proof", proof.proof_id)
    assert "the best of 2 scripts" in terminal and re.search(r"Go long .* close is above EMA\(\d+\)", terminal)
    for report in (proof.report_file, lab.home.reports / f"{proof.proof_id}.html"):
        page.goto(Path(report).as_uri())
        assert "the best of 2 scripts" in page.locator("#verdict").text_content()
    page.goto(Path(proof.report_file).as_uri())
    assert sorted(page.locator("#tree .sides").all_text_contents()) == ["long and short: ", "long: "]


def test_a_stored_gate_shows_the_overfitting_figure_that_passed():
    (row,) = gate_rows([Gate(name="pbo", passed=True, value=0.6, threshold=0.5, meaning="")], 0.6, 0.12)
    assert (row.value, row.needed) == ("12.0%", "under 50.0%") and "60.0%" in row.note


def test_a_variant_is_read_back_with_its_values():
    rule = parse(script("close > SMA(20)", None, "stop_loss: stop%", params="stop: min=1 max=3 step=0.5"))
    assert "2.5%" in read_back(rule, {"stop": 2.5}) and "stop%" not in read_back(rule, {"stop": 2.5})
