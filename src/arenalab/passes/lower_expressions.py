"""Writes the code for an expression that reads the position. Its other parts are computed beforehand, as inputs."""

from functools import reduce

from arenalab.core.arrays import EQUAL
from arenalab.ir.expr import CLOCK, TICK, Expr, Kind, Op, fold
from arenalab.ir.position import BARS_HELD, ENTRY_PRICE, ON_POSITION_TERMS, POSITION_TERMS, reading_position
from arenalab.ir.program import Do, Term
from arenalab.ir.program_builder import Builder, Value, above, at_least

_PLAIN = {
    Op.NEGATE: Do.NEGATE,
    Op.ADD: Do.ADD,
    Op.SUBTRACT: Do.SUBTRACT,
    Op.MULTIPLY: Do.MULTIPLY,
    Op.ABS: Do.ABS,
    Op.MIN: Do.MIN,
    Op.MAX: Do.MAX,
    Op.FLOOR: Do.FLOOR,
    Op.ABOVE: Do.ABOVE,
    Op.AT_LEAST: Do.AT_LEAST,
    Op.EQUALS: Do.EQUALS,
    Op.DIFFERS: Do.DIFFERS,
    Op.NOT: Do.NOT,
}


class PositionReader:
    """Writes such expressions into a program. One with a cross must be run at every close while its side is held."""

    def __init__(self, code: Builder) -> None:
        self.code = code

    def value(self, expr: Expr, held: bool = True) -> Value:
        """The expression's value at this point of the code. Where the side is not `held`, both terms are undefined."""
        values: dict[Expr, Value] = {}
        for node in reading_position([expr]):
            values[node] = self._node(node, [values.get(arg, arg) for arg in node.args], held)
        return values.get(expr, expr)

    def _node(self, node: Expr, args: list[Value], held: bool) -> Value:
        """One node, with the arithmetic of `ir.arithmetic` and the comparisons of the fast tier."""
        code = self.code
        if node == ENTRY_PRICE:
            return Term.ENTRY_PRICE if held else Term.UNDEFINED
        if node == BARS_HELD:
            since = code.compute(Do.SUBTRACT, Term.BAR, Term.OPENED_BAR if held else Term.UNDEFINED)
            return code.compute(Do.ADD, since, 1, into=since)
        match node.op:
            case op if op in _PLAIN:
                return code.compute(_PLAIN[op], args[0], args[-1])
            case Op.BELOW | Op.AT_MOST:
                return code.compute(Do.ABOVE if node.op is Op.BELOW else Do.AT_LEAST, args[1], args[0])
            case Op.AND | Op.OR:
                return reduce(lambda x, y: code.compute(Do.AND if node.op is Op.AND else Do.OR, x, y), args)
            case Op.CROSSES_ABOVE | Op.CROSSES_BELOW:
                rising, falling = args if node.op is Op.CROSSES_ABOVE else args[::-1]
                gap, crossed = code.compute(Do.SUBTRACT, rising, falling), code.assign(code.variable(), 0)
                earlier_gap, earlier_bar = code.variable(), code.variable()
                same_position = at_least(earlier_bar, Term.OPENED_BAR if held else Term.UNDEFINED)
                with code.when(same_position, at_least(0, earlier_gap), above(gap, 0)):
                    code.assign(crossed, 1)
                code.assign(earlier_gap, gap)
                code.assign(earlier_bar, Term.BAR)
                return crossed
            case Op.IF | Op.CHOOSE:
                result = code.assign(code.variable(), args[2])
                with code.when(args[0]):
                    return code.assign(result, args[1])
        result = code.assign(code.variable(), Term.UNDEFINED)
        match node.op:
            case Op.DIVIDE:
                with code.when(above(code.compute(Do.ABS, args[1]), 0)):
                    code.compute(Do.DIVIDE, args[0], args[1], into=result)
            case Op.SQRT:
                with code.when(at_least(args[0], 0)):
                    code.compute(Do.SQRT, code.compute(Do.MAX, args[0], 0), into=result)
            case Op.LOG:
                with code.when(code.compute(Do.EXCEEDS, args[0], EQUAL)):
                    code.compute(Do.LOG, args[0], into=result)
            case _:
                raise ValueError(f"{node!r} cannot read the position")
        return result


def known_before_close(expr: Expr) -> bool:
    """Whether the expression reads nothing of the current bar but its time, so that an order could be sent ahead."""

    def known(node: Expr, args: list[bool]) -> bool:
        if node.kind is Kind.CONSTANT or node.op in (Op.HTF, Op.CLOCK_TEST):
            return True
        if node.op is Op.COLUMN:
            return node.name in (*CLOCK, *POSITION_TERMS, TICK)
        if node.op is Op.HISTORY and node.args[1].op is Op.NUMBER and node.args[1].value >= 1:
            return True
        return (node.op in ON_POSITION_TERMS or node.op is Op.HISTORY) and all(args)

    return fold([expr], known)[expr]
