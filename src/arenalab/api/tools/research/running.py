"""The operations of a research session that run rules: submit, search in this process, and finish."""

import json
import time
from dataclasses import replace
from pathlib import Path

from filelock import Timeout

from arenalab.api.context import Context
from arenalab.api.results import Call
from arenalab.api.tools import exports
from arenalab.api.tools.proofs import Proved, proved
from arenalab.api.tools.research import sessions
from arenalab.api.tools.research.models import Submitted
from arenalab.core.errors import Code, LabError, quoted
from arenalab.core.home import write_text
from arenalab.ir.grid import Grid
from arenalab.judge import store
from arenalab.judge.models import ProofRecord
from arenalab.judge.thresholds import WANTED_EVENTS
from arenalab.languages.arena.parser import parse
from arenalab.ledger import tree
from arenalab.ledger.records import Node, Session
from arenalab.passes import lint
from arenalab.report.research_page import MOST_NODES, SessionSummary, research_page
from arenalab.research import background
from arenalab.stats.deflated import best_of_luck


def submit(context: Context, key: str, script: str, parent_id: str | None, note: str | None) -> Submitted:
    from arenalab.judge.research import PENALTY, NodeScorer
    from arenalab.judge.run_warnings import run_warnings

    session = tree.live_session(context.ledger, key)
    grid = Grid.whole(context.rule(script))
    parent = None if parent_id is None else _node(context, session, parent_id)
    scorer = NodeScorer(context.ledger, session, context.progress)
    grown = scorer.grow(grid, parent, note or "")
    node, reason = grown.node, _reason(context, grown.node)
    status = sessions.status(context, tree.session(context.ledger, session.key))
    leads = status.best is not None and status.best.node_id == sessions.node_id(node)
    outcome = "kept, and the best so far" if leads else "kept" if node.kept else "not kept"
    return Submitted(
        summary=f"{'It' if grown.new else 'As before, it'} scores {node.score:.2f} on past bars and is {outcome}.",
        node_id=sessions.node_id(node),
        score=node.score,
        kept=node.kept,
        duplicate=not grown.attempts.new,
        reason=reason,
        params=dict(grown.picked.run.values),
        penalty=PENALTY * node.parts,
        validation_score=node.validation,
        expected_events=node.expected_events,
        attempts=grown.attempts,
        best=status.best,
        luck_score=best_of_luck(grown.attempts.total),
        warnings=[
            *run_warnings(grown.picked.run, [each.id for each in scorer.universe.datasets]),
            *lint.warnings(grid.rule),
        ],
        next=[Call.to("get_autoresearch", session_id=session.key)],
    )


def _node(context: Context, session: Session, name: str) -> Node:
    number = name.strip().removeprefix("node_")
    found = (
        number.isdecimal() and len(number) < 12 and context.ledger.last(Node, session=session.key, number=int(number))
    )
    if not found:
        raise LabError(Code.NOT_FOUND, f"This session has no node {quoted(name)}.", "Use a node_id that it returned.")
    return found


def _reason(context: Context, node: Node) -> str:
    from arenalab.judge.research import PENALTY

    parent = context.ledger.last(Node, session=node.session, number=node.parent) if node.parent else None
    return {
        "kept": "It trades enough, made money, and scores above 0 on the last 30% of training."
        + (f" It beats its parent's {parent.score:.2f}." if parent and parent.kept else ""),
        "few_events": f"It expects {node.expected_events:.0f} sealed events, and needs {WANTED_EVENTS}. "
        "Loosen the entry, or hold for less time.",
        "no_edge": "It made no money on training beyond holding the market. Try another idea, or fewer trades.",
        "failed_validation": f"It scores {node.validation:.2f} on the last 30% of training: its edge is gone there.",
        "no_better": f"It does not beat its parent's {parent.score if parent else 0:.2f}. "
        f"Each comparison or exit after the first costs {PENALTY}.",
    }[node.outcome]


def search_here(context: Context, key: str, minutes: float | None, max_attempts: int | None, seed: int) -> None:
    """Search in this process. If a background search is at work, wait for it to end first."""
    from arenalab.judge.startup import load_engine
    from arenalab.research import loop

    load_engine(context.progress)  # before the minutes begin
    lock = background.lock(context.home, key)
    while not lock.is_locked:
        try:
            lock.acquire(blocking=False)
        except Timeout:
            context.progress.step(0, 1, f"A background search is at {tree.attempts(context.ledger, key):,} attempts")
            time.sleep(0.5)
    try:
        cut_short = tree.live_session(context.ledger, key)
        expired = cut_short.deadline is not None and time.time() >= cut_short.deadline
        if cut_short.state == "running" and expired:
            background.end(context.ledger, cut_short)
        error = loop.search(
            context.ledger, background.begin(context.ledger, key, minutes, max_attempts, seed), context.progress
        )
    finally:
        lock.release()
    if error:
        raise error


def finish(context: Context, key: str) -> Proved:
    """Close first, which stops any search and fixes the best rule. After a crash, the same call goes on from there."""
    from arenalab.judge import proof
    from arenalab.judge.research import listed_in

    ledger = context.ledger
    with ledger.transaction():
        session = tree.session(ledger, key)
        if session.state != "finished":
            session = tree.live_session(ledger, key)
            if not tree.latest(ledger, session.key):
                hint = "Call run_autoresearch or submit_autoresearch_script first, or abandon_autoresearch."
                raise LabError(Code.INVALID_ARGUMENT, "The session has tried no rule yet.", hint)
            session = ledger.append(replace(session, state="finished"))
    improvements = tree.improvements(ledger, session.key)
    best = improvements[-1] if improvements else tree.highest(ledger, session.key, 1)[0]
    proof_record = store.stored(ledger, store.id_of(session.key))
    if not proof_record:
        single = Grid.single(parse(best.script), json.loads(best.params))
        proof_record = proof.prove(
            ledger, proof.ProofRequest(listed_in(ledger, session), single, session=session.key), context.progress
        )
    result = proved(context, proof_record)
    if not context.reports:
        return result
    return result.model_copy(
        update={"report_file": str(_morning_report(context, session, proof_record, best, improvements))}
    )


def _morning_report(
    context: Context, session: Session, proof_record: ProofRecord, best: Node, improvements: list[Node]
) -> Path:
    ledger, proof_id = context.ledger, proof_record.proof.proof_id
    export = exports.export(context, exports.ExportRequest(proof_id, None, None, {"end": None}, {}), None, None)
    last = tree.latest(ledger, session.key) or best
    night = SessionSummary(session, best, last, improvements, tree.highest(ledger, session.key, MOST_NODES))
    pine = Path(export.pine_file).read_text(encoding="utf-8")
    page = research_page(proof_record.proof, store.report_data(ledger, proof_id), parse(best.script), night, pine)
    return write_text(context.home.reports / f"{session.key}.html", page)
