"""The research operations that run no rule in this process: opening, showing, resuming and abandoning sessions."""

import json
from dataclasses import asdict, replace

from arenalab.api.context import Context, DatasetRequest
from arenalab.api.results import Call
from arenalab.api.tools.research.models import Best, Status
from arenalab.core.bars import plain
from arenalab.core.errors import Code, LabError, Note
from arenalab.core.notices import counted
from arenalab.core.times import iso
from arenalab.data import builtin
from arenalab.data.datasets import label
from arenalab.data.markets import Market, most_attempts
from arenalab.data.related_notes import shortening_notes
from arenalab.ir.grid import Grid
from arenalab.judge import store
from arenalab.judge.limits import Limits
from arenalab.judge.sealed_window import SealedWindow
from arenalab.judge.thresholds import PENALTY
from arenalab.judge.training_window import DateRange
from arenalab.judge.universe import Universe, refuse_unfair
from arenalab.languages import scripts
from arenalab.ledger import documents, tree
from arenalab.ledger.records import Node, Session
from arenalab.research import background
from arenalab.stats.deflated import best_of_luck

_NIGHT_PATIENCE, _LONG_SEARCH = 5_000_000, 20_000_000  # attempts
# A search's rough speed on so many bars or fewer. The score that luck reaches barely depends on it.
_ATTEMPTS_A_MINUTE, _AT_BARS = 2_000_000, 6300
_RUNNERS_UP = 3
_MAX_SCRIPT_CHARACTERS = 3000  # a longer script would crowd the rest out of a result


def start(context: Context, request: DatasetRequest, goal: str | None, limits: Limits) -> Status:
    """Open a session, or return the one that is already open with the same datasets, costs and limits."""
    from arenalab.judge.budget import barred_for_any_rule

    ledger, selection = context.ledger, context.select(request, None)
    refuse_unfair(selection.with_costs)
    # This refuses data that is damaged or that a proof could not use.
    universe = Universe.of(ledger, selection.with_costs, DateRange())
    window = SealedWindow.of(ledger, universe, None)
    with ledger.transaction():
        open_sessions = (
            Market.of(ledger, dataset.version.symbol).session(ledger) for dataset, _ in selection.with_costs
        )
        session = next(filter(None, open_sessions), None) or ledger.append(
            Session(
                key=documents.key_of("session", selection.ids, len(tree.keys(ledger))),
                datasets=" ".join(selection.ids),
                goal=goal or "",
                fee_bps=min(costs.fee_bps for _, costs in selection.with_costs),
                slippage_ticks=min(costs.slippage_ticks for _, costs in selection.with_costs),
                state="open",
                **asdict(limits),
            )
        )
    same_costs = request.fee_bps in (None, session.fee_bps) and request.slippage_ticks in (None, session.slippage_ticks)
    if set(session.ids) != set(selection.ids) or not same_costs:
        message = (
            f"The research session {session.key} is already open on this market, with other datasets or costs: "
            f"{label(session.ids)}, fee_bps {plain(session.fee_bps)} and slippage_ticks {session.slippage_ticks}."
        )
        hint = "Use the same datasets and costs to continue it, or close it first with abandon_autoresearch."
        raise LabError(Code.BAND_FIXED, message, hint, session_id=session.key)
    fixed = Limits.of(session).given
    if not limits.given.items() <= ({"side": "both"} | fixed).items():
        listed = Limits.of(session).in_words() or "none"
        message = f"The research session {session.key} is already open on this market, with other limits: {listed}."
        hint = "Leave the limits out to continue it, or close it first with abandon_autoresearch."
        raise LabError(Code.BAND_FIXED, message, hint, session_id=session.key)
    opened = status(context, session)
    unset = [note for note in Limits.of(session).unset_in(goal or "") if note not in opened.warnings]
    related = shortening_notes(ledger, [dataset for dataset, _ in selection.with_costs])
    cost = _cost_to_market(opened.attempts, background.DEFAULT_ATTEMPTS)
    warnings = [*related, *selection.notes[:10], *opened.warnings, *unset, cost]
    if why := barred_for_any_rule(ledger, universe, window):
        message = f"Whatever the search finds, its proof cannot survive: {why}"
        warnings.insert(0, Note("autoresearch.cannot_survive", message))
    return opened.model_copy(update={"warnings": warnings})


def run(context: Context, key: str, request: background.SearchRequest) -> Status:
    """Start a search in a background process, and return at once."""
    check_device(request.device)
    session = background.begin(context.ledger, key, request)
    started = status(context, session)
    background.ensure_working(context.ledger, session)
    return started.model_copy(update={"warnings": [*started.warnings, *search_notes(context, session.key, request)]})


def check_device(device: str) -> None:
    """Refuse a GPU or a cluster that cannot be used, now and not after the search's first steps."""
    if device in ("cuda", "dask"):
        from arenalab.judge.startup import try_device

        try_device(device)


def search_notes(context: Context, key: str, request: background.SearchRequest) -> list[Note]:
    """What a search with these limits will cost the session's markets, and for a long one how to pay less."""
    session = tree.session(context.ledger, key)
    bars = sum(context.dataset(None, name).version.bars for name in session.ids)
    in_time = request.minutes and round(request.minutes * _ATTEMPTS_A_MINUTE * min(_AT_BARS / bars, 1))
    limits = [limit for limit in (request.max_attempts, in_time) if limit]
    more = min(limits, default=request.patience or background.DEFAULT_ATTEMPTS)
    amount = "about" if not request.patience else "up to about" if limits else "at least"
    notes = [_cost_to_market(most_attempts(context.ledger, session.symbols), more, amount)]
    if more >= _LONG_SEARCH and not request.patience:
        message = (
            "A long search goes on raising that bar after it has stopped finding better rules. With a patience of "
            f"{_NIGHT_PATIENCE}, it stops once so many attempts in a row have brought no clear gain."
        )
        notes.append(Note("autoresearch.no_patience", message))
    return notes


