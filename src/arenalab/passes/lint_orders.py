"""Warnings about order forms that are valid, but do nothing or the opposite of what their author meant."""

from collections.abc import Iterator, Mapping

from arenalab.core.bars import plain
from arenalab.core.errors import Note, quoted
from arenalab.core.times import Timeframe
from arenalab.indicators import TABLE
from arenalab.ir.arithmetic import constant
from arenalab.ir.expr import MIRRORED, Expr, Kind, Op, column, fold, walk
from arenalab.ir.fingerprint import bind
from arenalab.ir.position import ENTRY_PRICE
from arenalab.ir.rule import Amount, Measure, Rule, Side
from arenalab.languages.arena.readback import describe, let_names

WAY_OF_LEVEL = {"limit": -1, "stop": 1, "stop_at": -1, "target_at": 1}
"""Whether each of a long's levels belongs above the market (1) or below it (-1). A short's are the reverse."""
_KNOWN_WAYS = {column("close"): 0, ENTRY_PRICE: 0, column("high"): 1, column("low"): -1}
_EXTREMES = {"HIGHEST": 1, "LOWEST": -1}


def order_notes(rule: Rule) -> list[Iterator[Note]]:
    """Each kind of warning, at the default values."""
    kinds = (_wrong_sides, _not_mirrored, _idle_leverage, _beyond_the_target, _never_closed, _flat_on_long_bars)
    return [kind(rule) for kind in kinds]


def wrong_side_text(rule: Rule, direction: str, name: str, how_often: str = "") -> str:
    """What follows from a level that lies on the wrong side of the market, and what was probably meant."""
    side, way = rule.sides[direction], WAY_OF_LEVEL[name] * (1 if direction == "long" else -1)
    shown = quoted(describe(side.levels[name], let_names(rule)), 80)
    if name == "stop":
        then = "the order fills at the next open. This stop opens a trade: to limit a loss, use stop_loss or stop_at."
    elif name == "limit":
        then = "the order fills at the next open, unless that gaps past it. To enter on a breakout, use stop."
    elif rule.long and rule.short and rule.long.exit_levels.get(name) == rule.short.exit_levels.get(name):
        then = "the trade closes at once. exit applies to both sides as written: give shorts their own short_exit."
    else:
        then = f"the trade closes at once. Put it {'above' if way > 0 else 'below'} the market."
    return f"A {direction}'s {name}, {shown}, lies {'below' if way > 0 else 'above'} the market{how_often}, so {then}"


def _way(node: Expr, args: list[int | None]) -> int | None:
    """1 if a value is never below the market, -1 if never above, 0 if it is the market, and None if that is unknown."""
    if node in _KNOWN_WAYS:
        return _KNOWN_WAYS[node]
    if node.op is Op.CALL and node.name in _EXTREMES:
        return _EXTREMES[node.name] if args[0] in (0, _EXTREMES[node.name]) else None
    if node.op not in (Op.ADD, Op.SUBTRACT, Op.MULTIPLY):
        return None
    at = int(args[0] is None and node.op is not Op.SUBTRACT)
    start, other = args[at], node.args[1 - at]
    if node.op is Op.MULTIPLY:
        step = (other.value > 1) - (other.value < 1) if other.op is Op.NUMBER else None
    else:
        step = (1 if node.op is Op.ADD else -1) if _is_a_width(other) else None
    return step if start in (0, step) else None


def _is_a_width(node: Expr) -> bool:
    """Whether a value is never below 0, as a number of ticks or a multiple of ATR is."""
    if node.op is Op.MULTIPLY:
        return all(map(_is_a_width, node.args))
    if node.op is Op.CALL:
        return TABLE[node.name].bounds[0] >= 0
    return node.value > 0 if node.op is Op.NUMBER else node.op in (Op.COLUMN, Op.ABS)


