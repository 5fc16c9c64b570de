"""Results and errors as a person reads them.

A view prints a result's headline, its table and its reasons. `common.footer` then adds the warnings, files, ids and
next commands. To give a new kind of result a view, write a function and list it in `_VIEWS`.
"""

import os
from collections.abc import Callable

from arenalab.api.results import Result, whole_result
from arenalab.api.tools.backtests import Backtest, Sweep
from arenalab.api.tools.charts import Charted
from arenalab.api.tools.comparisons import Compared
from arenalab.api.tools.daily_follow import Followed
from arenalab.api.tools.datasets import Datasets, Imported, Written
from arenalab.api.tools.exports import Export
from arenalab.api.tools.folder_imports import ImportedFolder
from arenalab.api.tools.forward import Recheck
from arenalab.api.tools.guide import Guide, Validated
from arenalab.api.tools.patterns import Measured
from arenalab.api.tools.proofs import DryRun, Proofs, Proved
from arenalab.api.tools.research.models import Status
from arenalab.api.tools.site import Published
from arenalab.api.tools.upkeep import BackedUp, Compacted
from arenalab.calibration.run import Calibration
from arenalab.cli.commands import Command
from arenalab.cli.hints import in_command_terms
from arenalab.cli.terminal import Output
from arenalab.cli.views import backtests, common, datasets, forward, guide, maintenance, proofs, research, tradingview
from arenalab.cli.views.formats import Fields
from arenalab.clients.connect import Connected
from arenalab.clients.doctor import Examined
from arenalab.clients.setup import TokenResult
from arenalab.core.errors import LabError
from arenalab.core.notices import counted

View = Callable[[Output, Fields], None]

_VIEWS: dict[type, View] = {
    Datasets: datasets.listing,
    Imported: datasets.dataset,
    ImportedFolder: datasets.folder,
    Written: datasets.written,
    Validated: backtests.validated,
    Backtest: backtests.backtest,
    Sweep: backtests.sweep,
    Charted: backtests.chart,
    Measured: backtests.pattern,
    DryRun: proofs.dry_run,
    Proved: proofs.proof,
    Proofs: proofs.listing,
    Recheck: forward.recheck,
    Followed: forward.followed,
    Status: research.session,
    Export: tradingview.export,
    Compared: tradingview.comparison,
    Published: maintenance.site,
    BackedUp: maintenance.backup,
    Compacted: maintenance.compacted,
    Examined: maintenance.doctor,
    Calibration: maintenance.calibration,
}
# These may print text for a pipe, which nothing must follow, so they get no footer.
_VIEWS_WITHOUT_FOOTER: dict[type, View] = {
    Guide: guide.guide,
    TokenResult: maintenance.token,
    Connected: maintenance.connected,
}


def show_result(output: Output, result: Result) -> None:
    """Print all of a result, even one that was cut short for an AI client."""
    fields = whole_result(result.to_json())
    if view := _VIEWS_WITHOUT_FOOTER.get(type(result)):
        view(output, fields)
    else:
        _VIEWS.get(type(result), common.any_result)(output, fields)
        common.footer(output, fields)


def show_error(command: Command | None, error: LabError) -> None:
    """Print an error's code, message and hint on standard error. The doctor's checks go to standard output."""
    maintenance.checks(Output(command), error.details.get("checks", []))
    output = Output(command, stderr=True)
    listed = len(error.details.get("problems", []))  # the message would only repeat the first of them
    message = f"The script has {counted(listed, 'problem')}." if listed else in_command_terms(error.message, command)
    _error_text(output, f"{error.code}: {message}", "bold red")
    problems = (
        f"line {each['line']}, column {each['column']}: {each['message']} [{each['code']}]"
        for each in error.details.get("problems", [])
    )
    output.bullets("", [*problems, *error.details.get("faults", [])[1:]])
    if "example" in error.details:
        output.verbatim(f"A valid script looks like this:\n\n{error.details['example']}")
    else:
        _error_text(output, in_command_terms(error.hint, command))


def _error_text(output: Output, text: str, style: str = "") -> None:
    """Text that may hold a path is left on one line, since wrapping would split the path at a space."""
    if os.sep in text:
        output.verbatim(text, style)
    else:
        output.paragraph(text, style, reword=False)
