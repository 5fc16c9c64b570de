"""Writes the Pine that plots the rule's stop and target, and raises an alert when it sends an entry or an exit."""

import re
from collections.abc import Iterator, Sequence

from arenalab.passes.tier import tier
from arenalab.tradingview.export.literals import comment, string
from arenalab.tradingview.export.spec import ExportSpec

_COLORS = {"Stop": "red", "Trailing stop": "orange", "Target": "green"}


def alert_lines(spec: ExportSpec, orders: Sequence[str]) -> list[str]:
    """The block that follows the checks. It only reads variables of the order code, whose lines are `orders`."""
    declared = set(re.findall(r"^float (\w+) =", "\n".join(orders), re.MULTILINE))
    fast = tier(spec.rule) == "fast"
    lines = [comment("Levels and alerts. They change no trade. A level is drawn on the bar whose close set it.")]
    plots = [
        f"plot(labLevels and {held} ? {variable} : na, {string(title)}, color=color.{color}, style=plot.style_linebr)"
        for title, color, held, variable in _levels(spec, fast)
        if variable in declared
    ]
    if plots:
        lines += ['bool labLevels = input.bool(true, "Plot the stop and the target")', *plots]
    events = {"leaving": "close the position at the next open"}
    if any(line.startswith("bool closingNow") for line in orders):
        events["closingNow"] = "close the position now"
    for name, side in spec.rule.sides.items():
        when = "with a waiting order" if side.priced else "now" if side.entry_at_close else "at the next open"
        test = f"entering and want {'>' if name == 'long' else '<'} 0" if fast else f"{name}Going"
        events[test] = f"go {name} {when}"
    for test, text in events.items():
        lines += [f"if {test}", f"    alert({string(f'arenalab: {text}')}, alert.freq_all)"]
    return lines


def _levels(spec: ExportSpec, fast: bool) -> Iterator[tuple[str, str, str, str]]:
    """Each level that the order code may have: its title, its colour, when it is in force, and its variable."""
    if fast:
        for title, variable in (("Stop", "stopAt"), ("Trailing stop", "trailAt"), ("Target", "targetAt")):
            yield title, _COLORS[title], "staying", variable
        return
    for name in spec.rule.sides:
        held = f"staying and side {'>' if name == 'long' else '<'} 0"
        for title, variable in (("Stop", f"{name}ExitStop"), ("Target", f"{name}ExitLimit")):
            yield f"{title} of a {name}", _COLORS[title], held, variable
