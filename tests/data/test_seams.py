"""Sealed bars that came from a file which nothing ties to the training bars."""

import numpy as np
import pytest

from arenalab.data.seams import UNTIED
from tests.support.markets import FOLLOW, as_file, bring, codes, market, owner, part, prove, scaled

WHOLE, FOREIGN = market(bars=6000), market(bars=6000, seed=1)
BARS = part(WHOLE, 0, 4000)
ROW = np.arange(6000)


def warned(lab):
    """Whether a new proof has the warning, which it must then keep."""
    proof = prove(lab, FOLLOW)
    stored = lab.call("get_proof", {"proof_id": proof["proof_id"]})
    assert codes(stored["warnings"]) == codes(proof["warnings"])
    return UNTIED in codes(proof["warnings"])


@pytest.mark.parametrize(
    ("later", "untied"),
    [
        (part(WHOLE, 3999), False),
        (part(WHOLE, 4000), True),
        (part(FOREIGN, 4000), True),
        (WHOLE.take(np.flatnonzero((ROW < 2800) | (ROW >= 4000))), True),
    ],
    ids=["overlap", "continuation", "another market", "overlap only in training"],
)
def test_a_proof_and_a_recheck_say_when_appended_bars_have_no_overlap(lab, later, untied):
    bring(lab, BARS)
    first = prove(lab, FOLLOW)
    imported = bring(lab, later)
    assert imported["dataset"]["sealed_bars"] == 3200 and ("data.no_overlap" in codes(imported["notes"])) == untied
    assert (UNTIED in codes(lab.recheck_proof(first["proof_id"]).to_json()["warnings"])) == untied
    assert warned(lab) == untied and UNTIED not in codes(first["warnings"])


def test_a_survivor_on_untied_bars_says_so_in_its_summary_and_advice(lab):
    bring(lab, BARS)
    bring(lab, part(WHOLE, 4000))
    proof = prove(lab, FOLLOW)
    assert proof["verdict"] == "survives" and "nothing ties" in proof["summary"] and "overlaps" in proof["advice"]


def test_the_warning_outlasts_updates_and_settings_until_a_file_spans_the_join(lab):
    bring(lab, BARS)
    bring(lab, part(WHOLE, 4000, 5000))
    bring(lab, part(WHOLE, 4990, 5500))
    owner(lab).set_data("X", fee_bps=6)
    assert warned(lab)
    bring(lab, part(WHOLE, 3990))
    assert not warned(lab)


@pytest.mark.parametrize(("join", "untied"), [(1000, False), (4100, True)])
def test_older_bars_with_no_overlap_matter_only_if_they_are_nearly_all_the_training(lab, join, untied):
    bring(lab, part(WHOLE, join))
    bring(lab, part(WHOLE, 0, join))
    assert warned(lab) == untied


@pytest.mark.parametrize(
    ("other", "untied"),
    [
        (scaled(WHOLE, 0.25), False),
        (FOREIGN, True),
        (scaled(WHOLE, np.where(ROW < 2800, 1, FOREIGN.close / WHOLE.close)), True),
    ],
    ids=["adjusted", "another market", "another market's sealed bars"],
)
@pytest.mark.parametrize("removed", [False, True])
def test_so_do_they_after_a_replacement_that_does_not_follow_the_explored_bars(lab, other, untied, removed):
    bring(lab, BARS)
    first = prove(lab, FOLLOW)
    if removed:
        owner(lab).remove_data("X")
    for _ in range(2):
        owner(lab).import_data(as_file(lab, other), "X", replace=not removed)
    assert (UNTIED in codes(lab.recheck_proof(first["proof_id"]).to_json()["warnings"])) == untied
    assert warned(lab) == untied


def test_a_wrong_file_that_is_replaced_before_any_use_leaves_no_warning(lab):
    bring(lab, FOREIGN)
    owner(lab).import_data(as_file(lab, WHOLE), "X", replace=True)
    assert not warned(lab)