def _wrong_sides(rule: Rule) -> Iterator[Note]:
    for direction, side in rule.sides.items():
        for name, written in side.levels.items():
            level = bind(written, rule.defaults)
            caps_a_stop = name == "limit" and side.stop
            # An exit of a waiting order belongs beside that order's level, wherever the close is.
            beside_an_order = name in side.exit_levels and side.priced and ENTRY_PRICE not in walk([level])
            wrong = -WAY_OF_LEVEL[name] * (1 if direction == "long" else -1)
            if not (caps_a_stop or beside_an_order) and fold([level], _way)[level] == wrong:
                yield Note("script.wrong_side", wrong_side_text(rule, direction, name))


def _not_mirrored(rule: Rule) -> Iterator[Note]:
    """A gain for a long is a loss for a short."""
    if not (rule.long and rule.short and rule.long.exit and rule.long.exit == rule.short.exit):
        return
    signed: dict[Expr, bool] = fold(
        [rule.long.exit], lambda node, args: node == ENTRY_PRICE or (any(args) and node.op is not Op.ABS)
    )
    if tests := [node for node, does in signed.items() if does and node.op in MIRRORED]:
        yield Note(
            "script.not_mirrored",
            f"{quoted(describe(tests[0], let_names(rule)), 80)} closes shorts as written too, so a long's gain is a "
            "short's loss. Give shorts their own short_exit, or use take_profit and stop_loss, which are mirrored.",
        )


def _fixed(amount: Amount | None, values: Mapping[str, float]) -> float | None:
    """An amount's number, if it is the same on every bar."""
    return float(constant(amount.value, values)) if amount and amount.value.kind is Kind.CONSTANT else None


def _idle_leverage(rule: Rule) -> Iterator[Note]:
    sizes = [side.size for side in rule.sides.values()]
    if (
        rule.leverage > 1
        and all(
            size.measure is Measure.PERCENT and size.value.op is Op.NUMBER and size.value.value <= 100 for size in sizes
        )
        and rule.pyramiding == 1
    ):
        message = "leverage is only a cap, and no size here passes 100% of equity. To trade larger, write"
        yield Note("script.no_effect", f"{message} 'size: {plain(100 * rule.leverage)}%' in the entry section.")


def _beyond_the_target(rule: Rule) -> Iterator[Note]:
    for side in rule.sides.values():
        if not side.take_profit or (target := _fixed(side.take_profit, rule.defaults)) is None:
            continue
        for name, amount in side.every_distance:
            comparable = name in ("breakeven", "scale_out") and amount.measure is side.take_profit.measure
            if comparable and (_fixed(amount, rule.defaults) or 0) > target:
                at = " at the default values" * bool(rule.params)
                yield Note("script.no_effect", f"{name} lies beyond take_profit{at}, which closes the trade first.")


def _has_only_parts(side: Side, values: Mapping[str, float]) -> bool:
    others = (side.exit, side.signal_exit, side.distances, side.exit_levels, side.timeout, side.flat_at)
    shares = sum(float(constant(part.share, values)) for part in side.scale_outs)
    return bool(side.breakeven or 0 < shares < 100) and not any(others)


def _never_closed(rule: Rule) -> Iterator[Note]:
    if len(rule.sides) == 1 and all(_has_only_parts(side, rule.defaults) for side in rule.sides.values()):
        yield Note(
            "script.no_exit",
            "scale_out and breakeven act only after a gain, and the rule has no other exit, so a position may stay "
            "open for good. Add a stop_loss, a timeout, a condition or 'signal_exit: on_entry_failure'.",
        )


def _flat_on_long_bars(rule: Rule) -> Iterator[Note]:
    has_flat_at = any(side.flat_at for side in rule.sides.values())
    if has_flat_at and rule.timeframe and not Timeframe.parse(rule.timeframe).intraday:
        yield Note(
            "script.timeframe",
            f"Every {rule.timeframe} bar ends at or after flat_at, so the rule never enters. Use shorter bars, or "
            "leave at the entry bar's close with 'condition: bars_held >= 1' and 'fill: close' in the exit section.",
        )
