"""Writes trades as TradingView would list them, in each dialect."""

import csv
import io
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from types import SimpleNamespace

from arenalab.core.bars import plain
from arenalab.core.times import moment, parse_zone

HEADER = ["Trade #", "Type", "Date and time", "Signal", "Price USDT", "Size (qty)", "Size (value)", "Net P&L USD"]


@dataclass(frozen=True)
class Leg:
    number: int
    kind: str
    side: str
    time: object
    signal: str
    price: float
    qty: float
    profit: float


def legs(trades, zone="UTC"):
    """Each trade's exit and entry, in that order, with times on the clock of `zone`."""

    def leg(number, trade, kind, time, signal, price):
        shown = moment(time).astimezone(parse_zone(zone))
        return Leg(number, kind, trade.side, shown, signal, price, trade.qty, round(trade.pnl, 2))

    return [
        (
            leg(number, t, "Exit", t.exit_time, "Open" if t.exit_reason == "open" else "exit long", t.exit_price),
            leg(number, t, "Entry", t.entry_time, "entry long", t.entry_price),
        )
        for number, t in enumerate(trades, start=1)
    ]


def table(trades, zone="UTC", time_format="%Y-%m-%d %H:%M"):
    """The rows of the downloaded file, with its header."""
    rows = [
        [leg.number, f"{leg.kind} {leg.side}", leg.time.strftime(time_format), leg.signal]
        + [plain(number) for number in (leg.price, leg.qty, leg.price * leg.qty, leg.profit)]
        for pair in legs(trades, zone)
        for leg in pair
    ]
    return [HEADER, *rows]


def as_text(rows, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    return text.getvalue()


def downloaded(trades, zone="UTC", time_format="%Y-%m-%d %H:%M"):
    return as_text(table(trades, zone, time_format))


def _size(qty):
    return f"{qty / 1000:.1f}\u202fK" if qty >= 1000 else plain(round(qty, 2))


def _money(profit):
    return f"{profit:+,.2f}".replace("-", "\u2212")


def _date(leg):
    return leg.time.strftime("%b %d, %Y, %H:%M")


def copied_rows(trades, zone="UTC"):
    """From the page, a row of tabs for each fill, newest first, with the number on a trade's first row alone."""
    lines = ["Trade #\tType\tSignal\tDate/Time\tPrice\tContracts\tProfit"]
    for pair in reversed(legs(trades, zone)):
        for leg in pair:
            number, kind = leg.number if leg.kind == "Exit" else "", f"{leg.kind} {leg.side.title()}"
            figures = f"{leg.price:,.2f}\u00a0USDT\t{_size(leg.qty)}\t{_money(leg.profit)} USDT"
            lines.append(f"{number}\t{kind}\t{leg.signal}\t{_date(leg)}\t{figures}")
    return "\n".join(lines)


def copied_cells(trades, zone="UTC"):
    """From the page, a row for each trade, whose cells hold the exit over the entry."""
    lines = ["Trade #\tType\tDate/Time\tSignal\tPrice\tPosition size\tNet P&L"]
    for out, into in reversed(legs(trades, zone)):
        prices = "\n".join(f"{leg.price:,.2f}\nUSDT".replace(",", "\u202f") for leg in (out, into))
        cells = (
            f"{out.number}\n{out.side.title()}",
            "Exit\nEntry",
            f"{_date(out)}\n{_date(into)}",
            f"{out.signal}\n{into.signal}",
            prices,
            f"{_size(out.qty)}\n{out.qty * into.price / 1000:.2f} KUSDT",
            f"{_money(out.profit)}\nUSDT\n\u22120.24%",
        )
        lines.append("\t\n".join(cells))
    return "\r\n".join(lines)


def trades_in(trades_file):
    """The trades in one of the Lab's own CSV files, as the functions above take them."""

    def trade(row):
        times = {name: int(datetime.fromisoformat(row[name]).timestamp()) for name in ("entry_time", "exit_time")}
        numbers = {name: float(row[name]) for name in ("entry_price", "exit_price", "qty", "pnl")}
        return SimpleNamespace(**row | times | numbers)

    return [trade(row) for row in csv.DictReader(Path(trades_file).read_text("utf-8").splitlines())]
