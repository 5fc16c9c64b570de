"""Views of a Pine export, and of a comparison with TradingView's trades."""

from typing import Any

from arenalab.cli.terminal import Output
from arenalab.cli.views import formats
from arenalab.cli.views.formats import Fields
from arenalab.core.bars import plain


def export(output: Output, result: Fields) -> None:
    output.headline(result["summary"])
    output.facts(
        {
            "Period": formats.period(result["window"]),
            "History": f"the chart needs {result['bars_needed']:,} bars, from {formats.time(result['first_bar'])} on",
            "Attempts": formats.attempts(result["attempts"]),
        }
    )
    output.bullets("Steps", result["steps"], numbered=True)
    output.verbatim(f"To check the trades: arenalab compare {result['export_id']} TRADES_FILE")


def comparison(output: Output, result: Fields) -> None:
    outcome, style = ("MATCH", "bold green") if result["match"] else ("NO MATCH", "bold red")
    output.paragraph(f"{outcome}\n{result['summary']}", style)
    if result["differences"]:
        rows = (
            [
                _cell(each["trade"]),
                formats.time(each["time"]),
                formats.label(each["field"]),
                _cell(each["lab"]),
                _cell(each["tradingview"]),
            ]
            for each in result["differences"]
        )
        output.table(["Trade", "Entered (UTC)", "Differs in", "arenalab", "TradingView"], rows, text_columns=3)
    output.paragraph(result["diagnosis"])
    output.facts(
        {
            "Trades": f"{result['lab_trades']:,} in arenalab, {result['tradingview_trades']:,} in TradingView's list",
            "Time zone": result["display_zone"] and f"the list's times were read as {result['display_zone']}",
        }
    )


def _cell(value: Any) -> str:
    """A price or a quantity with all its digits, since the last one may be the difference."""
    if isinstance(value, str):
        return formats.time(value) if value.endswith("Z") else value
    return "-" if value is None else plain(value)
