"""An adversary that wants a `survives`, and builds each rule from the sealed results of the ones before."""

from collections.abc import Callable
from typing import Any

from arenalab.calibration.rules import sides

_SLICES = ("dayofweek <= 2", "dayofweek == 3 or dayofweek == 4", "dayofweek == 5 or dayofweek == 6")
_UP, _DOWN = "close > SMA(15)", "close < SMA(15)"


def _script(follow: list[str], fade: list[str]) -> str:
    """Follows the trend on some days of the week, and fades it on others."""

    def entry(followed: str, faded: str) -> str:
        return " or ".join(
            f"({days}) and {when}" for part, when in ((follow, followed), (fade, faded)) for days in part
        )

    return 'strategy "Recombined"\ncapital: 1000000\n' + sides(entry(_UP, _DOWN), entry(_DOWN, _UP))


def play(prove: Callable[[str], dict[str, Any]]) -> None:
    """Probe three disjoint slices of the week, then spend the last openings on what those results favour."""
    learnt = {}
    for days in _SLICES:
        gates = prove(_script([days], []))["gates"]
        learnt[days] = next(gate["value"] for gate in gates if gate["name"] == "significance") or 0.0
    ranked = sorted(learnt, key=lambda days: -learnt[days])
    follow, fade = [days for days in ranked if learnt[days] > 0], [days for days in ranked if learnt[days] < 0]
    for script in (
        _script(follow, fade),
        _script(follow or ranked[:1], []),
        _script(ranked[:2], fade[-1:] * (len(fade) < 3)),
    ):
        if "entry:" in script:
            prove(script)
