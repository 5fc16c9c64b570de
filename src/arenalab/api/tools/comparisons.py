"""The tool that compares TradingView's List of Trades with the Lab's trades for an export or a script."""

from __future__ import annotations

from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from pydantic import BeforeValidator, Field

from arenalab.api.arguments import FilePath, ShortText, integer_as_text
from arenalab.api.context import Context, DatasetRequest, optional_time
from arenalab.api.results import Call, Result
from arenalab.api.tools.datasets import user_path
from arenalab.api.tools.exports import ExportRecord, export_spec
from arenalab.core.errors import Code, LabError, Note
from arenalab.core.notices import counted
from arenalab.core.times import iso
from arenalab.data.datasets import Dataset
from arenalab.data.related_notes import shortening_notes
from arenalab.judge import store
from arenalab.judge.models import Attempts, Params
from arenalab.judge.training_window import DateRange
from arenalab.judge.universe import Universe
from arenalab.languages.choices import Choices
from arenalab.languages.pine_rules.rule import PineRule
from arenalab.ledger import documents

if TYPE_CHECKING:
    from arenalab.tradingview.compare.comparison import Comparison
    from arenalab.tradingview.trade_list.models import TradeList

ExportId = Annotated[ShortText | None, Field(description="The id that export_sandbox_pine returned.")]
OwnScript = Annotated[
    str | None,
    Field(description="The user's own script, in place of export_id. It runs on training bars, as one attempt."),
]
Trades = Annotated[str | None, Field(description="TradingView's List of Trades as pasted text, in place of path.")]
TradesPath = Annotated[FilePath | None, Field(description="TradingView's List of Trades as a CSV or xlsx file.")]
UtcOffset = Annotated[
    ShortText | None,
    BeforeValidator(integer_as_text),
    Field(
        description="The time zone of the TradingView chart, such as +08:00 or America/New_York. Default: inferred "
        "from the trades."
    ),
]


class Subject(NamedTuple):
    """Whose trades to compare: an export's, or those of a script with its dataset, choices and first bar."""

    export_id: str | None
    script: str | None
    dataset: str | None
    choices: Choices
    first_bar: str | None


class Compared(Result, frozen=True):
    """The outcome of a comparison.

    `matched` counts the trades on which both agree, `diagnosis` explains the `differences`, and `display_zone` is the
    time zone in which TradingView's times were read. The comparison of a script also has its `attempts`, the
    `properties` used, and `warnings`.
    """

    cut_fields = ("warnings", "differences")
    match: bool
    matched: int
    lab_trades: int
    tradingview_trades: int
    differences: list[dict[str, Any]]
    diagnosis: str
    display_zone: str | None
    attempts: Attempts | None = None
    properties: Params | None = None
    warnings: list[Note] = Field(default_factory=list)


def compare(
    context: Context,
    subject: Subject,
    trades: str | None,
    path: str | None,
    utc_offset: str | None,
    encoding: str | None,
) -> Compared:
    """Run an export or a script, and compare its trades with a pasted list or a file."""
    from arenalab.tradingview.trade_list import read

    if (subject.export_id is None) == (subject.script is None):
        hint = "Give export_id for an export of the Lab's, or script and dataset for the user's own Pine."
        raise LabError(Code.INVALID_ARGUMENT, "Exactly one of export_id and script is needed.", hint)
    of_script = {"dataset": subject.dataset, "first_bar": subject.first_bar, **subject.choices.arguments}
    if subject.export_id is not None and (given := [name for name, value in of_script.items() if value is not None]):
        hint = "An export has its own dataset, params and bars. Leave it out."
        raise LabError(Code.INVALID_ARGUMENT, f"{given[0]} cannot be used with export_id.", hint)
    if (trades is None) == (path is None):
        hint = "Give TradingView's List of Trades either as a file in path, or as text in trades."
        raise LabError(Code.INVALID_ARGUMENT, "Exactly one of trades and path is needed.", hint)
    trade_list = read.read_file(user_path(path), encoding) if path else read.read_pasted(trades or "")
    if subject.export_id is None:
        return _compare_script(context, subject, trade_list, utc_offset)
    return _compare_export(context, subject.export_id, trade_list, utc_offset)


