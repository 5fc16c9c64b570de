"""Stored proofs, as results and as reports."""

import math

from arenalab.api.context import Context
from arenalab.api.csv_files import write_all_trades, write_trades
from arenalab.api.results import Call, ProofLine, Proofs, Proved
from arenalab.core.home import write_text
from arenalab.core.notices import DISCLAIMER
from arenalab.judge import store
from arenalab.judge.models import Proof, ProofRecord
from arenalab.report.proof_page import headline, proof_page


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
