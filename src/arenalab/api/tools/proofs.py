"""Proofs and rechecks, as results."""

from arenalab.api.context import Context, Target
from arenalab.api.results import Call, DryRun, Proved, Recheck
from arenalab.api.tools.stored_proofs import proved
from arenalab.core.notices import percent
from arenalab.ir.grid import Grid
from arenalab.judge import holdout, proof, store
from arenalab.judge.gates import SEALED_EVENTS
from arenalab.judge.results import BacktestResult

_ONE_IN_TWENTY = 1.645


def prove(context: Context, script: str, target: Target, declared: int, dry_run: bool) -> Proved | DryRun:
    rule = context.rule(script)
    found = context.find(target, rule)
    request = proof.ProofRequest(found.listed, Grid.whole(rule), declared)
    if not dry_run:
        result = proved(context, proof.prove(context.ledger, request, context.progress), found.as_list)
        return result.model_copy(update={"warnings": found.notes})
    chosen = proof.dry_run(context.ledger, request, context.progress)
    failed = [gate.name for gate in chosen.gates if not gate.passed]
    if failed:
        outlook = f"a proof would leave the seal shut, since it fails {', '.join(failed)}"
    else:
        outlook = (
            f"the training gates pass, so the same call without dry_run would spend an opening "
            f"({chosen.openings_left} left) and need a sealed z of {chosen.z_needed}"
        )
    same = {"script": chosen.script_id, **found.arguments, **target.cost_arguments}
    calls = [Call.to("run_sandbox_backtest", params=chosen.params, **same)]
    if found.builtin:  # on the user's data, following along must never spend an opening
        calls.insert(0, Call.to("prove_sandbox_script", declared_attempts=declared or None, **same))
    fields = dict(chosen) | {"markets": chosen.markets if found.as_list else None, "warnings": found.notes}
    return DryRun(**fields, summary=f"Nothing was opened: {outlook}.", would_open=not failed, next=calls)


def recheck(context: Context, proof_id: str) -> Recheck:
    proof_record = store.find(context.ledger, proof_id)
    fresh, run = holdout.recheck(context.ledger, proof_record, context.progress)
    result = Recheck(
        summary=f"{fresh:,} bars have arrived since the proof, whose verdict stays {proof_record.proof.verdict}.",
        proof_id=proof_record.proof.proof_id,
        verdict=proof_record.proof.verdict,
        fresh_bars=fresh,
        reading=_reading(run) if run else "There is nothing new to trade on yet. Import or fetch newer bars first.",
        next=[Call.to("get_proof", proof_id=proof_record.proof.proof_id)],
    )
    if not run:
        return result
    figures = {
        "window": run.period,
        "metrics": run.metrics,
        "buy_and_hold": run.buy_and_hold,
        "z": run.returns.sealed_z(),
    }
    return result.model_copy(update=figures)


def _reading(run: BacktestResult) -> str:
    z, events = run.returns.sealed_z(), run.events
    if events < SEALED_EVENTS:
        meaning = f"That is too few bets to say anything: it takes about {SEALED_EVENTS}."
    elif z <= 0 or run.metrics.net_return <= 0:
        meaning = "The edge has not shown on these bars."
    elif z < _ONE_IN_TWENTY:
        meaning = "That points the right way, but luck often does as well."
    else:
        meaning = "Luck does as well less than 1 time in 20, so these bars support the rule."
    return (
        f"On the fresh bars the frozen rule made {percent(run.metrics.net_return)} (buy-and-hold: "
        f"{percent(run.buy_and_hold.net_return)}) in {events} separate bets, with z = {z:.2f}. {meaning}"
    )
