"""The Pine export of a proof or a script."""

from __future__ import annotations

import time
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BaseModel, Field

from arenalab.api.arguments import Script, ShortText
from arenalab.api.context import Context, Target, time_of
from arenalab.api.results import Call, Result
from arenalab.core.errors import Code, LabError, Note, quoted
from arenalab.core.home import write_text
from arenalab.core.times import YEAR, iso
from arenalab.data.datasets import Dataset, label
from arenalab.ir.fingerprint import fingerprint
from arenalab.ir.grid import Grid
from arenalab.judge import store
from arenalab.judge.models import (
    Attempts,
    FrozenRun,
    Period,
    Proof,
    ProofRecord,
    Verdict,
)
from arenalab.judge.training_window import DateRange
from arenalab.judge.universe import Universe
from arenalab.ledger import documents
from arenalab.passes.warmup import warmups
from arenalab.tradingview.export import instructions
from arenalab.tradingview.export.source import pine_source
from arenalab.tradingview.export.spec import ExportSpec

if TYPE_CHECKING:
    from arenalab.judge.results import MarketRun

_SPARE = 200  # bars of a free chart left unused, since it moves on while the user works
_LEAST_ROOM = 250  # a window shorter than this is not worth offering

OptionalProofId = Annotated[ShortText | None, Field(description="A proof's id, to export its judged rule.")]
OptionalScript = Annotated[Script | None, Field(description="ArenaScript text or a script_id, to export it unjudged.")]
FirstBar = Annotated[
    ShortText | None, Field(description="Drop all bars before this time, to fit a chart's short history.")
]
Fingerprint = Annotated[ShortText | None, Field(description="Refuse the export unless the proof has this fingerprint.")]


class Export(Result, frozen=True):
    """`bars_needed` is the history that the chart must hold, counted from `first_bar` to the window's end."""

    bulk = ("pine", "warnings", "steps")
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


class Exported(BaseModel, frozen=True):
    """What an export_id stands for. This is a stored format."""

    frozen: FrozenRun
    proof_id: str | None


@dataclass(frozen=True)
class ExportRequest:
    """A call in one of its two forms, with the arguments that belong to only one of them."""

    proof_id: str | None
    script: str | None
    dataset: str | None
    for_script: dict[str, Any]
    for_proof: dict[str, str | None]


@dataclass(frozen=True)
class Chart:
    """Where a run lies on a chart that ends today. `later` bars follow its window; `unstored` are estimated."""

    later: int
    unstored: int

    @classmethod
    def of(cls, context: Context, dataset: Dataset, run: MarketRun) -> Chart:
        times = dataset.times(context.ledger)
        unstored = max(0, round((time.time() - dataset.version.last) / YEAR * run.bars.per_year))
        return cls(int((times > run.bars.time[-1]).sum()) + unstored, unstored)

    @property
    def stale(self) -> bool:
        """Whether the dataset ends too long ago for a free chart to reach it at all."""
        return self.unstored > instructions.FREE_PLAN_BARS - _SPARE - _LEAST_ROOM

    @property
    def room(self) -> int:
        """How many of the run's last bars a free chart holds; for stale data, would hold at the dataset's end."""
        return instructions.FREE_PLAN_BARS - _SPARE - self.later + (self.unstored if self.stale else 0)


def export(context: Context, request: ExportRequest, start: str | None, first_bar: str | None) -> Export:
    for_script, proof_id = request.for_script, request.proof_id
    window = DateRange(time_of(start, "start"), time_of(for_script["end"], "end"), time_of(first_bar, "first_bar"))
    stray = [name for name, value in (for_script if proof_id else request.for_proof).items() if value is not None]
    if proof_id is not None and request.script is None and not stray:
        return _export_proof(context, proof_id, request.dataset, window, request.for_proof)
    if request.script is not None and proof_id is None and not stray:
        target = Target(request.dataset, None, for_script["fee_bps"], for_script["slippage_ticks"])
        return _export_script(context, request.script, target, for_script["params"], window)
    either = (proof_id is None) != (request.script is None)
    raise LabError(
        Code.INVALID_ARGUMENT,
        f"{stray[0]} does not go with {'proof_id' if proof_id else 'script'}."
        if either
        else "Pass proof_id or script.",
        "A proof is exported with its own values, end and costs. To choose those, export a script instead.",
    )


def _leg(proof_record: ProofRecord, name: str | None) -> int:
    """The position of the proof's market that has this id or symbol; by default, of its first."""
    for at, leg in enumerate(proof_record.legs):
        if name is None or name.strip().upper() in (leg.dataset.upper(), leg.symbol):
            return at
    own = label([leg.dataset for leg in proof_record.legs])
    hint = f"Pass one of its own datasets ({own}), or export a script instead."
    raise LabError(Code.INVALID_ARGUMENT, f"The proof was not made on the dataset {quoted(name)}.", hint)


