"""What the Pine for one side's entry and for its exits have in common."""

from collections.abc import Iterable, Iterator
from functools import reduce

from arenalab.core.arrays import EQUAL
from arenalab.ir.arithmetic import constant
from arenalab.ir.expr import Expr, Kind
from arenalab.tradingview.export.expressions import ExpressionWriter
from arenalab.tradingview.export.orders import times_step


class SideCode:
    """The words in which the code for a long and for a short differ. Its Pine variables begin with `name`."""

    def __init__(self, writer: ExpressionWriter, name: str) -> None:
        self.writer, self.name, self.side = writer, name, writer.spec.rule.sides[name]
        is_long = name == "long"
        self.sign, self.entry_id, self.opposite = (1, "L", "short") if is_long else (-1, "S", "long")
        self.best, self.beyond, self.plus, self.minus = ("high", ">", "+", "-") if is_long else ("low", "<", "-", "+")
        self.held, self.not_held = ("side > 0", "side <= 0") if is_long else ("side < 0", "side >= 0")

    def units(self, steps: str) -> str:
        """Pine code for the quantity that a number of steps makes."""
        return steps + times_step(self.writer.spec.costs.qty_step)

    def is_positive(self, value: Expr) -> bool:
        """Whether a value is a constant above 0."""
        return value.kind is Kind.CONSTANT and bool(constant(value, self.writer.spec.values) > EQUAL)

    @staticmethod
    def on_tick(price: str, way: int) -> str:
        """Pine code that rounds a price up (`way` 1) or down (-1) to a tick."""
        return f"roundAway({price} / TICK, {way}) * TICK"


def tightest(values: Iterable[str], way: int) -> str:
    """Pine code for the highest (`way` 1) or the lowest (-1) of the values that are defined."""
    return reduce(lambda a, b: f"tighter({a}, {b}, {way})", values)


def block(condition: str, lines: Iterable[str]) -> Iterator[str]:
    """An `if` with these lines under it, or nothing if there are none."""
    if body := [f"    {line}" for line in lines]:
        yield from (f"if {condition}", *body)
