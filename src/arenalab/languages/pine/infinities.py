"""What a division by zero gives: an infinity that is `na`, but that compares as a number larger than any other.

A value that may be infinite is wrapped in the operation `finite`, which makes an infinity `na`. Only the operations
that are listed here look inside it. So no order, length, collection or indicator is ever given such an infinity.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from arenalab.ir.program import Do
from arenalab.languages.pine.flat import Op, Value, Var, parts, resolved

Operand = TypeVar("Operand")
SPELLED_OUT = ("quotient", "finite")
COMPARING = frozenset(["above", "at_least", "equals", "differs", "exceeds"])
CARRYING = frozenset(
    ["add", "subtract", "multiply", "divide", "quotient", "negate", "abs", "min", "max", "atan", "exp", "choose"]
)
"""The operations whose result may be infinite in turn."""


def unwrapped(value: Value) -> Value:
    """The value with its infinities, if it may have any and they can be read here. Otherwise the value itself."""
    found = resolved(value)
    if not isinstance(found, Op) or found.name != "finite":
        return value
    inner = found.args[0]
    return inner if found is value or (isinstance(inner, Var) and inner.unbounded) else value


def plain_division(node: Op) -> Op:
    """The node, or the machine's own division if it is `finite` of a finite value's quotient."""
    if node.name != "finite" or not isinstance(inner := node.args[0], Op) or inner.name != "quotient":
        return node
    may_be_infinite = any(
        each.unbounded if isinstance(each, Var) else isinstance(each, Op) and each.name == "quotient"
        for each in parts(inner.args[:1])
    )
    return node if may_be_infinite else replace(inner, name="divide")


def spelled_out(name: str, args: Sequence[Operand], infinity: Operand, apply: Callable[..., Operand]) -> Operand:
    """A `quotient` or a `finite` as instructions of the machine, whose own division by zero gives `na`."""
    if name == "finite":
        return apply(Do.ADD, args[0], apply(Do.SUBTRACT, args[0], args[0]))
    by_zero = apply(Do.ADD, apply(Do.MULTIPLY, args[0], infinity), args[1])
    return apply(Do.OR_ELSE, apply(Do.DIVIDE, *args), by_zero)
