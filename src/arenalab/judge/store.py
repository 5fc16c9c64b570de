"""Stored proofs. A proof never changes in the ledger, but is shown with what is known now of its seal."""

from arenalab.core.errors import Code, LabError, quoted
from arenalab.core.times import iso
from arenalab.data.markets import Market
from arenalab.judge.models import ProofRecord, ReportData
from arenalab.ledger.database import Ledger
from arenalab.ledger.documents import key_of
from arenalab.ledger.records import StoredProof


def id_of(*request: object) -> str:
    """The id of the proof for a request's key, or for a research session's."""
    return key_of("proof", *request)


def keep(ledger: Ledger, record: ProofRecord, report: ReportData) -> ProofRecord:
    """Store a proof, unless another process has just stored the same request's. Return the one that stands."""
    key = record.proof.proof_id
    with ledger.transaction():
        row = ledger.last(StoredProof, key=key) or ledger.append(
            StoredProof(key=key, body=record.model_dump_json(), evidence=report.model_dump_json())
        )
        return _as_it_stands(ledger, row)  # inside the transaction: what cannot be read back is not stored


def stored(ledger: Ledger, proof_id: str) -> ProofRecord | None:
    row = ledger.last(StoredProof, key=proof_id.strip())
    return _as_it_stands(ledger, row) if row else None


def find(ledger: Ledger, proof_id: str) -> ProofRecord:
    if found := stored(ledger, proof_id):
        return found
    raise LabError(Code.NOT_FOUND, f"This home has no proof {quoted(proof_id)}.", "list_proofs shows the ids.")


def all_records(ledger: Ledger) -> list[ProofRecord]:
    """Every proof, newest first."""
    return [_as_it_stands(ledger, row) for row in reversed(ledger.rows(StoredProof))]


def report_data(ledger: Ledger, proof_id: str) -> ReportData:
    (row,) = ledger.rows(StoredProof, key=proof_id)
    return ReportData.model_validate_json(row.evidence)


def _as_it_stands(ledger: Ledger, row: StoredProof) -> ProofRecord:
    """If an import has shown that bars under this proof were explored though sealed, it cannot survive."""
    found = ProofRecord.model_validate_json(row.body)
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
    changes = {
        "verdict": "inconclusive" if survived else proof.verdict,
        "reasons": [reason, *proof.reasons[survived:]],
        "gates": gates,
        "more_bars": None,
    }
    return found.model_copy(update={"proof": proof.model_copy(update=changes)})
