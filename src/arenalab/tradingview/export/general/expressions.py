"""Writes a general-tier rule's expressions in Pine, those that read `entry_price` or `bars_held` included."""

from arenalab.ir.expr import Expr, Op
from arenalab.ir.position import BARS_HELD, ENTRY_PRICE, reading_position
from arenalab.languages.arena.sides import MAX_SCALE_OUTS
from arenalab.tradingview.export.expressions import LOGICAL_AND, TERNARY, ExpressionWriter, PineTerm

_OWN_NAMES = """
    heldSteps entryPrice openedBar openCount filled entriesToday barred reversing closingNow fillPrice
    labExit labKey labLastKey
"""
_SIDE_STEMS = """
    Late Steps Until Stop Limit StopNow LimitNow Sent Risk Wanted Going Held Staying Anchor Best StopBy TargetBy
    TrailBy EvenBy StopAt TargetAt EvenAt Entered ExitStop ExitLimit
"""
_PART_STEMS = [f"Part{n}{end}" for n in range(1, MAX_SCALE_OUTS + 1) for end in ("By", "Steps", "At", "Due")]


class ChartWriter(ExpressionWriter):
    """Translates what does not read the position. It leaves free the names that the general order code declares."""

    reserved = (
        *_OWN_NAMES.split(),
        *(side + stem for side in ("long", "short") for stem in (*_SIDE_STEMS.split(), *_PART_STEMS)),
    )


class PositionWriter(ExpressionWriter):
    """Translates one side's expressions at one point of the order code, where its `lines` belong.

    `held` is the Pine variable that says whether the side is held there, or None to take it as never held. Whatever
    does not read the position is left to the chart's writer.
    """

    def __init__(self, chart: ExpressionWriter, expr: Expr, held: str | None) -> None:
        self.spec, self.inputs, self._names, self.lines = chart.spec, chart.inputs, chart._names, []
        self._terms, self._chart, self._held = {}, chart, held
        self._own = set(reading_position([expr]))
        lets = {node: name for name, node in chart.spec.rule.lets.items() if node in self._own and node.args}
        self._user_names = {node: self._names.claim(name) for node, name in lets.items()}

    def term(self, expr: Expr) -> PineTerm:
        for node in reading_position([expr]):
            if node not in self._terms:
                self._terms |= {arg: self._chart.term(arg) for arg in node.args if arg not in self._own}
                self._terms[node] = self._write(node)
                if node in self._user_names or not node.args:
                    self._variable(node)
        return self._terms[expr] if expr in self._own else self._chart.term(expr)

    def _write(self, node: Expr) -> PineTerm:
        if node in (ENTRY_PRICE, BARS_HELD):
            value = "entryPrice" if node == ENTRY_PRICE else "bar_index + 1.0 - openedBar"
            return PineTerm(f"{self._held} ? {value} : na" if self._held else "float(na)", TERNARY, has_gaps=True)
        term = super()._write(node)
        if node.op in (Op.CROSSES_ABOVE, Op.CROSSES_BELOW):  # a position's first close has no close before it
            return PineTerm(f"{f'{self._held}[1]' if self._held else 'false'} and {term.text}", LOGICAL_AND)
        return term

    def _current_and_previous(self, node: Expr) -> tuple[str, str]:
        return super()._current_and_previous(node) if node in self._own else self._chart._current_and_previous(node)


def written(chart: ExpressionWriter, expr: Expr, held: str | None) -> tuple[list[str], PineTerm]:
    """The top-level lines that an expression needs at this point of the order code, and then its value."""
    writer = PositionWriter(chart, expr, held)
    return writer.lines, writer.term(expr)
