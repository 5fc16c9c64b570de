"""Applies the `columns` option, in which the user says which column holds what."""

from collections.abc import Mapping

from arenalab.core.errors import Code, LabError, quoted
from arenalab.data.loaders.column_names import PRICES, words
from arenalab.data.loaders.errors import COLUMNS_HINT

ROLES = ("date", "time", *PRICES, "volume", "symbol")


def check_roles(given: Mapping[str, str]) -> None:
    """Refuses a key that is not one of `ROLES`."""
    if unknown := [name for name in given if name not in ROLES]:
        message = f"`columns` has no key {quoted(unknown[0])}. Its keys are {', '.join(ROLES)}."
        raise LabError(Code.INVALID_ARGUMENT, message, COLUMNS_HINT)


def names_given_column(row: list[str], given: Mapping[str, str]) -> bool:
    """Whether a row has every name that the user gave, which makes it the header."""
    names = [name for name in given.values() if not name.isdigit() and name.lower() != "none"]
    return bool(names) and len(row) > 1 and all(_position(row, name) is not None for name in names)


def given_columns(header: list[str], width: int, given: Mapping[str, str]) -> dict[str, int]:
    """The position of each given column, under the keys of `TableLayout.columns`. `volume=none` is left out."""
    columns: dict[str, int] = {}
    for role, name in given.items():
        if role == "volume" and name.lower() == "none":
            continue
        at = int(name) - 1 if name.isdecimal() else _position(header, name)
        if at is None or not 0 <= at < width:
            raise LabError(Code.MISSING_COLUMN, f"The file has no column {quoted(name)}.", COLUMNS_HINT, missing=[role])
        if at in columns.values():
            raise LabError(Code.INVALID_ARGUMENT, f"`columns` names column {at + 1} twice.", COLUMNS_HINT)
        columns["when" if role == "date" or (role == "time" and "date" not in given) else role] = at
    return columns


def _position(header: list[str], name: str) -> int | None:
    """The first column with exactly this name, or else with the same words."""
    exact = [at for at, cell in enumerate(header) if cell.strip() == name]
    return next(iter(exact or [at for at, cell in enumerate(header) if words(cell) == words(name) != []]), None)
