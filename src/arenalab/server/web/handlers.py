"""What the page asks of the Lab. Every function here blocks, so it runs off the event loop."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from arenalab.api.lab import Lab
from arenalab.api.tools import charts
from arenalab.core.errors import Code, LabError
from arenalab.core.home import Home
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
"""None of these opens a seal, imports bars or changes a session."""
_RECENT_CHARTS = 12


def call(home: Home, tool: str, request: bytes) -> Body:
    """The tool's whole result, however long, with each `x_file` turned into an `x_url`."""
    try:
        arguments = json.loads(request)
    except (ValueError, RecursionError):
        raise LabError(Code.INVALID_ARGUMENT, "The request is not JSON.", "Send the arguments as an object.") from None
    if isinstance(arguments, dict) and "path" in arguments:
        raise LabError(Code.UNKNOWN_ARGUMENT, "The dashboard reads no file by its path.", "Send the text as trades.")
    result = Lab(home.root).call(tool, arguments)
    if whole := result.get("full_result_file"):
        result = json.loads(Path(whole).read_text(encoding="utf-8"))
    for name in [name for name in result if name.endswith("_file")]:
        if (path := result.pop(name)) and (url := files.address(home, Path(path))):
            result[f"{name.removesuffix('_file')}_url"] = url
    return result


def pulse(home: Home) -> Body:
    """Cheap enough to ask every second: the latest charts, and a stamp that changes when the ledger does."""
    stamp = []
    for path in (home.ledger, home.ledger.with_name(f"{home.ledger.name}-wal")):
        with suppress(OSError):
            if (status := path.stat()).st_size:  # a reader leaves an empty log behind
                stamp.append(f"{status.st_mtime_ns}-{status.st_size}")
    recent = [
        {"url": files.address(home, each.path), "title": each.title, "asked": each.asked}
        for each in charts.latest(home, _RECENT_CHARTS)
    ]
    return {"ledger": "/".join(stamp), "charts": recent}


def research(home: Home) -> Body:
    """The session to watch, with its race against luck. `session` is None if the home has never had one."""
    lab = Lab(home.root)
    race = lab.research_race()
    if not race:
        return {"session": None}
    report = home.reports / f"{race.session_id}.html"
    return {
        "session": lab.call("get_autoresearch", {"session_id": race.session_id}),
        "best": race.best,
        "luck": race.luck,
        "report_url": files.address(home, report) if report.is_file() else None,
    }
