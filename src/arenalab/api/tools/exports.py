"""The tool that exports a proof or a script as Pine for TradingView."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Annotated, NamedTuple

from pydantic import BaseModel, Field

from arenalab.api.arguments import Script, ShortText
from arenalab.api.context import Context, DatasetRequest, choices_of, optional_time
from arenalab.api.results import Call, Result
from arenalab.core.errors import Code, LabError, Note, quoted
from arenalab.core.home import write_text
from arenalab.core.times import YEAR, iso
from arenalab.data.datasets import Dataset, label
from arenalab.data.related_notes import shortening_notes
from arenalab.ir.fingerprint import fingerprint
from arenalab.judge import store
from arenalab.judge.models import (
    Attempts,
    FrozenRun,
    Params,
    Period,
    Proof,
    ProofRecord,
    Verdict,
)
from arenalab.judge.training_window import DateRange
from arenalab.judge.universe import Universe
from arenalab.languages.pine_rules.rule import PineRule
from arenalab.ledger import documents
from arenalab.passes.warmup import warmups
from arenalab.tradingview.export import instructions
from arenalab.tradingview.export.source import pine_source
from arenalab.tradingview.export.spec import ExportSpec

if TYPE_CHECKING:
    from arenalab.judge.results import MarketRun

_FINGERPRINTS = ("script_fingerprint", "data_fingerprint")
_SPARE_BARS = 200  # a margin, because a free plan's chart drops old bars while the user works
_MIN_WINDOW_BARS = 250  # a window shorter than this is not worth suggesting

OptionalProofId = Annotated[ShortText | None, Field(description="A proof's id, to export the rule that it judged.")]
OptionalScript = Annotated[
    Script | None, Field(description="A script or a script_id, to export a rule without a verdict.")
]
FirstBar = Annotated[
    ShortText | None,
    Field(description="Ignore all bars before this time, to match a TradingView chart with a short history."),
]
Fingerprint = Annotated[ShortText | None, Field(description="Refuse the export unless the proof has this fingerprint.")]


class Export(Result, frozen=True):
    """A Pine script, with the `steps` to run it in TradingView.

    `bars_needed` is the history that the chart must hold, counted from `first_bar` to the end of `window`. `pine` is
    None if the text is too long for a result; `pine_file` always has it.
    """

    cut_fields = ("pine", "warnings", "steps")
    export_id: str
    judged: bool
    verdict: Verdict | None
    dataset: str
    window: Period
    first_bar: str
    bars_needed: int
    script_fingerprint: str
    data_fingerprint: str
    attempts: Attempts
    pine_file: str
    steps: list[str]
    warnings: list[Note]
    pine: str | None


class ExportRecord(BaseModel, frozen=True):
    """What an export_id stands for: the exact run, and its proof if it has one. Its JSON is stored in the ledger."""

    frozen: FrozenRun
    proof_id: str | None


@dataclass(frozen=True)
class ExportRequest:
    """The arguments of `export_sandbox_pine`. Exactly one of `proof_id` and `script` must be given."""

    proof_id: str | None = None
    script: str | None = None
    dataset: str | None = None
    params: Params | None = None
    properties: Params | None = None
    start: str | None = None
    end: str | None = None
    first_bar: str | None = None
    fee_bps: float | None = None
    slippage_ticks: int | None = None
    script_fingerprint: str | None = None
    data_fingerprint: str | None = None


class _Advice(NamedTuple):
    """What to say of a free plan in an export's steps, and calls to suggest in `next`."""

    sentences: list[str]
    calls: list[Call]


