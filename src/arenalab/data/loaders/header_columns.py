"""Maps a header's names to the price and volume columns of one market."""

from collections.abc import Sequence

from arenalab.core.errors import Note
from arenalab.data.loaders.column_names import (
    DIVIDEND_COLUMNS,
    PRICES,
    NameParts,
    is_volume_unit,
    role,
    role_and_qualifier,
    words,
)
from arenalab.data.loaders.symbols import matching_symbols, pick_symbol

_QUOTE_ASSETS = ("USD", "USDT", "USDC", "BUSD", "EUR", "QUOTE", "CURRENCY", "TO")


def price_roles(row: Sequence[str]) -> set[str]:
    """The prices that a row names, if it is a header."""
    roles = {role_and_qualifier(cell).role for cell in row if cell}
    return {"close" if each in ("last", "adjusted") else each for each in roles} & set(PRICES)


def named_columns(header: list[str], beside: list[list[str]], symbol: str) -> tuple[dict[str, int], list[Note]]:
    """The column of each role that the header has. `beside` are the rows next to it, which may name tickers."""
    groups: dict[str, dict[str, int]] = {}
    names = _with_tickers(header, beside) or [role_and_qualifier(cell) for cell in header]
    for column in sorted(range(len(names)), key=lambda at: words(header[at]) != [names[at].role]):  # `Low` before `Min`
        part, qualifier = names[column]
        groups.setdefault(qualifier, {}).setdefault(part, column)
    for group in groups.values():
        if "last" in group and ("close" not in group or _close_is_a_study(group, names)):
            group["close"] = group["last"]
    whole = [name for name, group in groups.items() if group.keys() >= set(PRICES)]
    notes, chosen = [], ""
    if whole and "" not in whole:
        sides = [side for side in ("MID", "BID") if side in whole and not matching_symbols(whole, symbol)]
        chosen = sides[0] if sides else pick_symbol(whole, symbol)
        if sides:
            notes.append(Note("data.side_chosen", f"Of the file's sets of prices, the {chosen.lower()} was read."))
    found = groups.get("", {}) | groups.get(chosen, {})
    if "volume" not in found:
        units = [name for name, group in groups.items() if "volume" in group and name not in whole]
        if units := sorted(filter(is_volume_unit, units), key=_QUOTE_ASSETS.__contains__):
            found["volume"] = groups[units[0]]["volume"]
        elif "turnover" in found:
            found["volume"] = found["turnover"]
    if "adjusted" in found:
        message = "Orders fill at the prices of Open, High, Low and Close. Adj Close serves only to find dividends."
        notes.append(Note("data.adj_close_ignored", message))
    wanted = (*PRICES, "volume", "ticks", "symbol", "last", *(DIVIDEND_COLUMNS if "close" in found else ()))
    return {part: found[part] for part in wanted if part in found}, notes


def _close_is_a_study(group: dict[str, int], names: list[NameParts]) -> bool:
    """Whether `Last` stands with the other prices, and `Close` only after the volume or in a second set of prices."""
    beside = group["last"] - 1 in (group.get(name) for name in PRICES[:3])
    between = {name.role for name in names[group["last"] + 1 : group["close"]] if not name.qualifier}
    return beside and bool(between & {"volume", *PRICES[:3]})


def _with_tickers(header: list[str], beside: list[list[str]]) -> list[NameParts]:
    """Each column's role and ticker, if a second header row gives a set of prices to each of several tickers."""
    for row in beside:
        names = list(map(NameParts, map(role, _spread(header)), _spread(row + [""] * (len(header) - len(row)))))
        if len({ticker for part, ticker in names if part == "open"}) > 1:
            return names
    return []


def _spread(row: list[str]) -> list[str]:
    """A merged cell holds its text in its first column only."""
    cells = [cell.strip() for cell in row]
    for column in range(1, len(cells)):
        cells[column] = cells[column] or cells[column - 1]
    return cells
