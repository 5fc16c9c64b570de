"""The research operations that run rules in this process: submitting a script, searching, and finishing a session."""

import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from filelock import Timeout

from arenalab.api.context import Context
from arenalab.api.results import Call
from arenalab.api.tools import exports
from arenalab.api.tools.proofs import Proved, end_of_seen, proof_result
from arenalab.api.tools.research import sessions
from arenalab.api.tools.research.models import Submitted
from arenalab.core.errors import Code, LabError, Note, quoted
from arenalab.core.home import write_text
from arenalab.core.notices import counted
from arenalab.judge import store
from arenalab.judge.models import ProofRecord
from arenalab.judge.thresholds import PENALTY, WANTED_EVENTS
from arenalab.languages.choices import Choices
from arenalab.ledger import tree
from arenalab.ledger.database import Ledger
from arenalab.ledger.records import Node, Session
from arenalab.passes import lint
from arenalab.report.figure_notes import with_figure_notes
from arenalab.report.research_page import MOST_NODES, SessionSummary, research_page
from arenalab.research import background
from arenalab.stats.deflated import best_of_luck


def submit(
    context: Context, key: str, script: str, choices: Choices, parent_id: str | None, note: str | None
) -> Submitted:
    """Sweep a script's grid in a session, and record its best variant as a new node under `parent_id`."""
    from arenalab.judge.research import NodeScorer
    from arenalab.judge.run_warnings import run_warnings

    session = tree.live_session(context.ledger, key)
    grid = context.grid(script, replace(choices, open_dates=True))
    parent = None if parent_id is None else _find_node(context, session, parent_id)
    scorer = NodeScorer(context.ledger, session, context.progress)
    scored = scorer.grow(grid, parent, note or "")
    node, reason = scored.node, scorer.limits.broken_by(scored.best.run) or _reason(context, scored.node)
    status = sessions.status(context, tree.session(context.ledger, session.key))
    is_best = status.best is not None and status.best.node_id == sessions.node_id(node)
    outcome = "kept as the best so far" if is_best else "kept" if node.kept else "not kept"
    return Submitted(
        summary=f"{'The' if scored.new else 'As before, the'} script has a training score of {node.score:.2f} and "
        f"is {outcome}.",
        node_id=sessions.node_id(node),
        score=node.score,
        kept=node.kept,
        duplicate=not scored.attempts.new,
        reason=reason,
        params=grid.rule.named(scored.best.run.values),
        penalty=PENALTY * node.parts,
        validation_score=node.validation,
        expected_events=node.expected_events,
        attempts=scored.attempts,
        best=status.best,
        luck_score=best_of_luck(scored.attempts.total),
        warnings=[
            *run_warnings(scored.best.run, [each.id for each in scorer.universe.datasets]),
            *(lint.warnings(grid.rule) if grid.rule.language == "arena" else []),
        ],
        next=[Call.to("get_autoresearch", session_id=session.key)],
    )


def _find_node(context: Context, session: Session, name: str) -> Node:
    number = name.strip().removeprefix("node_")
    node = (
        number.isdecimal() and len(number) < 12 and context.ledger.last(Node, session=session.key, number=int(number))
    )
    if not node:
        raise LabError(Code.NOT_FOUND, f"This session has no node {quoted(name)}.", "Use a node_id from this session.")
    return node


def _reason(context: Context, node: Node) -> str:
    """Why the session kept the rule or did not, and what to try next."""
    parent = context.ledger.last(Node, session=node.session, number=node.parent) if node.parent else None
    return {
        "kept": "The rule trades often enough, made money, and scores above 0 on the last 30% of the training bars."
        + (f" It beats its parent's score of {parent.score:.2f}." if parent and parent.kept else ""),
        "few_events": f"The rule can expect about {counted(round(node.expected_events), 'independent trade')} in the "
        f"sealed period, and needs {WANTED_EVENTS}. Loosen the entry, or hold positions for less time.",
        "no_edge": "On the training bars the rule made no money beyond what holding the market explains. Try another "
        "idea, or trade less often.",
        "failed_validation": f"The rule scores {node.validation:.2f} on the last 30% of the training bars, so it shows "
        "no edge there.",
        "over_limit": "The rule breaks one of the session's limits.",
        "no_better": f"The rule does not beat its parent's score of {parent.score if parent else 0:.2f}. Each "
        f"comparison or exit after the first takes {PENALTY} off the score.",
    }[node.outcome]


