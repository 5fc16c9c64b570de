"""Reads a stored run's script again."""

from arenalab.ir.grid import Grid
from arenalab.judge.models import FrozenRun
from arenalab.languages import scripts
from arenalab.languages.choices import Choices
from arenalab.ledger import documents
from arenalab.ledger.database import Ledger


def variant_of(ledger: Ledger, frozen: FrozenRun, text: str | None = None) -> Grid:
    """The variant that was run, with its params and properties. `text` stands in for the stored script."""
    choices = Choices(frozen.params, properties=frozen.properties, open_dates=frozen.open_dates)
    return scripts.variant(text or documents.fetch(ledger, "script", frozen.script_id), choices)
