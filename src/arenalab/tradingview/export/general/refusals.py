"""The combinations of order forms that Pine cannot say."""

from arenalab.core.errors import Code, LabError, Note
from arenalab.core.times import Timeframe
from arenalab.ir.expr import reference_names
from arenalab.ir.rule import Rule, Side
from arenalab.tradingview.export.references import unpaired


def exits_at_levels(side: Side) -> bool:
    """Whether the side has a stop or a target of any kind."""
    return bool(side.every_distance or side.exit_levels)


def enters_at_close(rule: Rule) -> bool:
    """Whether the rule's Pine needs `process_orders_on_close`."""
    return any(side.entry_at_close for side in rule.sides.values())


def export_warnings(rule: Rule, timeframe: Timeframe | None) -> list[Note]:
    """A warning if the rule's export would be refused. `timeframe` is that of the traded bars, where it is known."""
    if rule.language == "pine":
        return []
    names = reference_names(rule.expressions())
    errors = [refusal(rule), *(unpaired(name, timeframe) for name in names if timeframe)]
    return [
        Note("script.not_exportable", f"The rule can be judged, but not exported. {each.message} {each.hint}")
        for each in errors
        if each
    ][:1]


def refusal(rule: Rule) -> LabError | None:
    """Why no Pine script makes the rule's trades, or None if one does."""
    sides = rule.sides
    if enters_at_close(rule) and not all(side.entry_at_close for side in sides.values()):
        return LabError(
            Code.EXPORT_UNSUPPORTED,
            "Pine cannot combine 'fill: close' in one entry section with an entry that fills later in the other, "
            "because a strategy fills either all its entries at the close or none.",
            "Give both entry sections 'fill: close', or neither, or make each side a rule of its own.",
        )
    for name, side in sides.items():
        if rule.pyramiding > 1 and side.priced and exits_at_levels(side):
            return LabError(
                Code.EXPORT_UNSUPPORTED,
                f"Pine cannot combine pyramiding with a {'limit' if side.limit else 'stop'} entry and a stop or target "
                f"for {name}s, because it cannot cancel the order to add when the position closes inside a bar.",
                "Remove pyramiding, enter at the next open, or leave only by conditions, a timeout or flat_at.",
            )
    return None