@dataclass(frozen=True)
class _ChartPosition:
    """Where a run lies on a TradingView chart that ends today."""

    bars_after_run: int  # from the run's last bar to today
    bars_after_dataset: int  # from the dataset's last bar to today; estimated from its bars per year

    @classmethod
    def of(cls, context: Context, dataset: Dataset, run: MarketRun) -> _ChartPosition:
        stored_after_run = int((dataset.times(context.ledger) > run.bars.time[-1]).sum())
        after_dataset = max(0, round((time.time() - dataset.version.last) / YEAR * run.bars.per_year))
        return cls(stored_after_run + after_dataset, after_dataset)

    @property
    def stale(self) -> bool:
        """Whether the dataset ends too long ago for a free plan's chart to hold a useful part of it."""
        return self.bars_after_dataset > instructions.FREE_PLAN_BARS - _SPARE_BARS - _MIN_WINDOW_BARS

    @property
    def bars_on_free_plan(self) -> int:
        """How many of the run's last bars a free plan's chart holds: today, or at the dataset's end if it is stale."""
        later_bars = self.bars_after_run - (self.bars_after_dataset if self.stale else 0)
        return instructions.FREE_PLAN_BARS - _SPARE_BARS - later_bars


def export(context: Context, request: ExportRequest) -> Export:
    """Write the Pine script for a proof or for an unjudged script."""
    dates = DateRange(
        optional_time(request.start, "start"),
        optional_time(request.end, "end"),
        optional_time(request.first_bar, "first_bar"),
    )
    if request.proof_id is not None and request.script is None:
        hint = "A proof is exported with its own params, end and costs. To choose those, export a script instead."
        _refuse_arguments(request, ("params", "properties", "end", "fee_bps", "slippage_ticks"), "proof_id", hint)
        return _export_proof(context, request.proof_id, request, dates)
    if request.script is not None and request.proof_id is None:
        hint = "Only a proof has fingerprints to check. Leave it out, or export a proof instead."
        _refuse_arguments(request, _FINGERPRINTS, "script", hint)
        return _export_script(context, request.script, request, dates)
    hint = "Give proof_id to export a judged rule, or script to export a rule without a verdict."
    raise LabError(Code.INVALID_ARGUMENT, "Exactly one of proof_id and script is needed.", hint)


def _refuse_arguments(request: ExportRequest, names: tuple[str, ...], used_with: str, hint: str) -> None:
    for name in names:
        if getattr(request, name) is not None:
            raise LabError(Code.INVALID_ARGUMENT, f"{name} cannot be used with {used_with}.", hint)


def _market_index(record: ProofRecord, name: str | None) -> int:
    """The position among the proof's markets of the one with this id or symbol, or 0 if `name` is None."""
    for index, leg in enumerate(record.legs):
        if name is None or name.strip().upper() in (leg.dataset.upper(), leg.symbol):
            return index
    hint = f"Give one of the proof's datasets ({label([leg.dataset for leg in record.legs])}), or export a script."
    raise LabError(Code.INVALID_ARGUMENT, f"The proof was not made on the dataset {quoted(name)}.", hint)


def _check_fingerprints(request: ExportRequest, proof: Proof, dataset: Dataset) -> None:
    """The data fingerprint may be the proof's or, on a list of markets, that of the exported market alone."""
    for name in _FINGERPRINTS:
        given, actual = getattr(request, name), getattr(proof, name)
        accepted = (actual, dataset.version.fingerprint) if name == "data_fingerprint" else (actual,)
        if given is not None and given.strip().lower() not in accepted:
            message = f"The proof's {name} is {actual}, not the one given."
            raise LabError(Code.FINGERPRINT_MISMATCH, message, "Check the proof_id, or prove the changed rule or data.")


