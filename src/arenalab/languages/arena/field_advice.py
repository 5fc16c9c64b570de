"""What to tell the author of a field that ArenaScript does not have. As in `advice`, only the same thing is offered."""

from arenalab.core.errors import quoted
from arenalab.languages.arena.advice import by_name
from arenalab.languages.arena.layout import NUMBERED_ROOT_FIELDS, closest_spelling

_OF_THE_DATASET = "It belongs to the dataset, and not to a rule. The user sets it with `arenalab data set {}`."
_ANYWHERE = by_name({
    "commission fee fees fee_bps": _OF_THE_DATASET.format("--fee-bps` or `--fee-per-unit"),
    "slippage slippage_ticks slippage_bps": _OF_THE_DATASET.format("--slippage-ticks` or `--slippage-bps"),
    "spread": _OF_THE_DATASET.format("--spread-bps"),
    "point_value multiplier contract_size tick_value": _OF_THE_DATASET.format("--point-value"),
    "tick tick_size mintick": _OF_THE_DATASET.format("--tick"),
    "timezone time_zone": _OF_THE_DATASET.format("--timezone"),
    "session hours trading_hours": 'Add a line such as \'condition: SESSION("09:30-16:00")\' to the entry section.',
    "max_trades_per_day trades_per_day": "Write 'max_entries_per_day: N', which counts the entries that fill.",
    "max_positions max_entries scale_in": "Write 'pyramiding: N' for up to N entries in one position.",
    "margin": "There is no margin. 'leverage: 2' caps a size at twice the equity.",
    "initial_capital cash equity": "Write 'capital: 10000' below the script's first line.",
    "order type order_type price entry_price": (
        "An entry fills at the next open. For a level, write 'limit: PRICE' or 'stop: PRICE' in the entry section."
    ),
    "limit_price buy_limit sell_limit": "Write 'limit: PRICE' in the entry section.",
    "stop_price buy_stop sell_stop": (
        "To enter at a level, write 'stop: PRICE' in the entry section. To leave at one, 'stop_at: PRICE' in exit."
    ),
    "max_daily_loss daily_loss_limit daily_stop max_loss max_drawdown": (
        "A rule cannot read the account. The closest is 'size: risk 1%' with 'max_entries_per_day: 2'."
    ),
    "trail_start trail_after trail_activation trailing_activation trail_offset": (
        "A trailing_stop starts at the entry. The closest to a later start is 'breakeven: 1%' beside it."
    ),
    "rebalance": "A size is read once, at the entry. To read it again, add 'timeout: 20 bars' to the exit section.",
    "expires expiry expire good_for cancel_after time_in_force tif": "Write 'valid: N bars' in the entry section.",
    "at on_close moc execute execution": "To trade at the signal bar's close, write 'fill: close'.",
    "qty quantity contracts shares position_size risk": "Write 'size: 50%', 'size: 2 units' or 'size: risk 1%'.",
    "partial partial_exit partial_close partial_profit partial_tp take_partial tp1 target1": (
        "For a partial exit, write 'scale_out: 50% at 2%' in the exit section."
    ),
    "exit_at exit_time close_at flat flatten eod eod_exit end_of_day session_end": (
        "To be flat by a time of day, write 'flat_at: 15:55' in the exit section."
    ),
    "move_stop move_to_breakeven be": "To move the stop to the entry price after a gain, write 'breakeven: 1%'.",
    "max_bars max_hold hold hold_bars time_stop": "Write 'timeout: N bars' in the exit section.",
    "sl": "Write 'stop_loss: 2%' in the exit section.",
    "tp profit_target": "Write 'take_profit: 4%' in the exit section.",
    "trail trailing": "Write 'trailing_stop: 3%' in the exit section.",
})  # fmt: skip


def field_advice(key: str, known: tuple[str, ...]) -> str:
    """Advice on a key that is none of the `known` ones, with a leading space. It is empty if there is none."""
    if same := _ANYWHERE.get(key.replace("_", "")):
        return f" {same}"
    meant = closest_spelling(key, (*known, *NUMBERED_ROOT_FIELDS))
    return f" Did you mean {quoted(meant)}?" if meant else ""
