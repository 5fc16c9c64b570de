"""`arenalab follow` with no proof: update the fetched bars of every followed rule, and recheck each one."""

import re
from collections.abc import Iterator

from pydantic import BaseModel

from arenalab.api.context import Context
from arenalab.api.results import Call, Result
from arenalab.api.tools import forward
from arenalab.api.tools.datasets import fetch
from arenalab.core.errors import Code, LabError, Note
from arenalab.core.notices import counted
from arenalab.core.signals import Signal
from arenalab.data import datasets
from arenalab.judge import following, store
from arenalab.judge.models import ForwardStatus, ProofRecord, Verdict

# The `origin` that each source gives its bars.
_SOURCE = re.compile(r"(Binance) spot \S+|(Yahoo) \S+, through yfinance|(\w+) \S+, through ccxt")


class FollowedRule(BaseModel, frozen=True):
    """One followed rule in brief. `status` is None if it could not be rechecked, and `warnings` then says why."""

    proof_id: str
    name: str
    dataset: str
    verdict: Verdict
    status: ForwardStatus | None = None
    e_value: float | None = None
    stale: bool = False
    signals: list[Signal] = []
    warnings: list[Note]


class Followed(Result, frozen=True):
    """Every followed rule. `ok` is false if a download or a recheck failed, or if any rule's bars are stale."""

    cut_fields = ("rules", "warnings")
    ok: bool
    rules: list[FollowedRule]
    warnings: list[Note]


def follow_all(context: Context) -> Followed:
    """A failure of one download or one rule is reported, and the others go on."""
    records = [store.find(context.ledger, key) for key in following.followed(context.ledger)]
    failures = list(_update(context, {name for record in records for name in following.datasets_read(record)}))
    rules = [_rechecked(context, record) for record in records]
    faults = {
        "with stale bars": sum(rule.stale for rule in rules),
        "not rechecked": sum(rule.status is None for rule in rules),
    }
    found = "".join(f", {count:,} {fault}" for fault, count in faults.items() if count)
    found += f"; {counted(len(failures), 'download')} failed" * bool(failures)
    return Followed(
        summary=f"Following {counted(len(rules), 'rule')}{found}. No order was placed."
        if rules
        else "No rule is followed yet. `arenalab follow PROOF_ID` starts to follow one.",
        ok=not found,
        rules=rules,
        warnings=failures,
        next=[] if rules else [Call.to("list_proofs")],
    )


def _update(context: Context, names: set[str]) -> Iterator[Note]:
    """Fetch each dataset that came from a source, or the one that it is derived from. Yield a note for each failure."""
    current = datasets.current(context.ledger)
    sources = {f"{each.symbol}:{each.derived_from or each.timeframe}" for each in map(current.__getitem__, names)}
    for name in sorted(sources):
        version = current[name]
        matches = (_SOURCE.fullmatch(part) for part in reversed(version.origin.split("; extended, last from ")))
        if version.change == "remove" or not (match := next(filter(None, matches), None)):
            continue
        try:
            fetch(context, next(filter(None, match.groups())), version.symbol, version.timeframe, None)
        except LabError as error:
            yield _as_note(error, f"{name} was not updated.")


def _rechecked(context: Context, record: ProofRecord) -> FollowedRule:
    proof = record.proof
    rule = FollowedRule(
        proof_id=proof.proof_id, name=proof.name, dataset=proof.dataset, verdict=proof.verdict, warnings=[]
    )
    try:
        result = forward.recheck(context, proof.proof_id)
    except LabError as error:
        return rule.model_copy(update={"warnings": [_as_note(error, "It was not rechecked.")]})
    return rule.model_copy(
        update={
            "status": result.status,
            "e_value": result.e_value,
            "stale": any(note.code == forward.STALE for note in result.warnings),
            "signals": [result.signal] if result.signal else result.signals,
            "warnings": [note for note in result.warnings if note.code != "forward.not_blind"],
        }
    )


def _as_note(error: LabError, what: str) -> Note:
    if error.code == Code.CANCELLED:
        raise error
    return Note(str(error.code), f"{what} {error.message} {error.hint}")