def search_here(context: Context, key: str, request: background.SearchRequest) -> None:
    """Run a search in this process until it reaches a limit. If a background search is running, wait for it first."""
    from arenalab.judge.startup import load_whole_engine
    from arenalab.research import loop

    load_whole_engine(context.progress)  # loading must not use up the time limit
    lock = background.lock(context.home, key)
    while not lock.is_locked:
        if not background.has_process(context.home, key):
            with suppress(Timeout):
                lock.acquire(blocking=False)
        else:
            so_far = counted(tree.attempts(context.ledger, key), "attempt")
            context.progress.step(0, 1, f"Waiting for a background search, which has made {so_far}")
            time.sleep(0.5)
    try:
        run = background.begin(context.ledger, key, request, foreground=True)
        error = loop.search(context.ledger, run, context.progress)
    finally:
        lock.release()
    if error:
        raise error


def finish(context: Context, key: str, seen_until: str | None = None) -> Proved:
    """Close a session and prove its best rule, or its highest-scoring one if it kept none.

    Closing comes first, because it stops any search and so fixes which rule is best. After a crash, the same call
    continues from there. Once the proof is stored, a second call is refused.
    """
    from arenalab.judge import proof
    from arenalab.judge.research import listed_in

    ledger = context.ledger
    with ledger.transaction():
        session = tree.session(ledger, key)
        if done := store.stored(ledger, store.id_of(session.key)):
            raise LabError(
                Code.SESSION_CLOSED,
                f"The session {session.key} is finished, and its proof is {done.proof.proof_id}.",
                "Call get_proof with that proof_id for the verdict and the session's report.",
                proof_id=done.proof.proof_id,
            )
        if session.state != "finished":
            session = tree.live_session(ledger, key)
            if not tree.latest(ledger, session.key):
                hint = (
                    "Try some rules first, with run_autoresearch, submit_autoresearch_script or `arenalab research`. "
                    "To close it without a proof, use abandon_autoresearch."
                )
                raise LabError(Code.INVALID_ARGUMENT, "The session has not tried any rule yet.", hint)
            if _best_node(ledger, session).outcome == "over_limit":
                message = f"No rule of the session {session.key} keeps its limits, so there is none to prove."
                hint = "Search on with run_autoresearch, or close it with abandon_autoresearch and loosen the limits."
                raise LabError(Code.INVALID_ARGUMENT, message, hint, session_id=session.key)
            session = ledger.append(replace(session, state="finished"))
        variant = sessions.variant_of(_best_node(ledger, session))
        seen = end_of_seen(variant.rule, seen_until)  # its refusal leaves the session open
    request = proof.ProofRequest(listed_in(ledger, session, variant.rule), variant, 0, session.key, seen)
    return proof_with_report(context, proof.prove(ledger, request, context.progress).proof.proof_id)


def _best_node(ledger: Ledger, session: Session) -> Node:
    return (tree.improvements(ledger, session.key) or tree.highest(ledger, session.key, 1))[-1]


def proof_with_report(context: Context, proof_id: str) -> Proved:
    """A stored proof. That of a research session has the session's report, which is written again if it is missing."""
    record = store.find(context.ledger, proof_id)
    result = proof_result(context, record)
    sessions_of_proof = (
        tree.session(context.ledger, key) for key in tree.keys(context.ledger) if store.id_of(key) == result.proof_id
    )
    if not (session := next(sessions_of_proof, None)):
        return result
    if session.max_drawdown and result.sealed and result.sealed.max_drawdown > session.max_drawdown:
        message = (
            f"On the sealed bars its drawdown was {result.sealed.max_drawdown:.1%}, which is above the limit of "
            f"{session.max_drawdown:.1%} that it kept in training."
        )
        result = result.model_copy(update={"warnings": [Note("autoresearch.over_limit", message), *result.warnings]})
    if not context.write_reports:
        return result
    report = context.home.reports / f"{session.key}.html"
    if not report.is_file() or result.cause == "seen":  # a breach found later changes what the report must say
        write_text(report, _session_page(context, session, record))
    return result.model_copy(update={"report_file": str(report)})


def _session_page(context: Context, session: Session, record: ProofRecord) -> str:
    """The HTML report of a finished session, with its proof, its search and its Pine."""
    ledger, proof_id = context.ledger, record.proof.proof_id
    best, improvements = _best_node(ledger, session), tree.improvements(ledger, session.key)
    try:
        export = exports.export(context, exports.ExportRequest(proof_id=proof_id))
        pine = Path(export.pine_file).read_text(encoding="utf-8")
    except LabError as refusal:  # Pine cannot say every rule, and the verdict stands without it
        pine = f"// There is no Pine for this rule. {refusal.message}"
    last = tree.latest(ledger, session.key) or best
    others = [dict(rule) for rule in sessions.runners_up(context, session.key)]
    summary = SessionSummary(session, best, last, improvements, tree.highest(ledger, session.key, MOST_NODES), others)
    return research_page(
        with_figure_notes(record.proof),
        store.report_data(ledger, proof_id),
        sessions.variant_of(best).rule,
        summary,
        pine,
    )
