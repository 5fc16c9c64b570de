"""Finds the symbol that the caller named among those that a file holds."""

import re
from collections.abc import Sequence

from arenalab.core.errors import Code, LabError, quoted

_MAX_LISTED = 20


def _bare(text: str) -> str:
    return re.sub(r"[\W_]", "", text.upper())


def matching_symbols(names: Sequence[str], symbol: str) -> list[str]:
    """The names that mean `symbol`: itself, else another spelling (`BTC/USDT`), else with a venue (`AAPL.US`)."""
    wanted = _bare(symbol)
    return (
        [name for name in names if name.strip().upper() == symbol.upper()]
        or [name for name in names if _bare(name) == wanted]
        or [name for name in names if wanted in (_bare(name.rpartition(":")[2]), _bare(name.rpartition(".")[0]))]
        or [name for name in names if _bare(name) == _bare(symbol.rpartition(":")[2])]
    )


def several_markets(names: Sequence[str]) -> LabError:
    """The error for a file with several markets, none of which was chosen."""
    shown = [quoted(name, 40) for name in names[:_MAX_LISTED]]
    more = f" and {len(names) - _MAX_LISTED:,} more" if len(names) > _MAX_LISTED else ""
    return LabError(
        Code.SEVERAL_SYMBOLS,
        f"The file holds several markets: {', '.join(shown)}{more}.",
        "Set `symbol` to one of them, or save that market in a file of its own.",
        symbols=[name[1:-1] for name in shown],
    )


def pick_symbol(names: Sequence[str], symbol: str) -> str:
    """The only name, or the one that means `symbol`."""
    found = names if len(names) == 1 else matching_symbols(names, symbol)
    if len(found) != 1:
        raise several_markets(names)
    return found[0]
