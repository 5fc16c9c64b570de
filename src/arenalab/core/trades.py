"""The trades of one run."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Trade:
    """One position from fill to fill. Times are the opens of the fills' bars, and `pnl` is net of fees.

    `exit_reason` is `stop_loss`, `take_profit`, `trailing_stop`, `reversal`, `condition`, `signal_exit`, `timeout`,
    `stop_at`, `target_at`, `breakeven`, `scale_out`, `flat_at`, `margin_call`, `risk_limit`, `ruin`, or `open` for a
    position left at the end, which is valued at the last close. `ambiguous` marks an exit that rests on the path
    assumed inside its bar, as when that touched both the stop and the target. Each entry and each partial exit makes a
    trade of its own.
    """

    side: Literal["long", "short"]
    entry_time: int
    entry_price: float
    exit_time: int
    exit_price: float
    qty: float
    pnl: float
    exit_reason: str
    ambiguous: bool = False
