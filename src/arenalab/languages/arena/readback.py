"""The read-back: a rule in plain words, with every default stated, so that its author can check what it does."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple, assert_never

from arenalab.core.bars import plain
from arenalab.core.errors import quoted
from arenalab.indicators import TABLE
from arenalab.ir.expr import NEW_DAY, TICK, Expr, Op, column, fold, reference_names, walk
from arenalab.ir.rule import Rule
from arenalab.languages.arena.expressions import PRECEDENCE
from arenalab.languages.arena.readback_orders import rule_sentences, side_sentences
from arenalab.languages.arena.readback_references import reference_sentence

_COMPARISON_WORDS = {
    Op.BELOW: "is below",
    Op.AT_MOST: "is at most",
    Op.ABOVE: "is above",
    Op.AT_LEAST: "is at least",
    Op.EQUALS: "equals",
    Op.DIFFERS: "differs from",
}
_TIGHTEST = max(PRECEDENCE.values()) + 1
_MAX_EXPRESSION_LENGTH = 600  # characters
_MAX_LETS = 30
_MAX_TOTAL_LENGTH = 6000  # characters


class _Text(NamedTuple):
    """The text of an expression, with the precedence of its outermost operator."""

    text: str
    precedence: int = _TIGHTEST

    def bracketed(self, needed: int) -> str:
        """The text, in brackets if it binds less tightly than its place needs."""
        return self.text if self.precedence >= needed else f"({self.text})"


def describe(expr: Expr, names: Mapping[Expr, str] | None = None, words: bool = False) -> str:
    """The expression as ArenaScript, or with its comparisons in words. Parts in `names` go by those names.

    Text past 600 characters is cut, and ends in "...".
    """
    return _described([expr], names or {}, words)[expr]


def _described(roots: Iterable[Expr], names: Mapping[Expr, str], words: bool) -> dict[Expr, str]:
    """The text of every node, in which its named parts go by their names."""
    texts = {}

    def text(node: Expr, args: list[_Text]) -> _Text:
        shown, precedence = _text(node, args, words)
        texts[node] = shown if len(shown) <= _MAX_EXPRESSION_LENGTH else f"{shown[:_MAX_EXPRESSION_LENGTH]}..."
        return _Text(names[node]) if node in names else _Text(texts[node], precedence)

    fold(roots, text)
    return texts


def _text(node: Expr, args: list[_Text], words: bool) -> _Text:
    """A node's text, given the texts of its arguments."""
    match node.op:
        case Op.NUMBER:
            return _Text(plain(node.value), PRECEDENCE[Op.NEGATE] if node.value < 0 else _TIGHTEST)
        case Op.MULTIPLY if node.args[1] == column(TICK):  # in brackets, or a distance would take it for its own unit
            return _Text(f"({args[0].bracketed(_TIGHTEST)} ticks)")
        case Op.CLOCK_TEST if node.name == NEW_DAY:
            return _Text("a trading day begins", PRECEDENCE[Op.EQUALS]) if words else _Text(NEW_DAY)
        case Op.CLOCK_TEST if words:
            return _Text("the bar opens from {} to before {}".format(*node.name.split("-")), PRECEDENCE[Op.EQUALS])
        case Op.CLOCK_TEST:
            return _Text(f'SESSION("{node.name}")')
        case Op.PARAM | Op.COLUMN:
            return _Text(node.name)
        case Op.REGIME:
            return _Text(f"regime {'is' if words else '=='} {node.name}", PRECEDENCE[Op.EQUALS])
        case Op.HISTORY:
            return _Text(f"{args[0].bracketed(_TIGHTEST)}[{args[1].text}]")
        case Op.HTF:
            inner = args[0].text
            return _Text(f"({inner} on the last closed {node.name} bar)" if words else f'HTF("{node.name}", {inner})')
        case Op.ON:
            inner = args[0].text
            return _Text(f"({inner} on {node.name})" if words else f'ON("{node.name}", {inner})')
        case Op.NOT | Op.NEGATE:
            return _Text(f"{'not ' if node.op is Op.NOT else '-'}{args[0].bracketed(_TIGHTEST)}", PRECEDENCE[node.op])
        case Op.BELOW | Op.AT_MOST | Op.ABOVE | Op.AT_LEAST | Op.EQUALS | Op.DIFFERS:
            return _infix(node.op, _COMPARISON_WORDS[node.op] if words else node.op, args)
        case Op.CROSSES_ABOVE | Op.CROSSES_BELOW | Op.AND | Op.OR | Op.ADD | Op.SUBTRACT | Op.MULTIPLY | Op.DIVIDE:
            return _infix(node.op, node.op, args)
        case Op.CALL:
            default_source = TABLE[node.name].takes_source and node.args[0] == column("close")
            return _call(TABLE[node.name].written_as or node.name, args[1:] if default_source else args)
        case Op.ABS | Op.MIN | Op.MAX | Op.SQRT | Op.LOG | Op.FLOOR | Op.CHOOSE | Op.IF:
            return _call(node.op, args)
        case Op.LONGER | Op.CLOSED | Op.OTHER | Op.RECORD | Op.INVALID | Op.REQUEST | Op.STEPPED | Op.TIME | Op.APPLIED:
            return _call(node.name or node.op, args)  # no ArenaScript can spell these
        case _:
            assert_never(node.op)