def _compare_script(context: Context, subject: Subject, trade_list: TradeList, utc_offset: str | None) -> Compared:
    """Pine pays its own costs here and none of the dataset's, as it does on TradingView."""
    from arenalab.judge.backtest import backtest
    from arenalab.judge.run_warnings import run_warnings
    from arenalab.tradingview.compare.comparison import compare as compare_trades

    variant = context.variant(subject.script or "", subject.choices)
    rule = variant.rule
    selection = context.select(DatasetRequest(subject.dataset, None, None, None), rule)
    ((dataset, costs),) = selection.with_costs
    costs = rule.own_costs(costs) if isinstance(rule, PineRule) else costs
    dates = DateRange(first=optional_time(subject.first_bar, "first_bar"))
    universe, related = (
        Universe.of(context.ledger, [(dataset, costs)], dates),
        shortening_notes(context.ledger, [dataset]),
    )
    result, attempts = backtest(context.ledger, universe, variant, context.progress)
    run = result.legs[0]
    spec = replace(export_spec(dataset, run, None), exported=False)
    comparison = compare_trades(spec, run.bars, run.trades, trade_list, utc_offset)
    same_run = {"script": context.script_id(rule), "dataset": dataset.id, **subject.choices.arguments}
    return Compared(
        summary=_summary(comparison),
        attempts=attempts,
        properties=rule.properties or None,
        warnings=[*related, *_seen(dataset, trade_list), *selection.notes, *run_warnings(run)],
        next=[Call.to("run_sandbox_backtest", **same_run)],
        **asdict(comparison),
    )


def _seen(dataset: Dataset, trade_list: TradeList) -> list[Note]:
    """A warning if the list reaches into the sealed period, which its owner has then seen the script trade."""
    last = max((trade.entry.time.clock for trade in trade_list.trades), default=0)
    if dataset.market.sealed_from is None or last < dataset.market.sealed_from:
        return []
    message = (
        f"The list runs to {iso(last)[:10]}, which is in the sealed period. Only its trades on training bars were "
        "compared. If the script was tuned or chosen after a look at the later ones, say so in a proof's seen_until."
    )
    return [Note("compare.sealed_trades", message)]


def _summary(comparison: Comparison) -> str:
    return (
        f"TradingView's trades {'match' if comparison.match else 'differ from'} the Lab's, with agreement on "
        f"{comparison.matched:,} of {counted(comparison.lab_trades, 'trade')}."
    )


def _compare_export(context: Context, export_id: str, trade_list: TradeList, utc_offset: str | None) -> Compared:
    from arenalab.judge import holdout, proof_replay
    from arenalab.tradingview.compare.comparison import compare as compare_trades

    record = ExportRecord.model_validate_json(documents.fetch(context.ledger, "export", export_id))
    dataset = holdout.dataset_of(context.ledger, record.frozen)
    proof = store.find(context.ledger, record.proof_id) if record.proof_id else None
    proved = next(leg.frozen for leg in proof.legs if leg.dataset == dataset.id) if proof else None
    run, bars, shown = proof_replay.for_comparison(context.ledger, record.frozen, proved, context.progress)
    export = export_spec(dataset, run, proof.proof if proof else None)
    comparison = compare_trades(export, bars, run.trades, trade_list, utc_offset)
    if not comparison.match and len(shown) < len(run.trades):  # an earlier release exported from any start
        comparison = compare_trades(export, bars, shown, trade_list, utc_offset)
        left_out = (
            "This export has trades on sealed bars that its proof did not make. They were left out, as they would "
            "show sealed prices. Export the proof again for a whole comparison."
        )
        comparison = replace(comparison, match=False, diagnosis=f"{left_out} {comparison.diagnosis}")
    return Compared(
        summary=_summary(comparison),
        next=[Call.to("get_proof", proof_id=record.proof_id) if record.proof_id else Call.to("list_proofs")],
        **asdict(comparison),
    )
