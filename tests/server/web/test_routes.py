"""The dashboard's routes, with no browser and no authentication."""

import json
from pathlib import Path

import pytest
from starlette.applications import Starlette
from starlette.testclient import TestClient

from arenalab.api import results
from arenalab.server.web import dashboard_routes, routes
from tests.support.markets import FOLLOW, listed, prove


@pytest.fixture
def web(lab):
    with TestClient(Starlette(routes=dashboard_routes(lab.home))) as client:
        yield client


def call(web, tool, **arguments):
    return web.post(f"/api/call/{tool}", json=arguments).json()


def test_a_call_is_the_ais_own_operation_with_addresses_for_paths(lab, web):
    request = {"condition": "RSI(14) < 30", "dataset": "NOISE:1d"}
    mine, theirs = call(web, "measure_pattern", **request), lab.call("measure_pattern", request)
    assert (mine.pop("attempts"), theirs.pop("attempts")) == ({"new": 1, "total": 1}, {"new": 0, "total": 1})
    page = web.get(mine.pop("chart_url"))
    assert page.content == Path(theirs.pop("chart_file")).read_bytes()
    assert "sandbox allow-scripts" in page.headers["content-security-policy"]
    assert "allow-same-origin" not in page.headers["content-security-policy"]
    assert mine == theirs
    assert call(web, "show_chart", dataset="NOISE:1d", end="2002-01-01")["error"]["code"] == "seal.period_sealed"


def test_a_result_too_long_for_an_ai_arrives_whole(lab, web, monkeypatch):
    monkeypatch.setattr(results, "MAX_CHARACTERS", 1500)
    assert len(lab.call("list_sandbox_datasets")["datasets"]) < 6
    assert len(call(web, "list_sandbox_datasets")["datasets"]) == 6


def test_only_reports_charts_trades_and_exports_are_served(lab, web):
    proof = call(web, "get_proof", proof_id=prove(lab, FOLLOW, "PLANTED:1d")["proof_id"])
    export = call(web, "export_sandbox_pine", proof_id=proof["proof_id"])
    assert "survives" in web.get(proof["report_url"]).text
    assert "//@version=6" in web.get(export["pine_url"]).text
    assert lab.home.root.parent.name not in json.dumps([proof, export])
    assert web.get(proof["trades_url"]).text.startswith("side,")
    (lab.home.reports / "notes.html").write_text("private", "utf-8")
    public = {url.rpartition("/")[2] for url in (proof["report_url"], proof["trades_url"], export["pine_url"])}
    private = [path for path in lab.home.root.rglob("*") if path.is_file() and path.name not in public]
    assert {"bars", "proofs"} <= {path.parent.name for path in private}
    for path in private:
        inside = path.relative_to(lab.home.root).as_posix()
        for address in (inside, *(f"reports/{up}{inside.replace('/', up[2:])}" for up in ("..%2F", "..%5C"))):
            assert web.get(f"/files/{address}").status_code == 404
    assert web.get(f"/files/charts/chart_{'0' * 20}.html").json()["error"]["code"] == "request.not_found"


def test_bad_requests_are_refused_by_name(lab, web, monkeypatch):
    def refusal(tool, content, kind="application/json"):
        response = web.post(f"/api/call/{tool}", content=content, headers={"Content-Type": kind})
        return response.status_code, response.json()["error"]["code"]

    pattern = json.dumps({"condition": "close > open", "dataset": "NOISE:1d"})
    for tool in ("prove_sandbox_script", "import_sandbox_dataset", "finish_autoresearch", "unseal_data"):
        assert refusal(tool, "{}") == (404, "request.not_found")
    assert refusal("measure_pattern", pattern, "text/plain") == (415, "request.invalid_argument")
    for content in ("{", "[1]", b"\xff", "[" * 100_000):
        assert refusal("measure_pattern", content) == (200, "request.invalid_argument")
    assert refusal("compare_tradingview_trades", '{"export_id": "x", "path": "x"}')[1] == "request.unknown_argument"
    monkeypatch.setattr(routes, "MAX_BODY", 20)
    assert refusal("measure_pattern", pattern) == (413, "request.too_large")
    assert listed(lab, "NOISE:1d")["attempts"] == 0


def test_polling_follows_writes_and_the_latest_chart(lab, web):
    assert web.get("/api/pulse").json() == {"ledger": "", "charts": []}
    first = Path(lab.measure_pattern("close > open", "NOISE:1d").chart_file)
    before = web.get("/api/pulse").json()
    lab.list_sandbox_datasets()
    assert web.get("/api/pulse").json() == before
    lab.measure_pattern("close < open", "NOISE:1d")
    after = web.get("/api/pulse").json()
    assert after["ledger"] != before["ledger"]
    assert [chart["title"] for chart in after["charts"]] == [f"NOISE:1d \u00b7 close {sign} open" for sign in "<>"]
    lab.measure_pattern("close > open", "NOISE:1d")
    assert web.get("/api/pulse").json()["charts"][0]["url"] == f"/files/charts/{first.name}"


def test_a_live_session_is_watched_before_a_newer_closed_one(lab, web):
    assert web.get("/api/research").json() == {"session": None}
    live = lab.start_autoresearch("PLANTED:1d").session_id
    node = lab.submit_autoresearch_script(live, FOLLOW)
    lab.abandon_autoresearch(lab.start_autoresearch("NOISE:1d").session_id)
    watched = web.get("/api/research").json()
    assert watched["session"] == lab.call("get_autoresearch", {"session_id": live})
    assert (watched["best"], watched["report_url"]) == ([[4, node.score]], None)
    report = Path(lab.finish_autoresearch(live).report_file)
    assert web.get(f"/files/reports/{report.name}").content == report.read_bytes()