def _infix(op: Op, symbol: str, args: list[_Text]) -> _Text:
    precedence = PRECEDENCE[op]
    needed = PRECEDENCE[Op.NOT] if op is Op.OR else precedence  # `and` inside `or` reads better in brackets
    parts = [args[0].bracketed(needed), *(arg.bracketed(max(needed, precedence + 1)) for arg in args[1:])]
    return _Text(f" {symbol} ".join(parts), precedence)


def _call(name: str, args: list[_Text]) -> _Text:
    return _Text(f"{name}({', '.join(arg.text for arg in args)})" if args else str(name))


def let_names(rule: Rule) -> dict[Expr, str]:
    """The script's name for each expression that has one and is more than a single word."""
    return {expr: name for name, expr in rule.lets.items() if expr.args}


def read_back(rule: Rule, values: Mapping[str, float] | None = None, by_date: Mapping[str, bool] | None = None) -> str:
    """The rule in plain words, one sentence a line. With `values`, it describes that variant instead of the grid.

    `by_date` says, for each reference whose dataset is known, whether its bars count only from the next date.
    """
    names = let_names(rule)
    lines = [f"{quoted(rule.name, 120)} starts with a capital of {plain(rule.capital)}."]
    for param in rule.params:
        span = f"runs from {plain(param.low)} to {plain(param.high)} in steps of {plain(param.step)}"
        tried = f"is {plain(values[param.name])}" if values else f"{span} (default {plain(param.default)})"
        lines.append(f"{param.name} {tried}.")
    holds = {direction: side.hold for direction, side in rule.sides.items() if side.signal_exit}
    known = (
        {node: plain(values[node.name]) for node in walk(rule.expressions()) if node.op is Op.PARAM} if values else {}
    )
    texts = _described([*rule.expressions(), *holds.values()], names | known, True)
    meanings = [f"{name} means {texts[expr]}." for expr, name in names.items() if expr in texts]
    lines += meanings[:_MAX_LETS]
    if len(meanings) > _MAX_LETS:
        lines.append(f"The other {len(meanings) - _MAX_LETS} names mean what the script says.")
    for direction in rule.sides:
        lines += side_sentences(rule, direction, holds.get(direction), {**texts, **names, **known})
    lines += rule_sentences(rule)
    lines += [reference_sentence(name, (by_date or {}).get(name)) for name in reference_names(rule.expressions())]
    whole = "\n".join(lines)
    return (
        whole
        if len(whole) <= _MAX_TOTAL_LENGTH
        else f"{whole[:_MAX_TOTAL_LENGTH]}... (The rule is too long to read back whole.)"
    )
