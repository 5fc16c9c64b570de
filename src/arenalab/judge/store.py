"""Stores and finds proofs. A stored proof never changes, but it is shown with any later breach of its seal."""

from typing import NamedTuple

from arenalab.core.errors import Code, LabError, quoted
from arenalab.core.times import iso
from arenalab.data.markets import Market
from arenalab.judge.models import ProofRecord, ReportData
from arenalab.ledger import proof_list, proofs, report_files
from arenalab.ledger.database import Ledger
from arenalab.ledger.documents import key_of
from arenalab.ledger.records import StoredProof


def id_of(*request: object) -> str:
    """The id of the proof for a request's key, or for a research session's."""
    return key_of("proof", *request)


def keep(ledger: Ledger, record: ProofRecord, report: ReportData) -> ProofRecord:
    """Store a proof, unless another process has just stored one with the same id. Return the stored one."""
    key = record.proof.proof_id
    with ledger.transaction():
        if proofs.body(ledger, key) is None:
            evidence = report_files.write(ledger.home, report.model_dump_json())
            ledger.append(StoredProof(key=key, body=record.model_dump_json(), evidence=evidence))
        return find(ledger, key)  # inside the transaction, so that what cannot be read back is not stored


def stored(ledger: Ledger, proof_id: str) -> ProofRecord | None:
    """The proof with this id, if there is one."""
    body = proofs.body(ledger, proof_id.strip())
    return None if body is None else _with_breaches(ledger, body)


def find(ledger: Ledger, proof_id: str) -> ProofRecord:
    """The proof with this id, or `request.not_found`."""
    if found := stored(ledger, proof_id):
        return found
    raise LabError(Code.NOT_FOUND, f"This home has no proof {quoted(proof_id)}.", "list_proofs shows the ids.")


def all_records(ledger: Ledger) -> list[ProofRecord]:
    """Every proof, newest first."""
    return [_with_breaches(ledger, body) for body in proofs.bodies(ledger)]


class Listing(NamedTuple):
    """The first proofs that match a search, how many match in all, and how many of those survive."""

    records: list[ProofRecord]
    total: int
    survivors: int


def listing(ledger: Ledger, dataset: str | None, verdict: str | None, order: str, limit: int) -> Listing:
    """Search the proofs without reading those that are not shown. See `proof_list.search` for the arguments."""
    with ledger.transaction(write=False):
        suspects = (_with_breaches(ledger, body).proof for body in proof_list.survivors_if_breached(ledger))
        fallen = [proof.proof_id for proof in suspects if proof.verdict != "survives"]
        bodies, total, survivors = proof_list.search(ledger, dataset, verdict, order, limit, fallen)
        return Listing([_with_breaches(ledger, body) for body in bodies], total, survivors)


def report_data(ledger: Ledger, proof_id: str) -> ReportData:
    """The curves, scores and trades that a proof's report shows."""
    return ReportData.model_validate_json(
        report_files.read(ledger.home, proof_id, proofs.report_data(ledger, proof_id))
    )


def _with_breaches(ledger: Ledger, body: str) -> ProofRecord:
    """Read a stored proof. If a later import has shown that its sealed bars had been explored, it cannot survive."""
    found = ProofRecord.model_validate_json(body)
    breaches = (
        Market.of(ledger, leg.symbol).breach(leg.seal, leg.sealed_from, leg.frozen.first, leg.frozen.last)
        for leg in found.legs
    )
    proof, breach = found.proof, next(filter(None, breaches), None)
    if not breach:
        return found
    reason = (
        f"seal_budget: this proof rests on bars from {iso(breach[0])} to {iso(breach[1])} that were explored although "
        "they belong to the market's sealed period, so it cannot survive."
    )
    survived = proof.verdict == "survives"
    gates = [
        gate.model_copy(update={"passed": False}) if gate.name == "seal_budget" and proof.seal_opened else gate
        for gate in proof.gates
    ]
    changes: dict[str, object] = {
        "verdict": "inconclusive" if survived else proof.verdict,
        "reasons": [reason, *proof.reasons[survived:]],
        "gates": gates,
        "more_bars": None,
    }
    if survived:
        changes |= {"cause": "seen", "advice": "Move the seal with `arenalab data reseal`, and prove it on newer bars."}
    return found.model_copy(update={"proof": proof.model_copy(update=changes)})
