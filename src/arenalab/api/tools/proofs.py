"""The tools that make, list and show proofs."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, Field

from arenalab.api.arguments import Integer, ShortText
from arenalab.api.context import Context, DatasetRequest, Selection
from arenalab.api.csv_files import write_trades
from arenalab.api.report_files import save_picture
from arenalab.api.results import Call, Result, brief, rounded_markets
from arenalab.api.tools.guide import SAMPLE, SAMPLE_DATASET
from arenalab.core.errors import Code, LabError, Note
from arenalab.core.home import write_text
from arenalab.core.notices import DISCLAIMER, counted
from arenalab.core.times import DAY, Timeframe, iso, parse_time
from arenalab.ir.rule import Rule
from arenalab.judge import store
from arenalab.judge.frozen import variant_of
from arenalab.judge.models import (
    Cause,
    Proof,
    ProofRecord,
    ReportData,
    TrainingResult,
    Verdict,
)
from arenalab.judge.seen_rules import with_later_declaration
from arenalab.judge.trade_table import TradeTable
from arenalab.languages import scripts
from arenalab.languages.choices import Choices
from arenalab.ledger import tree
from arenalab.ledger.documents import key_of
from arenalab.report.figure_notes import unused_period, with_figure_notes
from arenalab.report.proof_page import headline, proof_page, stages_of
from arenalab.tradingview.export.general.refusals import export_warnings

if TYPE_CHECKING:
    from arenalab.judge.proof import DryRunResult

_LATEST = 253_370_764_800  # the year 9999 begins
_CANNOT_OPEN_ANYWAY = Note(
    "proof.cannot_open_anyway",
    "open_anyway needs a training score of at least 1.645, and a pass on every training gate but the deflated Sharpe.",
)

DeclaredAttempts = Annotated[
    Integer,
    Field(
        ge=0,
        le=10_000_000,
        description="How many variants were tried outside the Lab, up to 10 million. They are added to the market's "
        "attempts for good.",
    ),
]
IsDryRun = Annotated[
    bool, Field(description="If true, check only the training gates and spend no opening. Default false.")
]
SeenUntil = Annotated[
    ShortText | None,
    Field(
        description="The last date of this market that the rule's author has seen or tuned on, or never (the "
        "default; Pine must state it). The sealed test starts after it."
    ),
]
OpenAnyway = Annotated[
    bool,
    Field(description="Open the seal even if only the market's many attempts keep it shut. Default false."),
]
ProofId = Annotated[ShortText, Field(description="A proof's id.")]
DatasetFilter = Annotated[ShortText | None, Field(description="List only the proofs on this dataset id or symbol.")]
VerdictFilter = Annotated[Verdict | None, Field(description="List only the proofs with this verdict.")]
ProofOrder = Annotated[
    Literal["newest", "z", "sharpe", "net_return"],
    Field(
        description="The order of the list. Default newest. The others rank by the sealed period; z is the sealed "
        "score."
    ),
]
Limit = Annotated[Integer, Field(ge=1, le=1000, description="How many proofs to return, 1 to 1000. Default 20.")]


class DryRun(Result, TrainingResult, frozen=True):
    """The training half of a proof. `would_open` is true if a real proof would go on to spend an opening."""

    cut_fields = ("markets", "warnings", "reasons")
    dry_run: bool = True
    would_open: bool
    may_open_anyway: bool

    def reductions(self) -> Iterator[dict[str, Any]]:
        yield {"markets": rounded_markets(self.markets)}
        yield {"training": brief(self.training)}


class Proved(Result, Proof, frozen=True):
    """A proof with the paths of its HTML report and, if it opened the sealed period, of its trades as CSV.

    The proof of a research session has the number of `scripts_searched`, and its rule in words as `readback`.
    """

    cut_fields = ("readback", "markets", "warnings", "reasons")
    report_file: str
    trades_file: str | None
    image_file: str | None = None
    scripts_searched: int | None = None
    readback: str | None = None
    notice: str

    def reductions(self) -> Iterator[dict[str, Any]]:
        yield {"markets": rounded_markets(self.markets)}
        first_export = next((at for at, call in enumerate(self.next) if call.tool == "export_sandbox_pine"), 0)
        # Each export suggests the next market's export.
        yield {"next": [call for at, call in enumerate(self.next) if at <= first_export or call.tool == "follow_proof"]}
        yield {
            "gates": [gate.model_copy(update={"meaning": "Passed."}) if gate.passed else gate for gate in self.gates]
        }
        yield {"gates": [gate.model_copy(update={"meaning": ""}) for gate in self.gates]}  # the reasons explain them
        yield {"training": brief(self.training)}
        yield {"sealed": self.sealed and brief(self.sealed), "forecast": None}
        yield {"markets": rounded_markets(self.markets, with_files=False)}  # every market's line matters more


class ProofLine(BaseModel, frozen=True):
    """A proof in brief. `z` (the sealed score), `sharpe` and `net_return` are those of the sealed period."""

    proof_id: str
    name: str
    dataset: str
    verdict: Verdict
    seal_opened: bool
    z: float | None
    sharpe: float | None
    net_return: float | None
    attempts: int
    cause: Cause | None
    judged_on: str | None


class Proofs(Result, frozen=True):
    """The first proofs that match a search. `total` counts all that match."""

    cut_fields = ("proofs",)
    proofs: list[ProofLine]
    total: int


def prove(
    context: Context,
    script: str,
    request: DatasetRequest,
    choices: Choices,
    declared_attempts: int,
    dry_run: bool,
    seen_until: str | None,
    open_anyway: bool,
) -> Proved | DryRun:
    """Judge a script's grid, or with `dry_run` check only its training gates."""
    from arenalab.judge import proof

    grid = context.grid(script, replace(choices, open_dates=True))
    rule = grid.rule
    selection = context.select(request, rule)
    proof_request = proof.ProofRequest(
        selection.with_costs, grid, declared_attempts, None, end_of_seen(rule, seen_until), open_anyway
    )
    same_run = {"script": context.script_id(rule), **selection.arguments, **request.cost_arguments}
    same_run |= {"properties": dict(choices.properties) or None}
    same_proof = {
        **same_run,
        **choices.arguments,
        "declared_attempts": declared_attempts or None,
        "seen_until": seen_until,
    }
    # On the user's data, following `next` must never spend an opening.
    forced = Call.to("prove_sandbox_script", **same_proof, open_anyway=True, dry_run=not selection.builtin or None)
    if dry_run:
        found = proof.dry_run(context.ledger, proof_request, context.progress)
        calls = [Call.to("run_sandbox_backtest", params=found.training.params, **same_run)]
        if selection.builtin:
            calls.insert(0, Call.to("prove_sandbox_script", **same_proof, open_anyway=open_anyway or None))
        no_export = export_warnings(rule, Timeframe.parse(selection.with_costs[0][0].version.timeframe))
        return _dry_run_result(found, replace(selection, notes=[*selection.notes, *no_export]), open_anyway, calls)
    result = proof_result(context, proof.prove(context.ledger, proof_request, context.progress), selection.as_list)
    refused = [_CANNOT_OPEN_ANYWAY] if open_anyway and not result.seal_opened else []
    calls = [forced] if "open_anyway" in (result.advice or "") and not open_anyway else []
    return result.model_copy(
        update={"warnings": [*selection.notes, *refused, *result.warnings], "next": [*calls, *result.next]}
    )


