"""Records every run on training bars, through whichever interface it was asked for, so that the user can find it again.

Proofs and research sessions have rows of their own. `history_list` lists them together with these runs.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from arenalab.api.context import Context
from arenalab.api.results import Result
from arenalab.api.tools.backtests import Backtest, Sweep
from arenalab.api.tools.charts import Charted
from arenalab.api.tools.comparisons import Compared
from arenalab.api.tools.exports import Export
from arenalab.api.tools.patterns import Measured
from arenalab.api.tools.proofs import DryRun
from arenalab.core.home import Home
from arenalab.core.progress import Progress
from arenalab.ledger import documents
from arenalab.ledger.database import Ledger
from arenalab.ledger.documents import key_of
from arenalab.ledger.records import StoredRun

RunKind = Literal["backtest", "sweep", "dry_run", "pattern", "chart", "export", "comparison"]
# The arguments that are stored in another form, or that do not change what is run.
_NOT_KEPT = ("script", "dataset", "datasets", "picture", "device", "top", "dry_run", "trades", "path")


class Run(BaseModel, frozen=True):
    """One call as the history keeps it. For a sweep or a dry run, `params` and the figures are the best variant's.

    `arguments` are the call's other arguments. `report` is the name of its page in the home, which may be deleted.
    """

    kind: RunKind
    datasets: list[str]
    summary: str
    script_id: str | None = None
    arguments: dict[str, Any] = {}
    params: dict[str, Any] = {}
    variants: int = 1
    score: float | None = None
    net_return: float | None = None
    report: str | None = None


def record(home: Home, arguments: Mapping[str, Any], result: Result) -> None:
    """Add a call to the history, unless an equal one is there. A proof or a chart of bare candles adds nothing."""
    if not (fields := _fields(result, arguments)):
        return
    kept = {name: value for name, value in arguments.items() if name not in _NOT_KEPT and value not in (None, False)}
    kept |= {name: 0 for name in ("fee_bps", "slippage_ticks") if arguments.get(name) == 0}
    markets = getattr(result, "markets", None)
    with Ledger.open(home) as ledger:
        if "script_id" not in fields and arguments.get("script"):
            context = Context(ledger, Progress())
            fields["script_id"] = documents.keep(ledger, "script", context.text(arguments["script"]))
        named = vars(result).get("dataset") or result.next[0].arguments["dataset"]  # a comparison's is in its next call
        datasets = [market.id for market in markets] if markets else [named]
        run = Run(datasets=datasets, summary=result.summary, arguments=kept, **fields)
        key = key_of("run", run.model_dump(exclude={"report"}))  # a report also shows the market's count of attempts
        with ledger.transaction():
            if not ledger.last(StoredRun, key=key):
                body = run.model_dump_json(exclude_defaults=True)
                ledger.append(StoredRun(key=key, kind=run.kind, datasets=" ".join(datasets), body=body))


def _fields(result: Result, arguments: Mapping[str, Any]) -> dict[str, Any] | None:
    """The fields of `Run` that depend on the kind of result, or None if this one is not recorded."""
    match result:
        case Backtest():
            figures = {"params": result.params, "score": result.score, "net_return": result.metrics.net_return}
            return {"kind": "backtest", "script_id": result.script_id, "report": _name(result.report_file), **figures}
        case Sweep(top=[best, *_]):
            figures = {"params": best.params, "score": best.score, "net_return": best.metrics.net_return}
            figures["variants"] = result.variants
            return {"kind": "sweep", "script_id": result.script_id, "report": _name(result.report_file), **figures}
        case DryRun():
            figures = {"params": result.params, "score": result.score, "net_return": result.training.net_return}
            return {"kind": "dry_run", "script_id": result.script_id, "variants": result.variants, **figures}
        case Measured():
            return {"kind": "pattern", "report": _name(result.chart_file)}
        case Charted() if arguments["script"] or arguments["condition"]:
            return {"kind": "chart", "params": result.params or {}, "report": _name(result.chart_file)}
        case Export(judged=False):
            return {"kind": "export", "params": arguments["params"] or {}}
        case Compared() if arguments["script"]:
            return {"kind": "comparison", "params": arguments["params"] or {}}
    return None


def _name(path: str | None) -> str | None:
    return path and Path(path).name
