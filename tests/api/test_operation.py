"""Python calls with arguments in the wrong places."""

import pytest

from arenalab import LabError
from tests.support.markets import FOLLOW, listed, owner


@pytest.mark.parametrize(
    ("method", "positional", "named", "cause"),
    [
        ("list_sandbox_datasets", ["x"], {}, "takes 0 arguments at most, and was given 1"),
        ("validate_sandbox_strategy", [FOLLOW, {}, {}, "NOISE"], {}, "takes 3 arguments at most, and was given 4"),
        ("audit", [None], {}, "takes 0 arguments"),
        ("run_sandbox_backtest", [FOLLOW, "PLANTED"], {"dataset": "NOISE"}, "given dataset twice"),
        ("run_sandbox_backtest", [FOLLOW, None], {"dataset": "NOISE"}, "given dataset twice"),
        ("run_sandbox_backtest", [FOLLOW], {"script": FOLLOW, "dataset": "NOISE"}, "given script twice"),
    ],
)
def test_an_extra_or_repeated_argument_is_named_and_runs_nothing(lab, method, positional, named, cause):
    with pytest.raises(LabError) as caught:
        getattr(owner(lab), method)(*positional, **named)
    assert caught.value.code == "request.invalid_argument"
    assert cause in caught.value.message and "arguments" in caught.value.hint
    assert listed(lab, "NOISE:1d")["attempts"] == 0


def test_every_argument_may_be_given_by_position(lab):
    assert lab.list_proofs("NOISE", "mirage", "z", 5).summary == "Found 0 proofs, 0 with the verdict survives."