def end_of_seen(rule: Rule, seen_until: str | None) -> int | None:
    """The first second that the rule's author has not seen. A date alone stands for its whole day."""
    if seen_until is None and rule.language == "pine":
        raise LabError(
            Code.INVALID_ARGUMENT,
            "A proof of Pine needs seen_until, because its author has usually watched it on the whole chart.",
            "Give seen_until: the last date of this market that its author had seen, such as the day on which it was "
            "published or last tuned. Say never only if it was written without a look at the sealed period.",
        )
    if seen_until is None or seen_until.strip().lower() == "never":
        return None
    whole_day = re.fullmatch(r"\d{4}-?\d\d-?\d\d", seen_until.strip())
    return min(parse_time(seen_until, "seen_until"), _LATEST) + (DAY if whole_day else 1)


def _dry_run_result(found: DryRunResult, selection: Selection, open_anyway: bool, calls: list[Call]) -> DryRun:
    training = found.training
    failed = [gate.name for gate in training.gates if not gate.passed]
    if found.would_open:
        outlook = (
            f"{'open_anyway applies' if failed else 'the rule passes the training gates'}, so a real proof would spend "
            f"an opening ({training.openings_left} left) and need a sealed score of {training.z_needed}"
        )
    else:
        outlook = (
            f"the rule fails {counted(len(failed), 'training gate')} ({', '.join(failed)}), so a real proof would not "
            f"open the sealed period{' without open_anyway' * found.may_open_anyway}"
        )
    refused = [_CANNOT_OPEN_ANYWAY] if open_anyway and not found.would_open else []
    seals = [dataset.market.sealed_from for dataset, _ in selection.with_costs]
    unused = [] if None in seals else unused_period(training, iso(max(filter(None, seals), default=0)))
    changes = {
        "markets": training.markets if selection.as_list else None,
        "warnings": [*selection.notes, *refused, *training.warnings, *unused],
    }
    return DryRun(
        **dict(training) | changes,
        summary=f"This dry run spent no opening: {outlook}.",
        would_open=found.would_open,
        may_open_anyway=found.may_open_anyway,
        next=calls,
    )


