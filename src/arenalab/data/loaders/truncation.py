"""Tells whether a file's last line was cut short, as by a download that stopped."""

import re

from arenalab.data.loaders.column_names import PRICES
from arenalab.data.loaders.layout import TableLayout
from arenalab.data.loaders.numbers import number


def is_truncated(records: list[list[str]], text: str, layout: TableLayout) -> bool:
    """Whether the last of `records`, which ends `text`, is only the start of a bar."""
    *earlier, last = records
    before = earlier[-1]
    if not last[0].strip() or not (last[0].strip()[0].isdigit() or before[0].startswith(last[0][:3])):
        return False
    if len(last) < min(len(before), layout.width):
        return True
    if text.endswith("\n"):
        return False
    if text.rpartition("\n")[2].count('"') % 2:
        return True
    column = len(last) - 1
    if column not in layout.columns.values() or any(len(record) != len(last) for record in earlier[-10:]):
        return False
    if not last[column].strip():
        return bool(before[column].strip())
    places = {_decimals(record[-1], layout.mark) for record in earlier}
    if len(earlier) >= 10 and len(places) == 1 and _decimals(last[column], layout.mark) < min(places):
        return True
    prices = [number(last[layout.columns[name]], layout.mark) for name in PRICES if layout.columns[name] <= column]
    return column == layout.columns["close"] and len(prices) == 4 and prices[3] < prices[2] / 2


def _decimals(cell: str, mark: str) -> int:
    return len(re.sub(r"\D.*", "", cell.partition(mark)[2]))
