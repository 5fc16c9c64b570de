"""Sets TradingView's trades against the very run that an export stands for."""

from dataclasses import asdict
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from arenalab.api.arguments import FilePath, ShortText, integer_as_text
from arenalab.api.context import Context
from arenalab.api.results import Call, Result
from arenalab.api.tools.datasets import user_path
from arenalab.api.tools.exports import Exported, spec_of
from arenalab.core.errors import Code, LabError
from arenalab.judge import store
from arenalab.ledger import documents

ExportId = Annotated[ShortText, Field(description="The id that export_sandbox_pine returned.")]
Trades = Annotated[str | None, Field(description="The List of Trades as pasted text, in place of path.")]
TradesPath = Annotated[FilePath | None, Field(description="TradingView's List of Trades as a CSV or xlsx file.")]
UtcOffset = Annotated[
    ShortText | None,
    BeforeValidator(integer_as_text),
    Field(description="The chart's display zone, such as +08:00 or America/New_York. Default: inferred."),
]


class Compared(Result, frozen=True):
    bulk = ("differences",)
    match: bool
    matched: int
    lab_trades: int
    tradingview_trades: int
    differences: list[dict[str, Any]]
    diagnosis: str
    display_zone: str | None


def compare(context: Context, export_id: str, trades: str | None, path: str | None, utc_offset: str | None) -> Compared:
    from arenalab.judge import holdout
    from arenalab.tradingview.compare.comparison import compare as compare_trades
    from arenalab.tradingview.trade_list import read

    if (trades is None) == (path is None):
        hint = "Pass the List of Trades as text in trades, or its file as path."
        raise LabError(Code.INVALID_ARGUMENT, "Exactly one of trades and path is needed.", hint)
    listed = read.read_file(user_path(path)) if path else read.read_pasted(trades or "")
    record = Exported.model_validate_json(documents.fetch(context.ledger, "export", export_id))
    run = holdout.replay(context.ledger, record.frozen, context.progress)
    judged = store.find(context.ledger, record.proof_id).proof if record.proof_id else None
    spec = spec_of(holdout.dataset_of(context.ledger, record.frozen), run, judged)
    found = compare_trades(spec, run.bars, run.trades, listed, utc_offset)
    outcome = "match the Lab's" if found.match else "differ from the Lab's"
    return Compared(
        summary=f"TradingView's trades {outcome}: {found.matched:,} of {found.lab_trades:,} agree.",
        next=[Call.to("get_proof", proof_id=record.proof_id) if record.proof_id else Call.to("list_proofs")],
        **asdict(found),
    )