def proof_result(context: Context, record: ProofRecord, as_list: bool = False) -> Proved:
    """A stored proof as a result. Its report and trade files are written again if they are missing or out of date."""
    proof, ids = with_figure_notes(with_later_declaration(context.ledger, record)), [leg.dataset for leg in record.legs]
    searched = _scripts_searched(context, proof.proof_id)
    markets = proof.markets if as_list or len(ids) > 1 else None
    report, trades = context.home.reports / f"{proof.proof_id}.html", None
    rule = variant_of(context.ledger, record.legs[0].frozen).rule if context.write_reports or searched else None
    if rule and context.write_reports:
        report_data = store.report_data(context.ledger, proof.proof_id)
        write_text(report, proof_page(proof, report_data, rule, searched))
        if report_data.trades:
            merged, files = write_trades(context.home, ids, _trade_tables(report_data))
            trades = str(merged) if proof.seal_opened else None
            pairs = zip(markets or [], files, strict=False)
            markets = [each.model_copy(update={"trades_file": str(file)}) for each, file in pairs] or None
    return Proved(
        **dict(proof) | {"markets": markets},
        summary=f"The verdict on {proof.dataset} is {proof.verdict}: {headline(proof)}.",
        report_file=str(report),
        trades_file=trades,
        scripts_searched=searched,
        readback=scripts.in_words(rule, proof.params) if rule and searched else None,
        notice=DISCLAIMER,
        next=_next_calls(proof, ids),
    )


def _scripts_searched(context: Context, proof_id: str) -> int | None:
    """How many scripts were tried by the research session that ended in this proof, if one did."""
    sessions = (each for each in tree.sessions(context.ledger) if store.id_of(each.key) == proof_id)
    last = next((tree.latest(context.ledger, session.key) for session in sessions), None)
    return last.number if last else None


def _trade_tables(report_data: ReportData) -> list[TradeTable]:
    excursions = [np.reshape(each, (-1, 2)) for each in report_data.excursions]
    return [TradeTable(*market) for market in zip_longest(report_data.trades, report_data.costs, excursions)]


def with_picture(context: Context, result: Proved) -> Proved:
    """The result with its tear sheet as a PNG. A Lab that writes no reports, as the catalogue's, draws none."""
    if not context.write_reports:
        return result
    from arenalab.report.sheet_picture import sheet_picture

    stages = stages_of(result, store.report_data(context.ledger, result.proof_id))
    title = f"{result.verdict.capitalize()}: {result.name[:40]} on {result.dataset}"
    picture = sheet_picture(title, f"{result.summary} {result.advice or ''}", stages)
    return result.model_copy(update={"image_file": save_picture(context.home, "proof", picture)})


def _next_calls(proof: Proof, ids: list[str]) -> list[Call]:
    """What the advice points to, and then the export of each market. Only a survivor leads with its export."""
    exports = [
        Call.to("export_sandbox_pine", proof_id=proof.proof_id, dataset=name if len(ids) > 1 else None) for name in ids
    ]
    follow = Call.to("follow_proof", proof_id=proof.proof_id)
    if proof.verdict == "survives":
        return [exports[0], follow, *exports[1:]]
    if proof.verdict == "mirage":
        # The guided walk ends on a survivor: after its sample fails, it tries the market that has an edge by design.
        walking = proof.script_id == key_of("script", SAMPLE) and ids == [SAMPLE_DATASET]
        planted = Call.to("prove_sandbox_script", script=proof.script_id, dataset="PLANTED:1d")
        return [planted if walking else Call.to("start_here"), *exports]
    if proof.cause == "seen" or (proof.seal_opened and proof.cause == "promising"):
        return [follow, *exports]
    return [Call.to("list_sandbox_datasets"), *exports]


def _proof_line(proof: Proof) -> ProofLine:
    return ProofLine(
        proof_id=proof.proof_id,
        name=proof.name,
        dataset=proof.dataset,
        verdict=proof.verdict,
        seal_opened=proof.seal_opened,
        z=next(gate.value for gate in proof.gates if gate.name == "significance"),
        sharpe=proof.sealed.sharpe if proof.sealed else None,
        net_return=proof.sealed.net_return if proof.sealed else None,
        attempts=proof.attempts.total,
        cause=proof.cause,
        judged_on=proof.judged_on,
    )


def list_proofs(context: Context, dataset: str | None, verdict: str | None, order: str, limit: int) -> Proofs:
    """The proofs on a dataset and with a verdict (None for any), newest first or by a sealed figure, highest first."""
    found = store.listing(context.ledger, dataset, verdict, order, limit)
    lines = [_proof_line(record.proof) for record in found.records]
    return Proofs(
        summary=f"Found {counted(found.total, 'proof')}, {found.survivors:,} with the verdict survives.",
        proofs=lines,
        total=found.total,
        next=[Call.to("get_proof", proof_id=lines[0].proof_id) if lines else Call.to("start_here")],
    )
