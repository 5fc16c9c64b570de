"""The tools that follow a proof's rule on new bars, and say what it holds and orders."""

from __future__ import annotations

import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

from arenalab.api.context import Context
from arenalab.api.csv_files import write_trades
from arenalab.api.results import Call, Result
from arenalab.core.due_bars import next_bar_over
from arenalab.core.errors import Code, LabError, Note
from arenalab.core.notices import counted, percent
from arenalab.core.signals import Signal
from arenalab.core.times import Timeframe, iso
from arenalab.data import datasets, seams
from arenalab.data.datasets import label
from arenalab.judge import following, store
from arenalab.judge.models import ForwardStatus, Gate, Period, ProofRecord, Verdict
from arenalab.judge.thresholds import GRADUATED, SEALED_EVENTS, SUPPORTED
from arenalab.stats.metrics import FullMetrics, Performance

if TYPE_CHECKING:
    from arenalab.judge.forward import ForwardTest

STALE = "forward.stale_data"


class Recheck(Result, frozen=True):
    """A followed rule on the `fresh_bars` added since its proof, or since it was followed if the seal stayed shut.

    `z` is its score on them, and `reading` explains the `status`. The figures are None while there is nothing new to
    trade on. `bars_after_proof` of them are dated after the proof was made.

    `e_value` is the evidence of the bars in `evidence_window`, which nothing had seen when the rule was followed.
    `graduation_e_value` is that of the bars in `graduation_window`, and `gates` run on those once it is high enough.
    One market has a `signal`. A list of markets has `signals`, one for each.
    """

    cut_fields = ("signals",)
    proof_id: str
    verdict: Verdict
    fresh_bars: int
    window: Period | None = None
    metrics: FullMetrics | None = None
    buy_and_hold: Performance | None = None
    z: float | None = None
    reading: str
    warnings: list[Note]
    status: ForwardStatus
    e_value: float | None
    supported_at: int
    evidence_window: Period | None
    graduation_e_value: float | None
    graduates_at: int
    graduation_window: Period | None
    gates: list[Gate]
    rules_followed: int
    followed_at: str
    bars_after_proof: int
    trades_file: str | None
    signal: Signal | None
    signals: list[Signal] | None


def recheck(context: Context, proof_id: str) -> Recheck:
    """The forward test of a proof that opened the seal or is followed."""
    record = store.find(context.ledger, proof_id)
    if not record.proof.seal_opened and not following.is_followed(context.ledger, record.proof.proof_id):
        message = "This proof never opened the seal, so its rule cannot be run on newer bars, which are sealed too."
        hint = "follow_proof starts its forward test. Later proofs on its market are then not blind."
        raise LabError(Code.NOT_OPENED, message, hint)
    return _tested(context, record)


def follow(context: Context, proof_id: str) -> Recheck:
    """Start the forward test of any proof. Following it again changes nothing."""
    result = _tested(context, store.find(context.ledger, proof_id))
    return result.model_copy(
        update={
            "summary": f"The rule is followed since {result.followed_at[:10]}: its status is {result.status}, and the "
            f"verdict stays {result.verdict}.",
            "next": [Call.to("recheck_proof", proof_id=result.proof_id)],
        }
    )


def _tested(context: Context, record: ProofRecord) -> Recheck:
    from arenalab.judge.figures import full_metrics
    from arenalab.judge.forward import e_value_of, forward_test

    proof, test = record.proof, forward_test(context.ledger, record, context.progress)
    run, trades, evidence = test.recent, None, e_value_of(test.fresh)
    if run and context.write_reports:
        trades = str(write_trades(context.home, test.recent_ids, [leg.table for leg in run.legs])[0])
    return Recheck(
        summary=f"The data has gained {counted(test.new_bars, 'bar')} since "
        f"{'the proof' if proof.seal_opened else 'the rule was followed'}: its status is {test.status}, and the "
        f"verdict stays {proof.verdict}.",
        proof_id=proof.proof_id,
        verdict=proof.verdict,
        fresh_bars=test.new_bars,
        window=run.period if run else None,
        metrics=full_metrics(run) if run else None,
        buy_and_hold=run.buy_and_hold if run else None,
        z=run.series.sealed_score() if run else None,
        reading=" ".join(_reading(test, evidence)),
        warnings=list(_warnings(context, record, test)),
        status=test.status,
        e_value=evidence,
        supported_at=SUPPORTED * test.rules,
        evidence_window=test.fresh.period if test.fresh else None,
        graduation_e_value=e_value_of(test.whole),
        graduates_at=GRADUATED * test.rules,
        graduation_window=test.whole.period if test.whole else None,
        gates=test.gates,
        rules_followed=test.rules,
        followed_at=test.start.followed_at,
        bars_after_proof=test.bars_after_proof,
        trades_file=trades,
        signal=test.signals[0] if len(test.signals) == 1 else None,
        signals=test.signals if len(test.signals) > 1 else None,
        next=[Call.to("get_proof", proof_id=proof.proof_id)],
    )


