"""A rule in plain words, with every default made explicit."""

from collections.abc import Iterable, Mapping

from arenalab.core.bars import plain
from arenalab.core.errors import quoted
from arenalab.indicators import TABLE
from arenalab.ir.expr import Expr, Op, column, fold
from arenalab.ir.rule import Amount, Measure, Rule, Side
from arenalab.languages.arena.expressions import BINDING

_WORDS = {
    Op.BELOW: "is below",
    Op.AT_MOST: "is at most",
    Op.ABOVE: "is above",
    Op.AT_LEAST: "is at least",
    Op.EQUALS: "equals",
    Op.DIFFERS: "differs from",
}
_TIGHTEST = max(BINDING.values()) + 1
_LONGEST = 600
_MOST_LETS = 30
_WHOLE = 6000


def describe(expr: Expr, names: Mapping[Expr, str] | None = None, words: bool = False) -> str:
    """The expression as ArenaScript, or with its comparisons in words. Parts in `names` go by those names."""
    return _described([expr], names or {}, words)[expr]


def _described(roots: Iterable[Expr], names: Mapping[Expr, str], words: bool) -> dict[Expr, str]:
    """The text of every node, in which its named parts go by their names."""
    texts = {}

    def text(node: Expr, args: list[tuple[str, int]]) -> tuple[str, int]:
        shown, binding = _text(node, args, words)
        texts[node] = shown if len(shown) <= _LONGEST else f"{shown[:_LONGEST]}..."
        return (names[node], _TIGHTEST) if node in names else (texts[node], binding)

    fold(roots, text)
    return texts


def _text(node: Expr, args: list[tuple[str, int]], words: bool) -> tuple[str, int]:
    """A node's text, and how tightly it binds."""

    def inside(arg: tuple[str, int], binding: int) -> str:
        return arg[0] if arg[1] >= binding else f"({arg[0]})"

    if node.op is Op.NUMBER:
        return plain(node.value), BINDING[Op.NEGATE] if node.value < 0 else _TIGHTEST
    if node.op is Op.REGIME:
        return f"regime {'is' if words else '=='} {node.name}", BINDING[Op.EQUALS]
    if node.op is Op.HISTORY:
        return f"{inside(args[0], _TIGHTEST)}[{args[1][0]}]", _TIGHTEST
    if node.op is Op.HTF:
        said = f"({args[0][0]} on the last closed {node.name} bar)" if words else f'HTF("{node.name}", {args[0][0]})'
        return said, _TIGHTEST
    if node.op in (Op.NOT, Op.NEGATE):
        return f"{'not ' if node.op is Op.NOT else '-'}{inside(args[0], _TIGHTEST)}", BINDING[node.op]
    if node.op in BINDING:
        binding = BINDING[node.op]
        tighter = BINDING[Op.NOT] if node.op is Op.OR else binding  # `and` inside `or` reads better in brackets
        parts = [inside(args[0], tighter), *(inside(arg, max(tighter, binding + 1)) for arg in args[1:])]
        return f" {_WORDS.get(node.op, node.op) if words else node.op} ".join(parts), binding
    if node.op is Op.CALL and TABLE[node.name].takes_source and node.args[0] == column("close"):
        args = args[1:]
    name = node.name or str(node.op)
    return f"{name}({', '.join(shown for shown, _ in args)})" if args else name, _TIGHTEST


def let_names(rule: Rule) -> dict[Expr, str]:
    """The script's name for each expression that has one and is more than a single word."""
    return {expr: name for name, expr in rule.lets.items() if expr.args}


def read_back(rule: Rule, values: Mapping[str, float] | None = None) -> str:
    """One sentence a line. With `values`, it describes that variant instead of the grid."""
    names = let_names(rule)
    lines = [f"{quoted(rule.name, 120)} starts with a capital of {plain(rule.capital)}."]
    for param in rule.params:
        span = f"runs from {plain(param.low)} to {plain(param.high)} in steps of {plain(param.step)}"
        tried = f"is {plain(values[param.name])}" if values else f"{span} (default {plain(param.default)})"
        lines.append(f"{param.name} {tried}.")
    holds = {direction: side.hold for direction, side in rule.sides.items() if side.signal_exit}
    texts = _described([*rule.expressions(), *holds.values()], names, True)
    meanings = [f"{name} means {texts[expr]}." for expr, name in names.items() if expr in texts]
    lines += meanings[:_MOST_LETS]
    if len(meanings) > _MOST_LETS:
        lines.append(f"The other {len(meanings) - _MOST_LETS} names mean what the script says.")
    for direction, side in rule.sides.items():
        lines += _side(direction, side, holds.get(direction), {**texts, **names})
    if rule.long and rule.short:
        lines.append("An opposite signal reverses the position; both signals on one bar cancel each other.")
    else:
        lines.append(f"It never goes {'short' if rule.long else 'long'}.")
    lines.append("Conditions are read at a bar's close, and orders fill at the next open, one position at a time.")
    whole = "\n".join(lines)
    return whole if len(whole) <= _WHOLE else f"{whole[:_WHOLE]}... (The rule is too long to read back whole.)"


def _side(direction: str, side: Side, hold: Expr | None, texts: Mapping[Expr, str]) -> list[str]:
    said = texts.__getitem__

    def amount(of: Amount) -> str:
        shown = f"({said(of.value)})" if of.value.op in BINDING else said(of.value)
        unit = {Measure.PERCENT: "%", Measure.RISK: "%", Measure.PRICE: " in price"}.get(of.measure, f" {of.measure}")
        return shown + unit

    size = amount(side.size) + " of equity" * (side.size.measure is not Measure.UNITS)
    if side.size.measure is Measure.RISK:
        size = f"the quantity that loses {size} at the nearest stop, but no more than all equity buys,"
    ways = [f"when {said(side.exit)}"] if side.exit else []
    if hold:
        ways.append(f"when it no longer holds that {said(hold)}")
    ways += [f"at a {name.replace('_', ' ')} of {amount(distance)}" for name, distance in side.distances.items()]
    if side.timeout:
        ways.append(f"after {said(side.timeout)} bars")
    lines = [
        f"Go {direction} with {size} when {said(side.entry)}.",
        f"Close a {direction} {'; or '.join(ways)}." if ways else f"A {direction} has no exit of its own.",
    ]
    if side.trailing_stop:
        lines.append("The trailing stop moves at each close, not inside a bar.")
    if side.distances and side.arm_next_bar:
        lines.append("Those distances are measured from the fill price and apply from the bar after the entry.")
    elif side.distances:
        lines.append("Those distances are measured from the signal bar's close and protect the entry bar itself.")
    if side.cooldown:
        lines.append(f"After a {direction} closes, entry signals are ignored for {said(side.cooldown)} bars.")
    return lines
