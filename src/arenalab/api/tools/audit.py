"""The check that nothing in the home has been changed or damaged."""

from arenalab.api.context import Context
from arenalab.api.results import Result
from arenalab.core.errors import Code, LabError
from arenalab.data import datasets
from arenalab.ledger.audit import ledger_faults
from arenalab.ledger.database import RESTORE


class Audited(Result, frozen=True):
    """The result of an audit that found no fault."""

    ok: bool


def audit_home(context: Context) -> Audited:
    """Verify the ledger's hash chain, then every bar file. A fault is raised as a `LabError`."""
    faults = ledger_faults(context.ledger) or datasets.file_faults(context.ledger)
    if faults:
        raise LabError(
            Code.HOME_DAMAGED, f"The audit found damage in the home folder. {faults[0]}", RESTORE, faults=faults[:20]
        )
    return Audited(summary="The ledger and every bar file are intact.", ok=True, next=[])
