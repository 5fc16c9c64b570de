"""The one history: recorded runs, research sessions and proofs, in the order in which they happened."""

import re
from typing import Any, Literal

from pydantic import BaseModel

from arenalab.api.context import Context
from arenalab.api.history import Run, RunKind
from arenalab.api.results import Result
from arenalab.api.tools.research.sessions import variant_of
from arenalab.core.errors import Code, LabError, quoted
from arenalab.core.notices import counted
from arenalab.data import datasets
from arenalab.data.markets import Market
from arenalab.judge import store
from arenalab.languages import scripts
from arenalab.ledger import documents, history, tree
from arenalab.ledger.records import Node, StoredRun
from arenalab.research import background

Kind = Literal[RunKind, "session", "proof"]
# A script's name in either language, without parsing it: a page of the history may hold fifty long ones.
_TITLE = re.compile(r"""(?mi)^[ \t]*strategy\b[^"'\n]{0,200}(["'])(.{0,200}?)\1""")


class Entry(BaseModel, frozen=True):
    """One line of the history. `score` and `net_return` are on training bars, and `at` is in ISO 8601 UTC.

    `outcome` is a proof's verdict or a session's state.
    """

    id: str
    kind: Kind
    at: str
    name: str
    datasets: list[str]
    params: dict[str, Any] = {}
    variants: int = 1
    score: float | None = None
    net_return: float | None = None
    outcome: str | None = None
    has_script: bool = True


class History(Result, frozen=True):
    """One page of entries. `total` counts all that match."""

    entries: list[Entry]
    total: int


class Opened(Result, frozen=True):
    """An entry with what it takes to run it again. `report_file` is its page, if that is still in the home."""

    entry: Entry
    script: str | None
    arguments: dict[str, Any] | None = None
    report_file: str | None = None


def listing(context: Context, dataset: str | None, kind: Kind | None, offset: int, limit: int) -> History:
    """The entries on a dataset's market, with its other timeframes and its twins, or on every market."""
    ledger, symbols = context.ledger, None
    if dataset:
        symbols = Market.of(ledger, datasets.find(ledger, dataset).version.symbol).symbols
    rows, total = history.search(ledger, symbols, kind, offset, limit)
    entries = [_entry(context, *row) for row in rows]
    return History(summary=f"Found {counted(total, 'item')}.", entries=entries, total=total, next=[])


def opened(context: Context, entry_id: str) -> Opened:
    """An entry by its id. `SESSION_ID/node_7` is one script of a session, and the session's id alone its best."""
    ledger, (key, _, node_name) = context.ledger, entry_id.partition("/")
    if not (at := history.time_of(ledger, key)):
        raise LabError(Code.NOT_FOUND, f"The history has nothing with the id {quoted(key)}.", "Pick it from the list.")
    entry = _entry(context, key, at)
    if entry.kind == "session":
        return _opened_session(context, entry, node_name)
    if entry.kind == "proof":
        record = store.find(ledger, key)
        return Opened(
            summary=f"The verdict is {record.proof.verdict}.",
            entry=entry,
            script=documents.fetch(ledger, "script", record.proof.script_id),
            arguments={"params": record.legs[0].frozen.params, "properties": record.legs[0].frozen.properties},
            next=[],
        )
    run = _run(context, key)
    folder = context.home.reports if run.kind in ("backtest", "sweep") else context.home.charts
    return Opened(
        summary=run.summary,
        entry=entry,
        script=run.script_id and documents.fetch(ledger, "script", run.script_id),
        arguments=run.arguments,
        report_file=str(folder / run.report) if run.report and (folder / run.report).is_file() else None,
        next=[],
    )


def _opened_session(context: Context, entry: Entry, node_name: str) -> Opened:
    ledger, number = context.ledger, node_name.removeprefix("node_")
    if node_name:
        node = (
            ledger.last(Node, session=entry.id, number=int(number)) if number.isdecimal() and len(number) < 12 else None
        )
    else:
        node = next(iter(tree.improvements(ledger, entry.id)[-1:] or tree.highest(ledger, entry.id, 1)), None)
    if not node:
        raise LabError(Code.NOT_FOUND, "The research session has no such script yet.", "Let it search first.")
    summary = f"This script of a research session has a training score of {node.score:.2f}."
    return Opened(summary=summary, entry=entry, script=scripts.text_of(variant_of(node)), next=[])


def _run(context: Context, key: str) -> Run:
    return Run.model_validate_json(context.ledger.rows(StoredRun, key=key)[0].body)


def _entry(context: Context, key: str, at: str) -> Entry:
    ledger = context.ledger
    if key.startswith("proof"):
        record = store.find(ledger, key)
        fields = record.proof.model_dump(include={"name", "params", "variants", "score"})
        fields |= {"datasets": [leg.dataset for leg in record.legs], "net_return": record.proof.training.net_return}
        return Entry(id=key, kind="proof", at=at, outcome=record.proof.verdict, **fields)
    if key.startswith("session"):
        session, best = tree.session(ledger, key), tree.improvements(ledger, key)
        return Entry(
            id=key,
            kind="session",
            at=at,
            name=session.goal or "Research session",
            datasets=session.ids,
            variants=tree.attempts(ledger, key),
            score=best[-1].score if best else None,
            outcome="open" if background.was_cut_short(ledger, session) else session.state,
        )
    run = _run(context, key)
    fields = run.model_dump(include={"kind", "datasets", "params", "variants", "score", "net_return"})
    if not run.script_id:
        return Entry(id=key, at=at, name=run.arguments["condition"][:200], has_script=False, **fields)
    title = _TITLE.search(documents.fetch(ledger, "script", run.script_id))
    return Entry(id=key, at=at, name=title[2] if title else "", **fields)
