"""The arguments that operations share, each described once. Some clients strip limits, so descriptions say them."""

import json
import re
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from arenalab.judge.models import Ranking, Verdict

MOST_MARKETS = 100


def _no_bool(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("should be a number, not true or false")
    return value


def _unpacked(value: Any) -> Any:
    """Some clients send an object as JSON text."""
    try:
        return json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        raise ValueError('should be an object such as {"fast": 10}') from None


def _split(value: Any) -> Any:
    """A list may come as text: JSON from some clients, and with commas from the command line."""
    return re.findall(r"""[^\s,\[\]"']+""", value) if isinstance(value, str) else value


def _as_text(value: Any) -> Any:
    return str(value) if type(value) is int and abs(value) < 10**12 else value


_Number = Annotated[float, BeforeValidator(_no_bool)]
_Whole = Annotated[int, BeforeValidator(_no_bool)]
_Word = Annotated[str, Field(max_length=200)]

Script = Annotated[str, Field(description="ArenaScript text, or the script_id that validation returned.")]
OptionalScript = Annotated[Script | None, Field(description="ArenaScript text or a script_id, to export it unjudged.")]
Example = Annotated[_Word | None, Field(description="One of its `examples`, to see that script.")]
DatasetId = Annotated[_Word, Field(description="A dataset's id, such as DEMO_AAPL:1d.")]
Dataset = Annotated[
    _Word | None, Field(description="A dataset's id, such as DEMO_AAPL:1d. Default: the script's asset.")
]
OptionalDatasetId = Annotated[_Word | None, Field(description="A dataset's id, such as DEMO_AAPL:1d.")]
Datasets = Annotated[
    Annotated[list[_Word], Field(min_length=1, max_length=MOST_MARKETS)] | None,
    BeforeValidator(_split),
    Field(description=f"Up to {MOST_MARKETS} ids in place of dataset: one rule, an equal share of capital on each."),
]
Params = Annotated[
    dict[str, _Number] | None,
    BeforeValidator(_unpacked),
    Field(description='Values for params, such as {"fast": 10}. Default: their defaults.'),
]
Start = Annotated[_Word | None, Field(description="First bar to trade, ISO 8601 UTC. Earlier bars warm indicators.")]
End = Annotated[_Word | None, Field(description="Last bar, included, ISO 8601 UTC. It must lie before the seal.")]
FirstBar = Annotated[_Word | None, Field(description="Drop all bars before this time, to fit a chart's short history.")]
FeeBps = Annotated[
    Annotated[_Number, Field(ge=0, le=1000)] | None,
    Field(description="Fee a side in basis points, 0 to 1000. Default: the dataset's."),
]
SlippageTicks = Annotated[
    Annotated[_Whole, Field(ge=0, le=1_000_000)] | None,
    Field(description="Ticks lost on each market or stop fill. Default: the dataset's."),
]
Top = Annotated[_Whole, Field(ge=1, le=1000, description="How many leaders to return, 1 to 1000. Default 10.")]
RankBy = Annotated[Ranking, Field(description="Default score: skill beyond holding the market, as a proof chooses.")]
Device = Annotated[Literal["auto", "cpu", "cuda", "dask"], Field(description="Where to run. Default auto.")]
DeclaredAttempts = Annotated[
    _Whole,
    Field(ge=0, le=10_000_000, description="Variants tried outside the Lab, up to 10 million. They stay counted."),
]
DryRun = Annotated[bool, Field(description="True: show the training gates only, and open nothing. Default false.")]
ProofId = Annotated[_Word, Field(description="A proof's id.")]
OptionalProofId = Annotated[_Word | None, Field(description="A proof's id, to export its judged rule.")]
ExportId = Annotated[_Word, Field(description="The id that export_sandbox_pine returned.")]
Fingerprint = Annotated[_Word | None, Field(description="Refuse the export unless the proof has this fingerprint.")]
Path = Annotated[str, Field(min_length=1, max_length=4096, description="The file's absolute path on this PC.")]
TradesPath = Annotated[Path | None, Field(description="TradingView's List of Trades as a CSV or xlsx file.")]
Trades = Annotated[str | None, Field(description="The List of Trades as pasted text, in place of path.")]
UtcOffset = Annotated[
    _Word | None,
    BeforeValidator(_as_text),
    Field(description="The chart's display zone, such as +08:00 or America/New_York. Default: inferred."),
]
Symbol = Annotated[_Word, Field(description="The market's name, such as BTCUSDT.")]
Timeframe = Annotated[_Word, Field(description="The bars' length, such as 15m, 4h or 1d.")]
OptionalTimeframe = Annotated[_Word | None, Field(description="Such as 15m, 4h or 1d. Default: read from the file.")]
Timezone = Annotated[
    _Word | None,
    Field(
        description="The market's clock, and the zone of times that name none: America/New_York, -05:00. Default UTC."
    ),
]
DateOrder = Annotated[Literal["dmy", "mdy"] | None, Field(description="For dates such as 01/02/2024.")]
Stamp = Annotated[Literal["open", "close"], Field(description="Which end of its bar a time names. Default open.")]
BadRows = Annotated[Literal["refuse", "drop"], Field(description="What to do with impossible bars. Default refuse.")]
Source = Annotated[_Word, Field(description="binance; yfinance for shares; or an exchange's ccxt id, such as bybit.")]
Since = Annotated[
    _Word | None,
    Field(description="The first bar wanted, ISO 8601 UTC. Default: all newer bars, or a long history."),
]
DatasetFilter = Annotated[_Word | None, Field(description="Only proofs on this dataset id or symbol.")]
VerdictFilter = Annotated[Verdict | None, Field(description="Only proofs with this verdict.")]
ProofOrder = Annotated[
    Literal["newest", "z", "sharpe", "net_return"],
    Field(description="Default newest; the others use the sealed period."),
]
Limit = Annotated[_Whole, Field(ge=1, le=1000, description="How many to return, 1 to 1000. Default 20.")]
SessionId = Annotated[_Word, Field(description="The id that start_autoresearch returned.")]
OptionalSessionId = Annotated[_Word | None, Field(description="Default: the latest session.")]
Goal = Annotated[
    Annotated[str, Field(max_length=1000)] | None, Field(description="What the user hopes for, for the report.")
]
Parent = Annotated[_Word | None, BeforeValidator(_as_text), Field(description="The node_id that this script changes.")]
Remark = Annotated[Annotated[str, Field(max_length=1000)] | None, Field(description="The idea, for the report.")]
Minutes = Annotated[
    Annotated[_Number, Field(gt=0, le=10_080)] | None, Field(description="Stop after this long, up to 10080.")
]
MaxAttempts = Annotated[
    Annotated[_Whole, Field(ge=1, le=10**10)] | None,
    Field(description="Stop after this many new attempts. Default 20000 if minutes is left out too."),
]
Seed = Annotated[_Whole, Field(ge=0, lt=2**63, description="The same seed repeats the search. Default 0.")]
KeepOpen = Annotated[bool, Field(description="Leave the session open instead of proving its best rule.")]

Holdout = Annotated[
    Annotated[_Number, Field(ge=0, le=0.9)] | None,
    Field(description="The share to seal on a new market, up to 0.9; 0 for no seal. Default 0.3."),
]
_Step = Annotated[_Number, Field(ge=1e-15, le=1e9)]
Tick = Annotated[_Step | None, Field(description="The smallest price step. Default: what the training prices show.")]
QtyStep = Annotated[
    _Step | None, Field(description="The smallest quantity step. Default: 1 if closed at weekends, else 0.0001.")
]
Replace = Annotated[bool, Field(description="Swap the stored bars for these. The seal, count and proofs stay.")]
