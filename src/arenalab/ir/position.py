"""The position terms, `entry_price` and `bars_held`, which an exit may read.

In an expression each is a column. No bar has such a column: its value depends on the trades so far, so only the
general tier can compute a node that reads one.
"""

from collections.abc import Iterable

from arenalab.ir.arithmetic import OPERATIONS
from arenalab.ir.expr import MIRRORED, Expr, Op, column, fold

ENTRY_PRICE = column("entry_price")
"""The mean fill price of the position's entries. It is undefined while that side is not held."""
BARS_HELD = column("bars_held")
"""1 at the close of the bar on which the position was opened, and one more at each later close."""
POSITION_TERMS = {term.name: term for term in (ENTRY_PRICE, BARS_HELD)}
ON_POSITION_TERMS = {*OPERATIONS, *MIRRORED, Op.AND, Op.OR, Op.NOT, Op.CHOOSE, Op.IF, Op.COLUMN}
"""The operations that may read them: those that need no history of their own."""


def reading_position(roots: Iterable[Expr]) -> list[Expr]:
    """The nodes of some expressions that are a position term or have one inside, each after its arguments."""
    reads: dict[Expr, bool] = fold(
        roots, lambda node, args: any(args) or (node.op is Op.COLUMN and node.name in POSITION_TERMS)
    )
    return [node for node, does in reads.items() if does]
