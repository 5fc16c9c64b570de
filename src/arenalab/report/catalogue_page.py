"""The first page of the static catalogue."""

from collections import Counter

from arenalab.core.notices import DISCLAIMER
from arenalab.judge.models import Proof
from arenalab.report.pages import templates

GENERATOR = "arenalab catalogue"
_ORDER = ("survives", "inconclusive", "mirage")


def catalogue_page(proofs: list[Proof]) -> str:
    """Survivors come first, and each verdict is ranked by its sealed z."""
    rows = [(proof, next(gate.value for gate in proof.gates if gate.name == "significance")) for proof in proofs]
    rows.sort(key=lambda row: (_ORDER.index(row[0].verdict), row[1] is None, -(row[1] or 0)))
    counts = Counter(proof.verdict for proof in proofs)
    template = templates().get_template("catalogue.html")
    return template.render(rows=rows, counts=counts, generator=GENERATOR, disclaimer=DISCLAIMER)