def _export_proof(context: Context, proof_id: str, request: ExportRequest, dates: DateRange) -> Export:
    from arenalab.judge import holdout, proof_replay

    record = store.find(context.ledger, proof_id)
    leg, *later_legs = record.legs[_market_index(record, request.dataset) :]
    dataset = holdout.dataset_of(context.ledger, leg.frozen)
    _check_fingerprints(request, record.proof, dataset)
    run, new_attempts = proof_replay.for_export(context.ledger, leg.frozen, dates, context.progress)
    attempts = Attempts(new=new_attempts, total=dataset.market.attempts(context.ledger))
    export_call = partial(Call.to, "export_sandbox_pine", proof_id=record.proof.proof_id)
    this_call = export_call(dataset=leg.dataset if len(record.legs) > 1 else None)
    result = _write_export(context, dataset, run, attempts, this_call, record.proof, leg.frozen)
    next_market = [export_call(dataset=later_legs[0].dataset)] if later_legs else []
    moved = []
    if run.first and run.bars.time[run.first - 1] >= (leg.frozen.start if dates.start is None else dates.start):
        message = (
            f"The export starts on {run.period.start}, which is later than asked. From there the rule repeats the "
            "proof's own trades, and other trades would show sealed prices."
        )
        moved.append(Note("export.start_moved", message))
    return result.model_copy(update={"next": [*next_market, *result.next], "warnings": [*moved, *result.warnings]})


def _export_script(context: Context, script: str, request: ExportRequest, dates: DateRange) -> Export:
    from arenalab.judge.backtest import backtest

    choices = choices_of(request.params, request.properties, fee_bps=request.fee_bps)
    variant = context.variant(script, choices)
    rule = variant.rule
    wanted = DatasetRequest(request.dataset, None, request.fee_bps, request.slippage_ticks)
    with_costs = context.select(wanted, rule).with_costs
    universe = Universe.of(context.ledger, with_costs, dates)
    related = shortening_notes(context.ledger, universe.datasets, dates.end)
    result, attempts = backtest(context.ledger, universe, variant, context.progress)
    (dataset, _), run = with_costs[0], result.legs[0]
    same_run = {"dataset": dataset.id, **choices.arguments, "end": run.period.end, **wanted.cost_arguments}
    this_call = Call.to("export_sandbox_pine", script=context.script_id(rule), **same_run)
    written = _write_export(context, dataset, run, attempts, this_call)
    return written.model_copy(update={"warnings": [*related, *written.warnings]})


def _write_export(
    context: Context,
    dataset: Dataset,
    run: MarketRun,
    attempts: Attempts,
    this_call: Call,
    proof: Proof | None = None,
    proved: FrozenRun | None = None,
) -> Export:
    """Store the run under an export_id and write its Pine. `this_call` is the base of a suggested shorter export.

    `proved` is the run that the proof judged on this market.
    """
    from arenalab.judge import holdout, proof_replay

    def usable_start(first: int, start: int) -> int | None:
        if proved is None or proved.opening is None:
            return start
        own, dates = holdout.replay(context.ledger, proved, context.progress), DateRange(start, None, first)
        shorter = proof_replay.repeating(context.ledger, proved, own, dates, context.progress)
        return int(shorter.times[0]) if shorter else None

    position = _ChartPosition.of(context, dataset, run)
    # From other dates the quantities follow other sealed closes than the proof's, and a checksum would give them away.
    proofs_sizes = (
        not proved or proved.opening is None or (run.bars.time[0], run.times[0]) == (proved.first, proved.start)
    )
    limited_chart = not dataset.builtin and run.bars.timeframe.intraday
    if limited_chart:
        run = holdout.on_less_history(run, position.bars_on_free_plan, context.progress)
    frozen = holdout.freeze(context.script_id(run.rule), run, dataset.version, proved.opening if proved else None)
    record = ExportRecord(frozen=frozen, proof_id=proof.proof_id if proof else None)
    # Defaults are left out, so that a field added to the record later does not change the id.
    export_id = documents.keep(context.ledger, "export", record.model_dump_json(exclude_defaults=True))
    exported = replace(export_spec(dataset, run, proof), trades=tuple(run.trades), compares_sizes=proofs_sizes)
    pine = pine_source(exported)

    advice, calls = _free_plan_advice(run, position, this_call, usable_start) if limited_chart else _Advice([], [])
    steps = instructions.steps(exported, exported.bars + position.bars_after_run, " ".join(advice))
    if proof and not proof.seal_opened:
        steps.append("The proof did not open the sealed period, so this export covers only training bars.")
    verdict = f"with the verdict {proof.verdict}" if proof else "marked as unjudged"
    if exported.markets > 1:
        verdict += f" for its {exported.markets} markets together"
    version = run.rule.script.version if isinstance(run.rule, PineRule) else 6
    return Export(
        summary=f"The Pine v{version} script for {dataset.id} is ready, {verdict}.",
        export_id=export_id,
        judged=proof is not None,
        verdict=proof.verdict if proof else None,
        dataset=dataset.id,
        window=run.period,
        first_bar=iso(exported.first),
        bars_needed=exported.bars,
        script_fingerprint=exported.script_fingerprint,
        data_fingerprint=exported.data_fingerprint,
        attempts=attempts,
        pine_file=str(write_text(context.home.exports / f"{export_id}.pine", pine)),
        steps=steps,
        warnings=instructions.limits(exported),
        pine=pine,
        next=calls or [Call.to("list_proofs")],
    )


