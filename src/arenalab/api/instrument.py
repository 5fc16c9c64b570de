"""The arguments that describe an instrument and its costs. Only the user sets them, so no tool takes one."""

from typing import Annotated

from pydantic import Field

from arenalab.api.arguments import Number, ShortText

_FillBps = Annotated[Number, Field(ge=0, le=1000)]
_YearlyBps = Annotated[Number, Field(ge=0, le=100_000)]

PointValue = Annotated[
    Annotated[Number, Field(ge=1e-9, le=1e9)] | None,
    Field(description="The money that one unit gains when the price rises by 1, such as 50 for the E-mini S&P 500."),
]
FeePerUnit = Annotated[
    Annotated[Number, Field(ge=0, le=1e9)] | None,
    Field(description="The money charged for each unit (share or contract) of each fill, on top of the fee in bps."),
]
SlippageBps = Annotated[
    _FillBps | None, Field(description="Slippage in bps of each fill's value, 0 to 1000. It is charged like a fee.")
]
SpreadBps = Annotated[
    _FillBps | None,
    Field(description="The bid-ask spread that you measured, in bps, 0 to 1000. Half of it is charged on each fill."),
]
LongCarryBps = Annotated[
    _YearlyBps | None,
    Field(description="What holding a long costs in a year (funding or swaps), in bps of the position's value."),
]
ShortCarryBps = Annotated[
    _YearlyBps | None,
    Field(description="What holding a short costs in a year (borrowing or swaps), in bps of the position's value."),
]
DayStarts = Annotated[
    ShortText | None,
    Field(description="When the trading day begins on the market's clock, such as 17:00. none means midnight."),
]
ClosesAt = Annotated[
    ShortText | None,
    Field(description="When the daily bar closes on the market's clock, such as 16:00. none means unknown."),
]
