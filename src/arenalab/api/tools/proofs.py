"""Proofs and rechecks, as results."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BaseModel, Field

from arenalab.api.arguments import Integer, ShortText
from arenalab.api.context import Context, Target
from arenalab.api.csv_files import write_all_trades, write_trades
from arenalab.api.results import Call, Result, rounded_markets
from arenalab.core.errors import Note
from arenalab.core.home import write_text
from arenalab.core.notices import DISCLAIMER, percent
from arenalab.ir.grid import Grid
from arenalab.judge import store
from arenalab.judge.models import (
    Period,
    Proof,
    ProofRecord,
    TrainingResult,
    Verdict,
)
from arenalab.report.proof_page import headline, proof_page
from arenalab.stats.metrics import Metrics, Performance

if TYPE_CHECKING:
    from arenalab.judge.results import BacktestResult

_ONE_IN_TWENTY = 1.645

DeclaredAttempts = Annotated[
    Integer,
    Field(ge=0, le=10_000_000, description="Variants tried outside the Lab, up to 10 million. They stay counted."),
]
IsDryRun = Annotated[bool, Field(description="True: show the training gates only, and open nothing. Default false.")]
ProofId = Annotated[ShortText, Field(description="A proof's id.")]
DatasetFilter = Annotated[ShortText | None, Field(description="Only proofs on this dataset id or symbol.")]
VerdictFilter = Annotated[Verdict | None, Field(description="Only proofs with this verdict.")]
ProofOrder = Annotated[
    Literal["newest", "z", "sharpe", "net_return"],
    Field(description="Default newest; the others use the sealed period."),
]
Limit = Annotated[Integer, Field(ge=1, le=1000, description="How many to return, 1 to 1000. Default 20.")]


class DryRun(Result, TrainingResult, frozen=True):
    bulk = ("markets", "warnings", "reasons")
    warnings: list[Note]
    dry_run: bool = True
    would_open: bool


class Proved(Result, Proof, frozen=True):
    bulk = ("markets", "warnings", "reasons")
    report_file: str
    trades_file: str | None
    warnings: list[Note] = Field(default_factory=list)
    notice: str

    def leaner(self) -> Iterator[dict[str, Any]]:
        yield {"markets": rounded_markets(self.markets)}
        yield {"next": self.next[:1]}  # each export offers the next market's
        yield {
            "gates": [gate.model_copy(update={"meaning": "Passed."}) if gate.passed else gate for gate in self.gates]
        }


class ProofLine(BaseModel, frozen=True):
    proof_id: str
    name: str
    dataset: str
    verdict: Verdict
    seal_opened: bool
    z: float | None
    sharpe: float | None
    net_return: float | None
    attempts: int


class Proofs(Result, frozen=True):
    bulk = ("proofs",)
    proofs: list[ProofLine]
    total: int


class Recheck(Result, frozen=True):
    proof_id: str
    verdict: Verdict
    fresh_bars: int
    window: Period | None = None
    metrics: Metrics | None = None
    buy_and_hold: Performance | None = None
    z: float | None = None
    reading: str


def prove(context: Context, script: str, target: Target, declared: int, dry_run: bool) -> Proved | DryRun:
    from arenalab.judge import proof

    rule = context.rule(script)
    found = context.find(target, rule)
    request = proof.ProofRequest(found.listed, Grid.whole(rule), declared)
    if not dry_run:
        result = proved(context, proof.prove(context.ledger, request, context.progress), found.as_list)
        return result.model_copy(update={"warnings": found.notes})
    chosen = proof.dry_run(context.ledger, request, context.progress)
    failed = [gate.name for gate in chosen.gates if not gate.passed]
    if failed:
        outlook = f"a proof would leave the seal shut, since it fails {', '.join(failed)}"
    else:
        outlook = (
            f"the training gates pass, so the same call without dry_run would spend an opening "
            f"({chosen.openings_left} left) and need a sealed z of {chosen.z_needed}"
        )
    same = {"script": chosen.script_id, **found.arguments, **target.cost_arguments}
    calls = [Call.to("run_sandbox_backtest", params=chosen.params, **same)]
    if found.builtin:  # on the user's data, following along must never spend an opening
        calls.insert(0, Call.to("prove_sandbox_script", declared_attempts=declared or None, **same))
    fields = dict(chosen) | {"markets": chosen.markets if found.as_list else None, "warnings": found.notes}
    return DryRun(**fields, summary=f"Nothing was opened: {outlook}.", would_open=not failed, next=calls)


def recheck(context: Context, proof_id: str) -> Recheck:
    from arenalab.judge import holdout

    proof_record = store.find(context.ledger, proof_id)
    fresh, run = holdout.recheck(context.ledger, proof_record, context.progress)
    result = Recheck(
        summary=f"{fresh:,} bars have arrived since the proof, whose verdict stays {proof_record.proof.verdict}.",
        proof_id=proof_record.proof.proof_id,
        verdict=proof_record.proof.verdict,
        fresh_bars=fresh,
        reading=_reading(run) if run else "There is nothing new to trade on yet. Import or fetch newer bars first.",
        next=[Call.to("get_proof", proof_id=proof_record.proof.proof_id)],
    )
    if not run:
        return result
    figures = {
        "window": run.period,
        "metrics": run.metrics,
        "buy_and_hold": run.buy_and_hold,
        "z": run.returns.sealed_z(),
    }
    return result.model_copy(update=figures)


def _reading(run: BacktestResult) -> str:
    from arenalab.judge.thresholds import SEALED_EVENTS

    z, events = run.returns.sealed_z(), run.events
    if events < SEALED_EVENTS:
        meaning = f"That is too few bets to say anything: it takes about {SEALED_EVENTS}."
    elif z <= 0 or run.metrics.net_return <= 0:
        meaning = "The edge has not shown on these bars."
    elif z < _ONE_IN_TWENTY:
        meaning = "That points the right way, but luck often does as well."
    else:
        meaning = "Luck does as well less than 1 time in 20, so these bars support the rule."
    return (
        f"On the fresh bars the frozen rule made {percent(run.metrics.net_return)} (buy-and-hold: "
        f"{percent(run.buy_and_hold.net_return)}) in {events} separate bets, with z = {z:.2f}. {meaning}"
    )


def proved(context: Context, proof_record: ProofRecord, as_list: bool = False) -> Proved:
    """A proof with its files, which are written again if they are missing or out of date."""
    proof, ids = proof_record.proof, [leg.dataset for leg in proof_record.legs]
    markets = proof.markets if as_list or len(ids) > 1 else None
    report, trades = context.home.reports / f"{proof.proof_id}.html", None
    if context.reports:
        evidence = store.report_data(context.ledger, proof.proof_id)
        write_text(report, proof_page(proof, evidence, context.rule(proof.script_id)))
        trades = str(write_all_trades(context.home, ids, evidence.trades)) if proof.seal_opened else None
        if markets and evidence.trades:
            files = (str(write_trades(context.home, own)) for own in evidence.trades)
            markets = [each.model_copy(update={"trades_file": file}) for each, file in zip(markets, files, strict=True)]
    return Proved(
        **dict(proof) | {"markets": markets},
        summary=f"The verdict on {proof.dataset} is {proof.verdict}: {headline(proof)}.",
        report_file=str(report),
        trades_file=trades,
        notice=DISCLAIMER,
        next=[
            Call.to("export_sandbox_pine", proof_id=proof.proof_id, dataset=name if len(ids) > 1 else None)
            for name in ids
        ],
    )


def _line(proof: Proof) -> ProofLine:
    return ProofLine(
        proof_id=proof.proof_id,
        name=proof.name,
        dataset=proof.dataset,
        verdict=proof.verdict,
        seal_opened=proof.seal_opened,
        z=next(gate.value for gate in proof.gates if gate.name == "significance"),
        sharpe=proof.sealed.sharpe if proof.sealed else None,
        net_return=proof.sealed.net_return if proof.sealed else None,
        attempts=proof.attempts.total,
    )


def listing(context: Context, dataset: str | None, verdict: str | None, order: str, limit: int) -> Proofs:
    wanted = dataset.strip().upper() if dataset else None
    lines = [
        _line(proof_record.proof)
        for proof_record in store.all_records(context.ledger)
        if verdict in (None, proof_record.proof.verdict)
        and any(wanted in (None, leg.dataset.upper(), leg.symbol) for leg in proof_record.legs)
    ]
    if order != "newest":
        lines.sort(key=lambda line: math.inf if getattr(line, order) is None else -getattr(line, order))
    survivors = sum(line.verdict == "survives" for line in lines)
    return Proofs(
        summary=f"{len(lines)} proofs match, and {survivors} of them survive.",
        proofs=lines[:limit],
        total=len(lines),
        next=[Call.to("get_proof", proof_id=lines[0].proof_id) if lines else Call.to("start_here")],
    )