def _free_plan_advice(
    run: MarketRun, position: _ChartPosition, this_call: Call, usable_start: Callable[[int, int], int | None]
) -> _Advice:
    """What to do if the run needs more history than TradingView's free plan loads, and a shorter export that fits.

    `usable_start` takes the times of a first bar and a start, and gives the start that an export would have, or None.
    """
    notes, available = [], position.bars_on_free_plan
    if position.stale:
        message = (
            f"The dataset itself ends about {position.bars_after_dataset:,} bars ago. Import or fetch newer bars and "
            "prove the rule on them, or use a plan with more history."
        )
        notes.append(message)
    if len(run.bars) <= available:
        return _Advice(notes, [])
    warmup = int(warmups(run.rule.reads(run.bars), run.values, run.bars))
    if available - warmup < _MIN_WINDOW_BARS:
        message = (
            "Too few of the chart's bars belong to this run: the later ones are sealed or come after its end. Export "
            "a proof that opened the sealed period, use a longer timeframe, or use a plan with more history."
        )
        return _Advice(notes or [message], [])
    first = len(run.bars) - available
    settling_bars = min(25 * warmup, available // 4)  # an exponential average forgets its start in about 25 lengths
    start = max(run.first, first + warmup, first + settling_bars)
    usable = usable_start(int(run.bars.time[first]), int(run.bars.time[start]))
    if usable is None:
        message = (
            "On so few bars the rule does not repeat the proof's trades. Use a longer timeframe, or a plan with more "
            "history."
        )
        return _Advice(notes or [message], [])
    first_bar, start_time = iso(run.bars.time[first]), iso(usable)
    message = f"The shorter export that is suggested in `next` needs only the bars from {first_bar} on."
    shorter = Call.to(this_call.tool, **this_call.arguments, first_bar=first_bar, start=start_time)
    return _Advice([*notes, message], [shorter])


def export_spec(dataset: Dataset, run: MarketRun, proof: Proof | None) -> ExportSpec:
    """Everything that the Pine writer and the trade comparison need to know about a run."""
    first, start, last = (int(run.bars.time[index]) for index in (0, run.first, -1))
    return ExportSpec(
        rule=run.rule,
        values=run.values,
        costs=run.replay.costs,
        symbol=dataset.version.symbol,
        timeframe=run.bars.timeframe,
        timezone=run.bars.timezone,
        first=first,
        start=start,
        last=last,
        bars=len(run.bars),
        script_fingerprint=proof.script_fingerprint if proof else fingerprint(run.rule, run.values),
        data_fingerprint=dataset.version.fingerprint,
        verdict=proof.verdict if proof else None,
        proof_id=proof.proof_id if proof else None,
        builtin=dataset.builtin,
        markets=len(proof.markets) if proof and proof.markets else 1,
        day_starts=run.bars.day_starts,
        closes_at=run.bars.closes_at,
        references=run.bars.references,
    )
