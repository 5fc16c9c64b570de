"""Answers the dashboard's requests. Every function here blocks, so the routes run it on a worker thread."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from arenalab.api.lab import Lab
from arenalab.api.results import whole_result
from arenalab.api.tools import charts
from arenalab.core.errors import Code, LabError
from arenalab.core.home import Home
from arenalab.judge.models import Gate
from arenalab.report.gate_rows import gate_rows, with_gate_title
from arenalab.server.web import files

Body = dict[str, Any]

TOOLS = (
    "list_sandbox_datasets",
    "measure_pattern",
    "show_chart",
    "get_autoresearch",
    "list_proofs",
    "get_proof",
    "export_sandbox_pine",
    "compare_tradingview_trades",
)
"""The tools that the page may call. None of them opens a sealed period, imports bars or changes a session."""
_RECENT_CHARTS = 12


def call(home: Home, tool: str, request: bytes) -> Body:
    """Run a tool, and return its whole result, however long. Each field `x_file` becomes a field `x_url`."""
    try:
        arguments = json.loads(request)
    except (ValueError, RecursionError):
        raise LabError(Code.INVALID_ARGUMENT, "The request is not JSON.", "Send the arguments as an object.") from None
    if isinstance(arguments, dict) and "path" in arguments:
        hint = "Send the file's text as `trades`."
        raise LabError(Code.UNKNOWN_ARGUMENT, "The dashboard cannot read a file by its path.", hint)
    result = whole_result(Lab(home.root).call(tool, arguments))
    for name in [name for name in result if name.endswith("_file")]:
        if (path := result.pop(name)) and (url := files.url_of(home, Path(path))):
            result[f"{name.removesuffix('_file')}_url"] = url
    if "gates" in result:  # the page shows the same names and units as the terminal and the reports
        rows = gate_rows([Gate(**gate) for gate in result["gates"]], result["pbo"], result["loss_share"])
        result |= {
            "gate_rows": [row._asdict() for row in rows],
            "titled_reasons": [*map(with_gate_title, result["reasons"])],
        }
    return result


def changes(home: Home) -> Body:
    """The latest charts, and a stamp that changes whenever the ledger does. The page asks for this every second."""
    stamp = []
    for path in (home.ledger, home.ledger.with_name(f"{home.ledger.name}-wal")):
        with suppress(OSError):
            if (status := path.stat()).st_size:  # a reader leaves an empty log behind
                stamp.append(f"{status.st_mtime_ns}-{status.st_size}")
    recent = [
        {"url": files.url_of(home, each.path), "title": each.title, "asked": each.asked}
        for each in charts.latest(home, _RECENT_CHARTS)
    ]
    return {"ledger": "/".join(stamp), "charts": recent}


def research(home: Home) -> Body:
    """The research session to show, with its best score and the luck score over time. `session` may be None."""
    lab = Lab(home.root)
    history = lab.research_race()
    if not history:
        return {"session": None}
    report = home.reports / f"{history.session_id}.html"
    return {
        "session": lab.call("get_autoresearch", {"session_id": history.session_id}),
        "best": history.best,
        "luck": history.luck,
        "report_url": files.url_of(home, report) if report.is_file() else None,
    }
