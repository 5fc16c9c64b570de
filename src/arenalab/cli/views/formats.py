"""Numbers, times and settings as short texts for a person."""

from collections.abc import Mapping
from typing import Any

from arenalab.core.bars import further_costs, plain
from arenalab.core.times import short_time
from arenalab.core.units import in_unit
from arenalab.ir.rule import setting_text

Fields = Mapping[str, Any]
"""A result or a part of one, as its JSON object."""

number = in_unit
time = short_time


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def label(name: str) -> str:
    """A label for a field or a gate that has none of its own: `trades_file` becomes `Trades file`."""
    return name.replace("_", " ").capitalize()


def period(window: Fields) -> str:
    return f"{time(window['start'])} to {time(window['end'])} ({counted(window['bars'], 'bar')})"


def params(values: Fields | None) -> str:
    return ", ".join(f"{name}={setting_text(value)}" for name, value in (values or {}).items())


def costs(settings: Fields) -> str:
    fee, slippage = plain(settings["fee_bps"]), counted(settings["slippage_ticks"], "tick")
    return ", ".join([f"a fee of {fee} bps a side", f"slippage of {slippage}", *further_costs(settings)])


def attempts(counts: Fields) -> str:
    return f"{counts['total']:,} on this market ({counts['new']:,} new)"
