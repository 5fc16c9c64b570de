"""The cells of a tear sheet's two long tables, as HTML. A template would take several times as long over them."""

from html import escape

from arenalab.core.notices import percent
from arenalab.core.times import iso
from arenalab.core.units import Unit, in_unit
from arenalab.judge.sheet import ListedTrade
from arenalab.report.tear_sheet import YearRow

_EXIT_WORDS = {"open": "still open", "condition": "exit condition"}


def year_cells(row: YearRow) -> str:
    """A cell for each month, for the year, and for buy-and-hold."""
    return "".join(map(_return_cell, (*row.months, row.rule, row.market)))


def _return_cell(value: float | None) -> str:
    if not value:
        return "<td></td>" if value is None else '<td class="soft">0</td>'
    return f'<td class="{"up" if value > 0 else "down"}">{percent(value)}</td>'


def trade_cells(listed: ListedTrade) -> str:
    """A trade's side, entry, exit, profit, return and reason."""
    trade = listed.trade
    entered, left = (
        iso(time)[:16].removesuffix("T00:00").replace("T", " ") for time in (trade.entry_time, trade.exit_time)
    )
    reason = escape(_EXIT_WORDS.get(trade.exit_reason) or trade.exit_reason.replace("_", " "))
    return (
        f"<td>{trade.side}</td><td>{entered}</td><td>{trade.entry_price:,.10g}</td><td>{left}</td>"
        f"<td>{trade.exit_price:,.10g}</td><td>{in_unit(trade.pnl, Unit.MONEY)}</td>"
        f'<td class="{"up" if listed.gain > 0 else "down"}">{listed.gain:+,.2%}</td><td>{reason}</td>'
    )