def _cost_to_market(attempts: int, more: int, amount: str = "about") -> Note:
    return Note(
        "autoresearch.raises_the_bar",
        f"Attempts stay counted for good. After a search of {amount} {counted(more, 'attempt')}, any rule on this "
        f"market needs a training score near {best_of_luck(attempts + more):.1f} to open the seal, against "
        f"{best_of_luck(attempts):.1f} today. A later proof of a rule that you believe in can still ask to open it.",
    )


def get(context: Context, key: str | None) -> Status:
    """The status of a session, or of the latest if `key` is None. It changes nothing, and starts nothing."""
    keys = tree.keys(context.ledger)
    if key is None and not keys:
        hint = "Open one with start_autoresearch."
        raise LabError(Code.NOT_FOUND, "There is no research session yet.", hint)
    session = tree.session(context.ledger, keys[-1] if key is None else key)
    cut_short = background.was_cut_short(context.ledger, session)
    with context.ledger.transaction(write=False):
        return status(context, _as_stopped(session) if cut_short else tree.session(context.ledger, session.key))


def _as_stopped(run: Session) -> Session:
    """How to show a search whose process has died."""
    problem = (
        "The search was cut short, as by closing its terminal. Nothing is lost, and it does not start again by itself."
        if run.foreground
        else "The background search was cut short, as by a reboot. It resumes with run_autoresearch, or when a server "
        "starts."
    )
    return replace(run, state="open", problem=problem)


def stop(context: Context, key: str) -> Status:
    """End the session's search, if it has one, and leave the session open."""
    if (session := tree.live_session(context.ledger, key)).state == "running":
        background.end(context.ledger, session)
    return get(context, key)


def resume(context: Context) -> None:
    """Restart every background search that was cut short. One that ran in a terminal is left alone."""
    for session in tree.live_sessions(context.ledger):
        background.ensure_working(context.ledger, session)


def abandon(context: Context, key: str) -> Status:
    """Close a session without a proof."""
    with context.ledger.transaction():
        session = context.ledger.append(replace(tree.live_session(context.ledger, key), state="abandoned"))
    return status(context, session)


def node_id(node: Node) -> str:
    """The id by which callers name one tried rule."""
    return f"node_{node.number}"


def variant_of(node: Node) -> Grid:
    """A node's best variant."""
    return scripts.variant(node.script, scripts.stored_choices(node.params))


def _rule_of(node: Node) -> Best:
    params, script = dict(scripts.stored_choices(node.params).params), scripts.text_of(variant_of(node))
    return Best(
        node_id=node_id(node),
        score=node.score,
        validation_score=node.validation,
        expected_events=node.expected_events,
        net_return=node.net_return,
        max_drawdown=node.max_drawdown,
        trades_per_year=node.trades_per_year,
        params=params,
        script=script if len(json.dumps(script)) < _MAX_SCRIPT_CHARACTERS else "(too long to show)",
    )


def runners_up(context: Context, key: str) -> list[Best]:
    """The kept rules that come after the session's best."""
    return [_rule_of(node) for node in tree.runners_up(context.ledger, key, _RUNNERS_UP)]


def status(context: Context, session: Session) -> Status:
    """Describe a session as the ledger has it."""
    ledger, key = context.ledger, session.key
    total, last = most_attempts(ledger, session.symbols), tree.latest(ledger, key)
    improvements = tree.improvements(ledger, key)
    best, luck = _rule_of(improvements[-1]) if improvements else None, best_of_luck(total)
    record = store.stored(ledger, store.id_of(key))
    limits = Limits.of(session)
    stopped = [Note("autoresearch.stopped_early", session.problem)] if session.problem else []
    standing = "it has not kept a rule yet" if session.live else "it kept no rule"
    if best:
        penalty = PENALTY * improvements[-1].parts
        less = f" ({best.score:.2f} after the penalty for complexity)" if penalty else ""
        standing = f"its best training score is {best.score + penalty:.2f}{less}"
        standing += f", against about {luck:.2f} from luck alone"
    return Status(
        summary=f"The research session on {label(session.ids)} is {session.state}, with {counted(total, 'attempt')} "
        f"counted on the market; {standing}.",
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
        sealed_bars_read=record.proof.sealed_bars_read if record else 0,
        runs_until=iso(int(session.deadline)) if session.deadline and session.state == "running" else None,
        proof_id=record.proof.proof_id if record else None,
        limits=limits.given,
        runners_up=runners_up(context, key),
        warnings=[*stopped, *(limits.unset_in(session.goal) if session.live else [])],
        next=[Call.to("get_proof", proof_id=record.proof.proof_id)]
        if record
        else _next_calls(session, last is not None),
    )


def _next_calls(session: Session, has_nodes: bool) -> list[Call]:
    """The calls to suggest. On the user's data they never finish an open session, which could spend an opening."""
    if session.state == "running":
        return [Call.to("get_autoresearch", session_id=session.key)]
    finish = Call.to("finish_autoresearch", session_id=session.key)
    if not session.live:
        return [finish if session.state == "finished" else Call.to("list_sandbox_datasets")]
    more = Call.to("run_autoresearch", session_id=session.key, max_attempts=background.DEFAULT_ATTEMPTS)
    return [finish, more] if has_nodes and all(symbol in builtin.SYMBOLS for symbol in session.symbols) else [more]
