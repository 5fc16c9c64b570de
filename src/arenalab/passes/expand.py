"""Expands formulas and HTF, until only columns, arithmetic, comparisons and the indicator table's loops remain."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache

from arenalab.core.bars import Bars
from arenalab.indicators import TABLE, Role
from arenalab.indicators.table import ROLES
from arenalab.ir.expr import BLENDS, NEW_DAY, REGIMES, Expr, Kind, Op, column, fold, number, record, rewrite, walk
from arenalab.ir.program_series import request_of
from arenalab.ir.rule import Rule
from arenalab.languages.arena.expressions import Scope, parse_expression
from arenalab.languages.arena.sessions import session_formula
from arenalab.languages.arena.tokens import tokenize

_PLACEHOLDERS = {Role.SERIES: Op.COLUMN, Role.CONDITION: Op.REGIME}
"""The leaf that stands for a formula's argument, and has its kind. A param stands for any other."""


@cache
def formula_body(text: str, arguments: tuple[str, ...] = ()) -> Expr:
    """The parsed text of a formula. Each argument becomes a leaf with its name: a param, unless it varies by bar."""
    placeholders = {
        name: Expr(_PLACEHOLDERS.get(ROLES.get(name, Role.NUMBER), Op.PARAM), name=name) for name in arguments
    }
    scope = Scope(placeholders, formula=True)
    body = parse_expression(tokenize(text), scope)
    if scope.problems:
        raise ValueError(f"the formula {text!r} is wrong: {scope.problems}")
    return body


def as_series(expr: Expr) -> Expr:
    """The expression with a value on every bar, even if it is a constant."""
    if expr.kind is not Kind.CONSTANT:
        return expr
    return Expr(Op.ADD, (Expr(Op.MULTIPLY, (number(0), column("close"))), expr))


def _without_gaps(source: Expr) -> Expr:
    """An indicator's source with its gaps filled: wherever it turns undefined, it keeps its last defined value."""
    if source.name == "hold" and source.op is Op.CALL:
        return source
    source = as_series(source)
    if source.op is Op.IF and all(arg.op is Op.NUMBER for arg in source.args[1:]):
        return source
    return Expr(Op.CALL, (source,), "hold") if source.has_holes else source


def definition(node: Expr) -> Expr | None:
    """What a formula call, a blend of prices, a regime or a clock test stands for, one level down. Else None."""
    return _substituted(node, lambda part: part)


def _substituted(node: Expr, change: Callable[[Expr], Expr]) -> Expr | None:
    """The node's formula with the node's arguments put in, or None if it has no formula.

    `change` is applied to the formula's own nodes, and not to the arguments.
    """
    names: tuple[str, ...] = ()
    if node.op is Op.CALL:
        text, names = TABLE[node.name].formula, tuple(argument.name for argument in TABLE[node.name].arguments)
    elif node.op is Op.CLOCK_TEST:
        text = "date != date[1]" if node.name == NEW_DAY else session_formula(node.name)
    else:
        text = {Op.COLUMN: BLENDS, Op.REGIME: REGIMES}.get(node.op, {}).get(node.name)
    if not text:
        return None
    body, given = formula_body(text, names), dict(zip(names, node.args, strict=True))

    def substitute(part: Expr, args: list[Expr]) -> Expr:
        is_placeholder = part.op in (Op.PARAM, *_PLACEHOLDERS.values()) and part.name in given
        return given[part.name] if is_placeholder else change(part.with_args(args))

    return fold([body], substitute)[body]


def _on_higher_timeframe(inner: Expr, timeframe: str) -> Expr:
    """The expression computed on the bars of a higher timeframe, then mapped back to the dataset's own bars.

    A condition is mapped back as 1 or 0, and compared with 0 there.
    """
    higher = rewrite(inner, lambda node: Expr(Op.LONGER, (node,), timeframe) if node.op is Op.COLUMN else node)
    if inner.kind is not Kind.CONDITION:
        return Expr(Op.CLOSED, (higher,), timeframe)
    one_or_zero = Expr(Op.IF, (higher, number(1), number(0)))
    return Expr(Op.ABOVE, (Expr(Op.CLOSED, (one_or_zero,), timeframe), number(0)))


def _on_other_market(inner: Expr, name: str) -> Expr:
    """The expression computed on another dataset's bars. A condition comes back as 1 or 0, and is compared with 0."""
    params = tuple(node for node in walk([inner]) if node.op is Op.PARAM)
    if inner.kind is not Kind.CONDITION:
        return Expr(Op.OTHER, params, name, inner=inner)
    one_or_zero = Expr(Op.IF, (inner, number(1), number(0)))
    return Expr(Op.ABOVE, (Expr(Op.OTHER, params, name, inner=one_or_zero), number(0)))


@lru_cache(maxsize=4096)
def _expanded_node(node: Expr) -> Expr:
    """Expand a node whose arguments are already expanded."""
    if node.op is Op.HTF:
        return _on_higher_timeframe(node.args[0], node.name)
    if node.op is Op.ON:
        return _on_other_market(node.args[0], node.name)
    if node.op is Op.CALL and node.name != "hold":
        roles = (argument.role for argument in TABLE[node.name].arguments)
        pairs = zip(node.args, roles, strict=True)
        node = node.with_args([_without_gaps(arg) if role is Role.SERIES else arg for arg, role in pairs])
    return _substituted(node, _expanded_node) or node


@lru_cache(maxsize=256)
def expand(expr: Expr) -> Expr:
    """The expression as the engine computes it, with every formula, blend, regime, HTF and ON written out."""
    return rewrite(expr, _expanded_node)


def columns_read(rule: Rule, bars: Bars | None = None) -> set[str]:
    """The bar and clock columns of its own market that the rule depends on. A Pine rule needs `bars`."""
    read = rule.expressions() if bars is None else rule.reads(bars)
    return {node.name for node in own_market_nodes([expand(record(read))]) if node.op is Op.COLUMN}


def own_market_nodes(roots: Iterable[Expr]) -> Iterator[Expr]:
    """Every node of some expressions, with those that a request computes on longer bars of the same market."""
    for node in walk(roots):
        yield node
        if node.op is Op.REQUEST and node.inner and not request_of(node).symbol:
            yield from own_market_nodes([expand(node.inner)])
