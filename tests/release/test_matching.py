"""The comparison lets through what a later version may change, and nothing else."""

import pytest

from tests.release.matching import Matcher, replay

EDGE, FOLDS = {"name": "edge", "passed": True, "meaning": "Made money."}, {"name": "folds", "value": 3.0}
PINE = '//@version=6\n// A note.\nstrategy("A title")\nx = ta.sma(close, 9) // mean\nstrategy.close("long")\n'
OLD = {
    "summary": "It survives.",
    "verdict": "survives",
    "score": 4.0,
    "opening": 1,
    "pbo": None,
    "gates": [EDGE, FOLDS],
    "folds": [0.1, 0.2],
    "reasons": ["One."],
    "warnings": [{"code": "a", "message": "A."}],
    "pine": PINE,
}
STEP = {"tool": "prove", "name": "one"}


def differences(new, *table):
    return list(Matcher.for_step(STEP, table=table).differences(OLD, new, "result"))


@pytest.mark.parametrize(
    "change",
    [
        {"cause": "luck"},
        {"summary": "Reworded.", "reasons": ["Two", "sentences."]},
        {"score": 4.0 + 1e-12},
        {"gates": [FOLDS, EDGE | {"meaning": "Reworded.", "unit": "z"}]},
        {"warnings": [{"code": "b", "message": "B."}, {"code": "a", "message": "Reworded."}]},
        {"pine": PINE.replace("A note.", "Two\n// lines.").replace("A title", "Other words")},
    ],
)
def test_additions_and_rewording_pass(change):
    assert differences(OLD | change) == []


@pytest.mark.parametrize(
    "change",
    [
        {"verdict": "mirage"},
        {"score": 4.0 + 1e-7},
        {"opening": 1.0},
        {"opening": True},
        {"pbo": 0.0},
        {"summary": None},
        {"reasons": []},
        {"gates": [EDGE]},
        {"gates": [EDGE | {"passed": False}, FOLDS]},
        {"gates": [EDGE, FOLDS, {"name": "new"}]},
        {"folds": [0.1]},
        {"warnings": [{"code": "b", "message": "A."}]},
        {"pine": PINE.replace("9", "10")},
        {"pine": PINE.replace("=6", "=5")},
        {"pine": PINE.replace("long", "short")},
    ],
)
def test_any_other_change_fails(change):
    assert differences(OLD | change)


def test_a_correction_covers_only_the_value_of_its_own_field_and_tool():
    table = [("prove", "result.score", "why"), ("prove:one", "result.gates.new", "why"), ("sweep", "result", "why")]
    assert differences(OLD | {"score": 3.0, "gates": [EDGE, FOLDS, {"name": "new"}]}, *table) == []
    assert differences(OLD | {"verdict": "mirage"}, *table)
    assert differences(OLD | {"score": "3"}, *table)
    for field in OLD:
        without = {name: value for name, value in OLD.items() if name != field}
        assert differences(without, *table) == [f"result.{field}: is missing"]


def test_a_changed_id_is_reported_once_and_later_steps_use_the_new_one(released, fresh):
    script = 'strategy "One"\nentry:\n    condition: close > open\n'
    step = {"tool": "validate_sandbox_strategy", "result": {"script_id": "script_old"}, "keys": {}}
    log = [step | {"name": name, "arguments": {"script": text}} for name, text in (("a", script), ("b", "script_old"))]
    (line,) = replay(log, released, fresh)
    assert line.startswith("validate_sandbox_strategy:a  result.script_id: 'script_old' became")
