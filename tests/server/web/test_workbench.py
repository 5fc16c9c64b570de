"""What the dashboard's page relies on, behind the real authentication and with no browser."""

import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from starlette.testclient import TestClient

from arenalab.core.times import parse_time
from arenalab.server import access, http
from arenalab.server.web import actions, uploads
from arenalab.server.web.wording import in_page_terms
from tests.support.markets import FOLLOW, as_file, bring, listed, market, owner, prove, trades

PORT = 8417  # no socket is opened: the test client calls the application itself


@pytest.fixture
def web(lab):
    with TestClient(http.build_app(lab.home, "lab", PORT), f"http://{access.HOST}:{PORT}") as client:
        client.get(access.dashboard_link(lab.home))
        yield client


def run(web, operation, headers=None, **arguments):
    body = web.post(f"/api/run/{operation}", json=arguments, headers=headers).json()
    while "job_id" in body:
        body = web.get(f"/api/jobs/{body['job_id']}", headers=headers).json()
    return body


def rows(lab):
    with closing(sqlite3.connect(lab.home.ledger)) as database:
        return list(database.iterdump())


def uploaded(web, content, name="bars.csv"):
    key = web.post("/api/uploads").json()["upload"]
    return key, web.put(f"/api/uploads/{key}", params={"name": name}, content=content).json()


def test_nothing_made_from_a_clients_token_changes_the_users_settings(lab, web):
    bring(lab, market(bars=600))
    token, before = access.token(lab.home), listed(lab)
    assert run(web, "set_data", dataset="X:1d", fee_bps=7)["dataset"]["fee_bps"] == 7
    web.get("/", params={"key": access.derived(token, "link")})  # the link of version 0.1.0
    for headers in (None, {"Authorization": f"Bearer {token}"}):
        assert web.get("/api/state", headers=headers).json()["is_user"] is False
        assert run(web, "history", headers)["total"] == 0
        for operation in actions.USERS_OWN:
            assert run(web, operation, headers, dataset="X:1d")["error"]["code"] == "server.unauthorized"
    assert listed(lab) == before | {"fee_bps": 7}
    assert not {"export_data", "write_site", "backup", "compact"} & set(actions.OPERATIONS)


def test_an_upload_stays_in_its_folder_and_within_its_limit(lab, web, monkeypatch):
    content, folder = Path(as_file(lab, market(bars=400))).read_bytes(), lab.home.root / "private" / "uploads"
    key, _ = uploaded(web, content, "../..\\up:one.csv")
    assert [file.name for file in folder.glob("*/*/*")] == ["_.._up_one.csv"]
    assert run(web, "import_sandbox_dataset", upload=key, symbol="U")["dataset"]["training_bars"] == 280
    assert run(web, "import_sandbox_dataset", upload=key)["error"]["code"] == "request.not_found"
    assert (
        run(web, "import_sandbox_dataset", path=as_file(lab, market()))["error"]["code"] == "request.unknown_argument"
    )

    monkeypatch.setattr(uploads, "MAX_BYTES", len(content) - 1)
    for body in (content, iter([content])):  # with its length stated, and without
        assert uploaded(web, body)[1]["error"]["code"] == "request.too_large"
    assert not list(folder.iterdir())


def test_any_range_of_a_chart_has_the_true_candles_every_fill_and_no_sealed_price(lab, web):
    bars, generator = market(bars=3000, seed=1), np.random.default_rng(0)
    bring(lab, bars)
    opened, training = run(web, "open_chart", dataset="X:1d", script=FOLLOW), 2100
    same = lab.call("run_sandbox_backtest", {"script": FOLLOW, "dataset": "X"})
    entries = np.searchsorted(bars.time, [parse_time(each["entry_time"], "time") for each in trades(same)])
    assert (opened["bars"], opened["sealed_bars"], same["attempts"]) == (training, 900, {"new": 0, "total": 1})

    def candles(**query):
        return web.get(f"/api/charts/{opened['chart_id']}", params=query).json()

    for first, length, step in [(0, 3000, 64), (2900, 10**4, 1), *generator.integers(1, [3000, 3000, 50], (20, 3))]:
        found = candles(first=first, end=first + length, step=step)
        starts = found["first"] + step * np.arange(len(found["time"]))
        ends = np.minimum(starts + step, training)
        assert starts[-1] < training and found["time"] == bars.time[starts].tolist()
        assert found["high"] == pytest.approx([bars.high[a:b].max() for a, b in zip(starts, ends, strict=True)])
        assert found["close"] == pytest.approx(bars.close[ends - 1].tolist())
        fills = sum(count for side in ("long", "short") for _, count, _, _ in found["fills"][side])
        assert fills == np.count_nonzero((starts[0] <= entries) & (entries < ends[-1]))
    assert candles(first=0, end=10**6, step=1)["error"]["code"] == "request.invalid_argument"
    assert run(web, "open_chart", dataset="X:1d", end="2100-01-01")["error"]["code"] == "seal.period_sealed"
    owner(lab).set_data("X:1d", fee_bps=1)
    assert candles(first=0, end=10, step=1)["error"]["code"] == "request.not_found"


def test_looking_at_any_page_leaves_the_ledger_as_it_is(lab, web):
    proof = prove(lab, FOLLOW, "PLANTED:1d")["proof_id"]
    lab.run_sandbox_sweep(FOLLOW, "NOISE:1d")
    session = lab.start_autoresearch("NOISE:1d").session_id
    lab.submit_autoresearch_script(session, FOLLOW)
    before, entries = rows(lab), run(web, "history")["entries"]
    assert sorted(each["kind"] for each in entries) == ["proof", "session", "sweep"]
    looks = [
        *(run(web, name) for name in ("describe_home", "describe_languages", "list_followed", "list_proofs")),
        *(run(web, "open_entry", entry_id=each["id"]) for each in entries),
        run(web, "check_script", script=FOLLOW.replace("Test", "Never run")),
        run(web, "show_session", session_id=session),
        run(web, "forecast_search", session_id=session),
        run(web, "get_proof", proof_id=proof),
    ]
    assert [each["error"] for each in looks if "error" in each] == []
    assert rows(lab) == before


def test_the_libraries_and_their_licences_come_from_this_server(web):
    assert "Ajax.org" in web.get("/assets/libraries/ace-licence.txt").text
    assert "Version 2.0" in web.get("/assets/libraries/lightweight-charts-licence.txt").text
    assert "script-src 'self';" in web.get("/").headers["content-security-policy"]
    assert web.get("/assets/..%2Fpage.py").status_code == 404


def test_a_message_names_the_pages_fields_and_leaves_the_users_words_alone():
    error = {
        "message": "fee_bps: Input should be less than or equal to 1000.",
        "hint": "'fee_bps' is not `seen_until`.",
    }
    worded = {"message": "Fee must be at most 1000.", "hint": "'fee_bps' is not \u201cSeen until\u201d."}
    assert in_page_terms(error) == worded
