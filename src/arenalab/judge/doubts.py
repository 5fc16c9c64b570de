"""The warnings that can undo a `survives`. The headline and the advice of a survivor lead with them."""

from collections.abc import Iterable
from typing import NamedTuple

from arenalab.core.errors import Note
from arenalab.data.seams import UNTIED

LOWER_COSTS = "proof.lower_costs"
SEEN_LATER = "proof.seen_later"


class Doubt(NamedTuple):
    """`headline` follows "it passed every gate, but", and `advice` is a whole sentence."""

    headline: str
    advice: str


_DOUBTS = {
    SEEN_LATER: Doubt(
        "a later proof says that its author had seen those sealed bars",
        "Treat it as unproven, and test it forward with follow_proof on bars that nobody has seen.",
    ),
    UNTIED: Doubt(
        "on sealed bars from a file that nothing ties to the training bars",
        "First check that the sealed bars are this market's, by importing a file that overlaps both parts.",
    ),
    LOWER_COSTS: Doubt(
        "at lower costs than an earlier opening paid",
        "First check these costs against your broker's, then test it forward with follow_proof before you risk money.",
    ),
}


def gravest(warnings: Iterable[Note]) -> Doubt | None:
    """The gravest doubt that any of these warnings raises."""
    codes = {note.code for note in warnings}
    return next((doubt for code, doubt in _DOUBTS.items() if code in codes), None)
