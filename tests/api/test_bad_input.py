import json

import pytest

from arenalab import LabError
from arenalab.api.lab import TOOLS
from tests.support.markets import FOLLOW, backtest, listed, refused, script

ODD = [
    None, True, -1, 0, 2.5, 10**400, 1e308, float("nan"), float("inf"), [], ["x"], {}, {"n": float("nan")}, {"n": [1]},
    {"n": 10**400}, {"\ud800": 1}, "", " ", "\0", "\ud800", "é" * 150, "9" * 5000, "x" * 100_000, "[" * 100_000,
    "'; DROP TABLE attempts; --", "../../x", "~nobody/x", "/", "0001-01-01T00:00+14:00", "9999-12-31", "script_x", "{",
]  # fmt: skip


@pytest.fixture
def valid(lab):
    """A good value for every argument that some tool requires."""
    proof = lab.prove_sandbox_script(FOLLOW, "PLANTED")
    return {
        "script": FOLLOW,
        "dataset": "DEMO_GOOG",
        "proof_id": proof.proof_id,
        "export_id": lab.export_sandbox_pine(proof.proof_id).export_id,
        "session_id": "session_none",
        "condition": "close > open",
        "path": "missing.csv",
        "symbol": "X",
        "source": "no such source",  # so that no value of another argument can start a download
        "timeframe": "1d",
    }


@pytest.mark.parametrize("tool", TOOLS)
def test_any_value_of_any_argument_gives_a_result_or_a_named_error(lab, valid, tool):
    fields = TOOLS[tool].model.model_fields
    needed = {name for name, field in fields.items() if field.is_required()} | ({"script", "dataset"} & set(fields))
    with refused("request.unknown_argument"):
        lab.call(tool, {"surprise": 1})
    for name in fields:
        for value in ODD:
            try:
                answer = lab.call(tool, {each: valid[each] for each in needed if f"{each}s" != name} | {name: value})
            except LabError as error:
                answer = error.to_json()
                assert error.code.partition(".")[0] not in ("internal", "home"), (name, value, error)
            assert len(json.dumps(answer, allow_nan=False, ensure_ascii=False).encode()) <= 10_000, (name, value)


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ({"dataset": "NOISY:1d"}, "data.not_found"),
        ({"dataset": None}, "request.invalid_argument"),
        ({"params": {"m": 10}}, "request.invalid_argument"),
        ({"params": {"n": 10.5}}, "request.invalid_argument"),
        ({"start": "1990-01-01", "end": "1989-01-01"}, "request.invalid_argument"),
        ({"start": "last year"}, "request.invalid_argument"),
        ({"fee_bps": -1}, "request.invalid_argument"),
        ({"script": "script_0123456789"}, "request.not_found"),
        ({"script": script("close > SMAA(3)")}, "script.unknown_name"),
        ({"script": FOLLOW + "#" * 70_000}, "script.too_large"),
    ],
)
def test_an_error_has_its_name_and_costs_nothing(lab, arguments, code):
    with refused(code):
        lab.call("run_sandbox_backtest", {"script": FOLLOW, "dataset": "NOISE:1d", **arguments})
    assert listed(lab, "NOISE:1d")["attempts"] == 0


@pytest.mark.parametrize("tool", ["run_sandbox_sweep", "prove_sandbox_script"])
def test_a_grid_over_ten_million_is_refused(lab, tool):
    huge = script("SMA(a) > SMA(b)", params="a: min=1 max=4000\n    b: min=1 max=4000")
    with refused("sweep.too_large"):
        lab.call(tool, {"script": huge, "dataset": "NOISE"})


def test_arguments_may_come_as_some_clients_send_them(lab):
    loose = backtest(lab, FOLLOW, "noise:1D", params='{"n": "15"}', fee_bps="7", start=None)
    assert (loose["params"], loose["costs"]["fee_bps"]) == ({"n": 15}, 7)


def test_a_bug_is_logged_and_named(lab, monkeypatch):
    monkeypatch.setattr("arenalab.api.tools.guide.start_here", lambda example: 1 / 0)
    with refused("internal.error"):
        lab.start_here()
    assert "ZeroDivisionError" in (lab.home.root / "errors.log").read_text(encoding="utf-8")
