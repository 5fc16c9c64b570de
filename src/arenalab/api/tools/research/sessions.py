"""Research sessions: the fence around their tools, and the operations that run no rule."""

import json
from dataclasses import replace

from arenalab.api.context import Context, Target
from arenalab.api.results import Call
from arenalab.api.tools.research.models import Best, Status
from arenalab.core.errors import Code, LabError, Note
from arenalab.core.times import iso
from arenalab.data import builtin
from arenalab.data.datasets import label
from arenalab.data.markets import Market, most_attempts
from arenalab.judge import store
from arenalab.judge.training_window import DateRange
from arenalab.judge.universe import Universe, refuse_unfair
from arenalab.languages.arena.parser import parse
from arenalab.languages.arena.writer import frozen_script
from arenalab.ledger import documents, tree
from arenalab.ledger.records import Node, Session
from arenalab.research import background
from arenalab.stats.deflated import best_of_luck


def start(context: Context, target: Target, goal: str | None) -> Status:
    """Open a session, or return the one that is open on the same terms."""
    ledger, found = context.ledger, context.find(target, None)
    refuse_unfair(found.listed)
    Universe.of(ledger, found.listed, DateRange()).sealed_bars(
        ledger
    )  # refuses data that is damaged or cannot be tested
    with ledger.transaction():
        live = (Market.of(ledger, dataset.version.symbol).session(ledger) for dataset, _ in found.listed)
        session = next(filter(None, live), None) or ledger.append(
            Session(
                key=documents.key_of("session", found.ids, len(tree.sessions(ledger))),
                datasets=" ".join(found.ids),
                goal=goal or "",
                fee_bps=min(costs.fee_bps for _, costs in found.listed),
                slippage_ticks=min(costs.slippage_ticks for _, costs in found.listed),
                state="open",
            )
        )
    same_costs = target.fee_bps in (None, session.fee_bps) and target.slippage_ticks in (None, session.slippage_ticks)
    if set(session.ids) != set(found.ids) or not same_costs:
        message = f"The session {session.key} is open on this market, with {label(session.ids)} and its own costs."
        raise LabError(Code.BAND_FIXED, message, "Use that session, or abandon it first.", session_id=session.key)
    opened = status(context, session)
    return opened.model_copy(update={"warnings": [*found.notes[:10], *opened.warnings]})


def run(context: Context, key: str, minutes: float | None, max_attempts: int | None, seed: int) -> Status:
    session = background.begin(context.ledger, key, minutes, max_attempts, seed)
    background.ensure_working(context.ledger, session)
    return status(context, session)


def get(context: Context, key: str | None) -> Status:
    every = tree.sessions(context.ledger)
    if key is None and not every:
        raise LabError(Code.NOT_FOUND, "This home has no research session yet.", "start_autoresearch opens one.")
    session = every[-1] if key is None else tree.session(context.ledger, key)
    background.ensure_working(context.ledger, session)
    with context.ledger.transaction(write=False):
        return status(context, tree.session(context.ledger, session.key))


def resume(context: Context) -> None:
    for session in tree.sessions(context.ledger):
        background.ensure_working(context.ledger, session)


def abandon(context: Context, key: str) -> Status:
    with context.ledger.transaction():
        session = context.ledger.append(replace(tree.live_session(context.ledger, key), state="abandoned"))
    return status(context, session)


def node_id(node: Node) -> str:
    return f"node_{node.number}"


def best_of(improvements: list[Node]) -> Best | None:
    if not improvements:
        return None
    node = improvements[-1]
    params = json.loads(node.params)
    script = frozen_script(parse(node.script), params)
    return Best(
        node_id=node_id(node),
        score=node.score,
        validation_score=node.validation,
        expected_events=node.expected_events,
        params=params,
        script=script if len(json.dumps(script)) < 3000 else "(too long to show)",
    )


def status(context: Context, session: Session) -> Status:
    ledger, key = context.ledger, session.key
    total, last = most_attempts(ledger, session.symbols), tree.latest(ledger, key)
    improvements = tree.improvements(ledger, key)
    best, luck = best_of(improvements), best_of_luck(total)
    proof_record = store.stored(ledger, store.id_of(key))
    found = (
        f"its best score is {best.score:.2f}, where luck alone reaches {luck:.2f}" if best else "no rule is kept yet"
    )
    return Status(
        summary=f"The session on {label(session.ids)} is {session.state} at {total:,} attempts; {found}.",
        session_id=key,
        state=session.state,
        dataset=label(session.ids),
        goal=session.goal[:300],
        fee_bps=session.fee_bps,
        slippage_ticks=session.slippage_ticks,
        attempts=total,
        session_attempts=last.in_session if last else 0,
        nodes=last.number if last else 0,
        best=best,
        improvements=len(improvements),
        luck_score=luck,
        sealed_bars_read=proof_record.proof.sealed_bars_read if proof_record else 0,
        runs_until=iso(int(session.deadline)) if session.deadline and session.state == "running" else None,
        proof_id=proof_record.proof.proof_id if proof_record else None,
        warnings=[Note("autoresearch.stopped_early", session.problem)] if session.problem else [],
        next=_next(session, last is not None),
    )


def _next(session: Session, tried: bool) -> list[Call]:
    """On the user's data, following along never finishes a session, which could spend an opening."""
    if session.state == "running":
        return [Call.to("get_autoresearch", session_id=session.key)]
    finish = Call.to("finish_autoresearch", session_id=session.key)
    if not session.live:
        return [finish if session.state == "finished" else Call.to("list_sandbox_datasets")]
    more = Call.to("run_autoresearch", session_id=session.key, max_attempts=background.DEFAULT_ATTEMPTS)
    return [finish, more] if tried and all(symbol in builtin.SYMBOLS for symbol in session.symbols) else [more]