def _reading(test: ForwardTest, evidence: float | None) -> Iterator[str]:
    """What the new bars say about the rule, in plain sentences."""
    if not (run := test.recent):
        yield "There is nothing new to trade on yet. Import or fetch newer bars."
        return
    yield (
        f"On the new bars the rule returned {percent(run.metrics.net_return)} (buy-and-hold: "
        f"{percent(run.buy_and_hold.net_return)}), with a score of {run.series.sealed_score():.2f} from "
        f"{counted(run.events, 'independent trade')}."
    )
    if test.start.fresh > run.times[0]:
        yield f"Only bars from {iso(test.start.fresh)} on are evidence: the others were seen before it was followed."
    needed = f"{SUPPORTED * test.rules:,}" + f" (with {test.rules:,} rules followed)" * (test.rules > 1)
    if test.status == "failing":
        gained = test.fresh and test.fresh.metrics.net_return > 0
        why = "its gain is no more than holding the market explains" if gained else "it made no profit"
        yield f"The rule shows no edge on the bars that count: {why}."
    elif evidence is None:
        yield f"That is too little to say anything: it takes {SEALED_EVENTS} independent trades that count."
    elif test.barred:
        yield test.barred
    elif test.status == "graduated":
        bars = "the sealed and the new bars together" if test.from_seal else "the bars since it was followed"
        yield f"It has graduated, which is as good as surviving: {bars} give strong evidence and pass every gate."
    elif test.status == "supported":
        yield f"Its e-value of {evidence:.3g} has reached {needed}, so these bars support the rule."
    elif evidence >= SUPPORTED * test.rules:
        yield f"Its e-value is {evidence:.3g}, but that rests on the path assumed inside the bars."
    else:
        yield f"Its e-value is {evidence:.3g}, and support takes {needed}. So far luck could explain it."
    if failed := [gate.name for gate in test.gates if not gate.passed]:
        yield f"It has the e-value to graduate, but fails {', '.join(failed)}."
    elif test.gates and test.untied:
        yield "It cannot graduate until a file ties all its bars together."


def _warnings(context: Context, record: ProofRecord, test: ForwardTest) -> Iterator[Note]:
    ledger = context.ledger
    if test.recent:
        yield from seams.recheck_warnings(ledger, following.versions_read(record))
    yield from _clock_warnings(context, record, min(signal.as_of for signal in test.signals))
    if test.status == "failing" or (record.proof.verdict == "mirage" and test.status == "waiting"):
        why = "is failing on new bars" if test.status == "failing" else "was judged a mirage, and has no support since"
        yield Note("forward.do_not_trade", f"This rule {why}. Its signal is for watching, so do not trade it.")
    if test.recent and (old := test.new_bars - test.bars_after_proof) > 0:
        yield Note(
            "forward.old_bars",
            f"{old:,} of the new bars are dated before the proof was made. They are evidence only if the rule's "
            "author, human or AI, knew nothing of them.",
        )
    if test.recent and test.behind:
        yield Note(
            "forward.market_behind",
            f"The bars of {label(test.behind)} end before the others'. A list's evidence ends where its first market "
            "does, so that no loser can be left out. Update them all.",
        )
    if not record.proof.seal_opened:
        yield Note(
            "forward.not_blind",
            "This rule's signal hints at sealed bars, so later proofs on its markets are not blind. Each further such "
            "rule raises the sealed score that they need.",
        )


def _clock_warnings(context: Context, record: ProofRecord, as_of: str) -> Iterator[Note]:
    """A warning if the bar that the signal's orders were for is over, surely or by the market's usual week."""
    due, now = {}, time.time()
    for name in following.datasets_read(record):
        dataset = datasets.find(context.ledger, name)
        timeframe, zone = Timeframe.parse(dataset.version.timeframe), dataset.version.timezone
        due[name] = next_bar_over(dataset.times(context.ledger), timeframe, zone)
    if stale := [name for name, over in due.items() if now > over.at_the_latest]:
        yield Note(
            STALE,
            f"Newer bars of {label(stale)} should exist by now, so do not act on the signal, which is as of {as_of}. "
            "Import or fetch them.",
        )
    elif late := [name for name, over in due.items() if now > over.usually]:
        yield Note(
            "forward.bar_due",
            f"In a usual week {label(late)} would have a newer bar by now. Unless the market was closed, the signal "
            f"as of {as_of} is out of date: import or fetch newer bars before you act on it.",
        )
