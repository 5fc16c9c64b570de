"""Finds the proofs that declared `seen_until` for much the same rule.

A rule can be spelled in endless ways, in either language. So two rules count as the same if they gained and lost
together on the training bars, beyond what the market explains.
"""

from collections.abc import Callable, Iterable
from functools import cache
from typing import NamedTuple

import numpy as np

from arenalab.core.arrays import Floats
from arenalab.core.errors import LabError, Note
from arenalab.core.times import iso, parse_time
from arenalab.data.markets import Market
from arenalab.judge import store
from arenalab.judge.doubts import SEEN_LATER, gravest
from arenalab.judge.models import Curve, Proof, ProofRecord
from arenalab.judge.thresholds import SAME_RULE_CORRELATION
from arenalab.ledger import proofs
from arenalab.ledger.database import Ledger

_FEWEST_STEPS = 30


class Declaration(NamedTuple):
    """A proof's statement that its rule's author has seen the bars before `until`, in seconds since 1970."""

    proof_id: str
    until: int


def latest_declaration(
    ledger: Ledger, symbols: Iterable[str], fingerprint: str, training: Callable[[], Curve], after: int
) -> Declaration | None:
    """The latest date beyond `after` that a proof on these markets declared for a rule like the one given.

    `fingerprint` is that of the given rule's variant, and `training` gives its curve when that is needed.
    """
    names = {name for symbol in symbols for name in Market.of(ledger, symbol).symbols}
    stored = (ProofRecord.model_validate_json(body).proof for body in proofs.bodies_with_seen_until(ledger, names))
    dated = [(parse_time(proof.seen_until or "", "seen_until") + 1, proof) for proof in stored]
    for until, proof in sorted(dated, key=lambda pair: -pair[0]):
        if until > after and (proof.script_fingerprint == fingerprint or _is_like(ledger, proof, training())):
            return Declaration(proof.proof_id, until)
    return None


def _is_like(ledger: Ledger, proof: Proof, training: Curve) -> bool:
    try:
        theirs = store.report_data(ledger, proof.proof_id).training
    except LabError:  # its curve is lost, and deleting a file must not undo a declaration
        return True
    return abs(hedged_correlation(theirs, training)) >= SAME_RULE_CORRELATION


def hedged_correlation(first: Curve, second: Curve) -> float:
    """The correlation of two runs' returns, less what the market explains, between the points of the first curve.

    It is 0 if they share too few points, or if either does not vary.
    """
    times = np.array([time for time in first.time if second.time[0] <= time <= second.time[-1]], np.float64)
    if len(times) <= _FEWEST_STEPS:
        return 0.0
    ours, theirs = _hedged_steps(first, times), _hedged_steps(second, times)
    scale = float(np.linalg.norm(ours) * np.linalg.norm(theirs))
    return float(ours @ theirs) / scale if scale else 0.0


def _hedged_steps(curve: Curve, times: Floats) -> Floats:
    levels = np.maximum([np.interp(times, curve.time, each) for each in (curve.equity, curve.market)], 1e-9)
    steps = np.diff(np.log(levels))
    own, market = steps - steps.mean(axis=1, keepdims=True)
    hedged: Floats = own - market * (own @ market) / (market @ market or 1.0)
    return hedged


def with_later_declaration(ledger: Ledger, record: ProofRecord) -> Proof:
    """A stored proof, with a warning if it survived on bars that a later proof of much the same rule declared seen."""
    proof = record.proof
    if proof.verdict != "survives":
        return proof
    symbols, start = [leg.symbol for leg in record.legs], min(leg.frozen.start for leg in record.legs)
    training = cache(lambda: store.report_data(ledger, proof.proof_id).training)
    if not (found := latest_declaration(ledger, symbols, proof.script_fingerprint, training, start)):
        return proof
    note = Note(
        SEEN_LATER,
        f"{found.proof_id}, a later proof of much the same rule, says that its author has seen this market up to "
        f"{iso(found.until - 1)}. So the sealed bars were no fair test, and this verdict should not be trusted.",
    )
    doubt = gravest([note])
    return proof.model_copy(update={"warnings": [note, *proof.warnings], "advice": doubt and doubt.advice})