def _export_proof(
    context: Context, proof_id: str, market: str | None, window: DateRange, expected: dict[str, str | None]
) -> Export:
    from arenalab.judge import holdout

    proof_record = store.find(context.ledger, proof_id)
    leg, *later = proof_record.legs[_leg(proof_record, market) :]
    dataset = holdout.dataset_of(context.ledger, leg.frozen)
    for name, value in expected.items():
        own = [dataset.version.fingerprint] * (name == "data_fingerprint")
        if value is not None and value.strip().lower() not in (getattr(proof_record.proof, name), *own):
            message = f"The proof's {name} is {getattr(proof_record.proof, name)}, not the one given."
            raise LabError(Code.FINGERPRINT_MISMATCH, message, "Check the proof_id, or prove the changed rule or data.")
    run = holdout.replay(context.ledger, leg.frozen, context.progress, window)
    counted = Attempts(new=0, total=dataset.market.attempts(context.ledger))
    same = partial(Call.to, "export_sandbox_pine", proof_id=proof_record.proof.proof_id)
    call = same(dataset=leg.dataset if len(proof_record.legs) > 1 else None)
    result = _export(context, dataset, run, leg.frozen.opening, proof_record.proof, counted, call)
    return result.model_copy(update={"next": [*(same(dataset=each.dataset) for each in later[:1]), *result.next]})


def _export_script(
    context: Context, script: str, target: Target, params: dict[str, float] | None, window: DateRange
) -> Export:
    from arenalab.judge import backtest

    rule = context.rule(script)
    listed, single = context.find(target, rule).listed, Grid.single(rule, params)
    outcome, counted = backtest.backtest(
        context.ledger, Universe.of(context.ledger, listed, window), single, context.progress
    )
    dataset, run = listed[0][0], outcome.legs[0]
    same = {"dataset": dataset.id, "params": params, "end": run.period.end, **target.cost_arguments}
    call = Call.to("export_sandbox_pine", script=context.script_id(rule), **same)
    return _export(context, dataset, run, None, None, counted, call)


def _export(
    context: Context,
    dataset: Dataset,
    run: MarketRun,
    opening: int | None,
    judged: Proof | None,
    counted: Attempts,
    call: Call,
) -> Export:
    from arenalab.judge import holdout

    chart = Chart.of(context, dataset, run)
    if not dataset.builtin:
        run = holdout.on_less_history(run, chart.room, context.progress)
    frozen = holdout.freeze(context.script_id(run.rule), run, dataset.version, opening)
    record = Exported(frozen=frozen, proof_id=judged.proof_id if judged else None)
    export_id = documents.keep(context.ledger, "export", record.model_dump_json())
    spec = spec_of(dataset, run, judged)
    pine = pine_source(spec)
    notes, offers = ([], []) if dataset.builtin else _for_a_free_chart(run, chart, call)
    if judged and not judged.seal_opened:
        notes.append(Note("export.training_window", "The proof left the seal shut, so this covers training bars only."))
    carries = f"with the verdict {judged.verdict}" if judged else "marked as unjudged"
    carries += f" of {spec.markets} markets together" * (spec.markets > 1)
    return Export(
        summary=f"The Pine v6 script for {dataset.id} is ready, {carries}.",
        export_id=export_id,
        judged=judged is not None,
        verdict=judged.verdict if judged else None,
        dataset=dataset.id,
        window=run.period,
        first_bar=iso(spec.first),
        bars_needed=spec.bars,
        script_fingerprint=spec.script_fingerprint,
        data_fingerprint=spec.data_fingerprint,
        attempts=counted,
        pine_file=str(write_text(context.home.exports / f"{export_id}.pine", pine)),
        steps=[*instructions.steps(spec, spec.bars + chart.later), *(note.message for note in notes)],
        warnings=instructions.limits(spec),
        pine=pine,
        next=offers or [Call.to("list_proofs")],
    )


def _for_a_free_chart(run: MarketRun, chart: Chart, call: Call) -> tuple[list[Note], list[Call]]:
    """What to do when the run begins before a free chart does, and an export that fits if there is one."""
    notes = []
    if chart.stale:
        message = (
            f"The dataset ends about {chart.unstored:,} bars ago, further back than a free chart reaches today. "
            "Import or fetch newer bars and prove the rule on them, or use a plan with more history."
        )
        notes.append(Note("export.stale_data", message))
    if len(run.bars) <= chart.room:
        return notes, []
    warmup = int(warmups(run.rule.expressions(), run.values, run.bars))
    if chart.room - warmup < _LEAST_ROOM:
        message = (
            f"Too few of a free chart's {instructions.FREE_PLAN_BARS:,} bars may be read for this run: the later ones "
            "are sealed "
            "or lie past its window. Export a proof that opened the seal, use a longer timeframe, or use a larger plan."
        )
        return [*notes, Note("export.beyond_free_chart", message)], []
    first = len(run.bars) - chart.room
    start = max(
        run.first, first + warmup, first + min(25 * warmup, chart.room // 4)
    )  # averages settle in some 25 lengths
    fitting = {"first_bar": iso(run.bars.time[first]), "start": iso(run.bars.time[start])}
    message = (
        f"On a free plan, send the export in `next` instead: it needs only the bars from {fitting['first_bar']} on."
    )
    return [*notes, Note("export.shorter_offered", message)], [Call.to(call.tool, **call.arguments, **fitting)]


def spec_of(dataset: Dataset, run: MarketRun, judged: Proof | None) -> ExportSpec:
    first, start, last = (int(run.bars.time[at]) for at in (0, run.first, -1))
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
        script_fingerprint=judged.script_fingerprint if judged else fingerprint(run.rule, run.values),
        data_fingerprint=dataset.version.fingerprint,
        verdict=judged.verdict if judged else None,
        proof_id=judged.proof_id if judged else None,
        builtin=dataset.builtin,
        markets=len(judged.markets) if judged and judged.markets else 1,
    )
