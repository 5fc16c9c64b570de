"""The tool that compares TradingView's List of Trades with the Lab's trades for the same export."""

from dataclasses import asdict, replace
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from arenalab.api.arguments import FilePath, ShortText, integer_as_text
from arenalab.api.context import Context
from arenalab.api.results import Call, Result
from arenalab.api.tools.datasets import user_path
from arenalab.api.tools.exports import ExportRecord, export_spec
from arenalab.core.errors import Code, LabError
from arenalab.core.notices import counted
from arenalab.judge import store
from arenalab.ledger import documents

ExportId = Annotated[ShortText, Field(description="The id that export_sandbox_pine returned.")]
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


class Compared(Result, frozen=True):
    """The outcome of a comparison.

    `matched` counts the trades on which both agree, `diagnosis` explains the `differences`, and `display_zone` is the
    time zone in which TradingView's times were read.
    """

    cut_fields = ("differences",)
    match: bool
    matched: int
    lab_trades: int
    tradingview_trades: int
    differences: list[dict[str, Any]]
    diagnosis: str
    display_zone: str | None


def compare(
    context: Context, export_id: str, trades: str | None, path: str | None, utc_offset: str | None, encoding: str | None
) -> Compared:
    """Replay the run behind an export, and compare its trades with a pasted list or a file."""
    from arenalab.judge import holdout, proof_replay
    from arenalab.tradingview.compare.comparison import compare as compare_trades
    from arenalab.tradingview.trade_list import read

    if (trades is None) == (path is None):
        hint = "Give TradingView's List of Trades either as a file in path, or as text in trades."
        raise LabError(Code.INVALID_ARGUMENT, "Exactly one of trades and path is needed.", hint)
    trade_list = read.read_file(user_path(path), encoding) if path else read.read_pasted(trades or "")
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
    outcome = "match" if comparison.match else "differ from"
    return Compared(
        summary=f"TradingView's trades {outcome} the Lab's, with agreement on {comparison.matched:,} of "
        f"{counted(comparison.lab_trades, 'trade')}.",
        next=[Call.to("get_proof", proof_id=record.proof_id) if record.proof_id else Call.to("list_proofs")],
        **asdict(comparison),
    )
