"""Writes the Pine that settles which order fills when one price reaches both a long's and a short's.

It is not known which of them TradingView takes first, so the export sends orders of which a price reaches only one.
The Lab fills the order whose level the price has passed further, and the long on a tie. An order that still waits for
its stop to turn on its limit comes last.
"""

from collections.abc import Iterator

from arenalab.ir.rule import Side
from arenalab.tradingview.export.general.sides import block, tightest
from arenalab.tradingview.export.literals import comment


def _is_only(name: str, side: Side, kind: str) -> list[str] | None:
    """The conditions under which the side's order is a plain `Stop` or `Limit`. None if it never is."""
    if kind == "Stop":
        return None if side.limit else []
    return [f"na({name}Stop)"] * bool(side.stop) if side.limit else None


def rival_lines(long: Side, short: Side) -> Iterator[str]:
    """Declare `longSent` and `shortSent`, and put the levels to send in `longStopNow` and the like."""
    for name, side in (("long", long), ("short", short)):
        yield f"bool {name}Sent = {name}Steps > 0"
        yield from (f"{name}{kind}Now := {name}{kind}" for kind in ("Stop", "Limit") if kind.lower() in side.levels)
    long_stop, long_limit = (_is_only("long", long, kind) for kind in ("Stop", "Limit"))
    short_stop, short_limit = (_is_only("short", short, kind) for kind in ("Stop", "Limit"))
    lines: list[str] = []

    def case(test: str, conditions: list[list[str] | None], *body: str) -> None:
        if None not in conditions:
            lines.extend(block(" and ".join([*(each for part in conditions for each in part or ()), test]), body))

    # Of a limit and a stop on the same side of the price, the nearer always fills first.
    case("longLimit >= shortStop", [long_limit, [] if short.stop else None], "shortSent := false")
    case("longLimit < shortStop", [long_limit, short_stop], "longSent := false")
    case("longStop <= shortLimit", [long_stop, short_limit], "shortSent := false")
    passed = f"longStop {'>=' if long.limit else '>'} shortLimit"
    case(passed, [[] if long.stop else None, short_limit], "longSent := false")
    # Two stops or two limits that overlap fill at the open, which picks one by its side of their middle.
    for kind, orders, overlap, way in (
        ("Stop", [long_stop, short_stop], "<=", 1),
        ("Limit", [long_limit, short_limit], ">=", -1),
    ):
        case(
            f"long{kind} {overlap} short{kind}",
            orders,
            f"long{kind}Now := roundAway((long{kind} + short{kind}) / 2 / TICK, {way}) * TICK",
            f"short{kind}Now := long{kind}Now {'-' if way > 0 else '+'} TICK",
        )
    # An order that waits for its stop leaves to a plain one the opens that would fill both.
    for name, side, other, way, other_stop, other_limit in (
        ("long", long, "short", 1, short_stop, short_limit),
        ("short", short, "long", -1, long_stop, long_limit),
    ):
        waits: list[str] | None = [] if side.stop and side.limit else None
        plus, minus = ("+", "-") if way > 0 else ("-", "+")
        for kind, rival, edge, tighter in (
            ("Stop", other_stop, f"{other}Stop {plus} TICK", way),
            ("Limit", other_limit, f"{other}Limit {minus} TICK", -way),
        ):
            level = f"{name}{kind}"
            case(f"not na({name}Stop)", [waits, rival], f"{level}Now := {tightest([level, edge], tighter)}")
    if lines:
        yield comment("No price may fill both entry orders at once.")
        yield from block("longSent and shortSent", lines)
