"""Calibrates the forward test: rules on made-up markets, checked after every bar for 25 years."""

import zlib
from collections.abc import Sequence
from functools import cache

import numpy as np
from pydantic import BaseModel

from arenalab.calibration import rules
from arenalab.calibration.markets import KNOWN_SHARPES, NULLS, on_weekdays
from arenalab.core.bars import Costs
from arenalab.languages.arena.parser import parse

SEALED_BARS, FRESH_BARS = 1958, 6525  # 7.5 and 25 years of weekdays
_LEFT_OUT = ("ends_at_seal", "crash", "sessions", "sessions_trend")  # they begin with an edge, or are not daily
FAMILIES = {name: family for name, family in NULLS.items() if name not in _LEFT_OUT} | KNOWN_SHARPES
_NO_COSTS = Costs(0.0, 0, 1e-9, 1e-9)
_parsed = cache(parse)


class ForwardRow(BaseModel, frozen=True):
    """On how many `markets` of a family the rule ever had the e-value for support, or for graduation.

    Graduation is counted before the other gates, which can only lower it.
    """

    family: str
    markets: int
    supported: int
    graduated_from_seal: int
    graduated_from_following: int


def follow_market(family: str, seed: int, number: int) -> tuple[bool, bool, bool]:
    """Draw the family's market with this number, and check one rule on it daily."""
    from arenalab.judge.daily_checks import ever_reached

    rng = np.random.default_rng([seed, zlib.crc32(family.encode()), number])
    bars = on_weekdays(FAMILIES[family].draw(rng, SEALED_BARS + FRESH_BARS))
    script = rules.SINGLE[number % len(rules.SINGLE)] if family in NULLS else rules.MOMENTUM
    return ever_reached(_parsed(script), bars, _NO_COSTS, SEALED_BARS)


def row_of(family: str, outcomes: Sequence[tuple[bool, bool, bool]]) -> ForwardRow:
    supported, from_seal, from_following = np.sum(outcomes, axis=0).tolist()
    return ForwardRow(
        family=family,
        markets=len(outcomes),
        supported=supported,
        graduated_from_seal=from_seal,
        graduated_from_following=from_following,
    )


def summary_of(rows: list[ForwardRow]) -> str:
    parts = []
    for families, kind in ((NULLS, "worthless rules"), (KNOWN_SHARPES, "rules with an edge")):
        if own := [row for row in rows if row.family in families]:
            parts.append(
                f"of {sum(row.markets for row in own):,} {kind}, {sum(row.supported for row in own):,} were ever "
                f"supported, and {sum(row.graduated_from_seal for row in own):,} could graduate from the seal"
            )
    return f"Checked daily for 25 years: {'; '.join(parts)}."
