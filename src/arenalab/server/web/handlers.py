"""Answers the dashboard's requests. Every function here blocks, so the routes run it on a worker thread."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from arenalab.api import lab
from arenalab.api.lab import Lab
from arenalab.api.tools import charts
from arenalab.api.workbench.chart_views import timeline_of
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
"""The tools of the route /api/call, which answers in one step. The page itself runs those of `actions`."""
_RECENT_CHARTS = 12
_CHART_HINT = "Give first, end and step, or one of time, before and after."


def parse_arguments(request: bytes) -> Body:
    """The JSON object in a request's body."""
    with suppress(ValueError, RecursionError):
        if isinstance(arguments := json.loads(request), dict | None):
            return arguments or {}
    raise LabError(Code.INVALID_ARGUMENT, "The request is not a JSON object.", "Send the arguments as an object.")


def refuse_path(arguments: Body) -> None:
    """The page reads no file of this PC but those that are uploaded."""
    if "path" in arguments:
        hint = "Upload the file, or send a list of trades as text in `trades`."
        raise LabError(Code.UNKNOWN_ARGUMENT, "The dashboard cannot read a file by its path.", hint)


def call(home: Home, tool: str, arguments: Body) -> Body:
    """Run one of `TOOLS`, and return its whole result in the AI's own words."""
    refuse_path(arguments)
    return for_page(home, lab.TOOLS[tool](Lab(home.root), arguments, shorten=False).to_json())


def for_page(home: Home, result: Body) -> Body:
    """The result with a field `x_url` in place of each `x_file`, and with its gates as rows to show."""
    for name in [name for name in result if name.endswith("_file")]:
        if (path := result.pop(name)) and (url := files.url_of(home, Path(path))):
            result[f"{name.removesuffix('_file')}_url"] = url
    if "pbo" in result:  # the page shows the same names and units as the terminal and the reports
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
    own = Lab(home.root)
    history = own.research_race()
    if not history:
        return {"session": None}
    report = home.reports / f"{history.session_id}.html"
    return {
        "session": own.call("get_autoresearch", {"session_id": history.session_id}),
        "best": history.best,
        "luck": history.luck,
        "report_url": files.url_of(home, report) if report.is_file() else None,
    }


def chart(home: Home, chart_id: str, query: Mapping[str, str]) -> Body:
    """A range of an open chart's candles, or the `bar` at a `time`, or the marked one `before` or `after` a bar."""
    if not all(re.fullmatch(r"-?[0-9]{1,15}", text) for text in query.values()):
        raise LabError(Code.INVALID_ARGUMENT, "A chart's range takes whole numbers.", _CHART_HINT)
    timeline = timeline_of(home, chart_id)
    match {name: int(text) for name, text in query.items()}:
        case {"first": first, "end": end, "step": step}:
            return timeline.candles(first, end, step)
        case {"time": time}:
            return {"bar": timeline.bar_at(time)}
        case {"before": bar} | {"after": bar}:
            return {"bar": timeline.marked_bar(bar, later="before" not in query)}
    raise LabError(Code.INVALID_ARGUMENT, "The request names no range of the chart.", _CHART_HINT)
