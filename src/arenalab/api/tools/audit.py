"""The check that nothing in the home has been changed or damaged."""

from arenalab.api.context import Context
from arenalab.api.results import Result
from arenalab.core.errors import Code, LabError
from arenalab.data.file_audit import file_faults
from arenalab.ledger import report_files
from arenalab.ledger.audit import ledger_faults
from arenalab.ledger.database import RESTORE, Ledger


class Audited(Result, frozen=True):
    """The result of an audit that found no fault."""

    ok: bool


def audit_home(context: Context) -> Audited:
    """Verify the ledger's hash chain, then every file of bars and of proofs. A fault is raised as a `LabError`."""
    _refuse(home_faults(context.ledger))
    return Audited(summary="The ledger and every file of bars and of proofs are intact.", ok=True, next=[])


def home_faults(ledger: Ledger) -> list[str]:
    """A sentence for each fault of the ledger or, if it has none, of the files that it names."""
    return ledger_faults(ledger) or [*file_faults(ledger), *report_files.faults(ledger)]


def refuse_damaged_ledger(ledger: Ledger) -> None:
    _refuse(ledger_faults(ledger))


def _refuse(faults: list[str]) -> None:
    if faults:
        message = f"The audit found damage in the home folder. {faults[0]}"
        raise LabError(Code.HOME_DAMAGED, message, RESTORE, faults=faults[:20])
