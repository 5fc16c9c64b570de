"""The index page of the static catalogue of proofs."""

from collections import Counter
from typing import NamedTuple

from arenalab.core.notices import DISCLAIMER
from arenalab.judge.models import Proof
from arenalab.report.proof_page import sealed_score
from arenalab.report.templating import templates

GENERATOR = "arenalab catalogue"
_VERDICT_ORDER = ("survives", "inconclusive", "mirage")


class _Row(NamedTuple):
    """One line of the catalogue."""

    proof: Proof
    sealed_score: float | None


def _rank(row: _Row) -> tuple[int, bool, float]:
    return _VERDICT_ORDER.index(row.proof.verdict), row.sealed_score is None, -(row.sealed_score or 0)


def catalogue_page(proofs: list[Proof]) -> str:
    """The page's HTML. Proofs are grouped by verdict, survivors first, and ranked by their sealed score."""
    rows = sorted((_Row(proof, sealed_score(proof)) for proof in proofs), key=_rank)
    counts = Counter(proof.verdict for proof in proofs)
    template = templates().get_template("catalogue.html")
    return template.render(rows=rows, counts=counts, generator=GENERATOR, disclaimer=DISCLAIMER)
