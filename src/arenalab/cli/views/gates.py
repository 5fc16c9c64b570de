"""The table of a proof's gates, with a plain name and a unit for each."""

import operator
from collections.abc import Sequence
from typing import NamedTuple

from rich.text import Text

from arenalab.cli.terminal import Output, Row
from arenalab.cli.views import formats
from arenalab.cli.views.formats import Fields
from arenalab.core.units import Unit

_COMPARISONS = {"at least": operator.ge, "above": operator.gt, "under": operator.lt, "at most": operator.le}


class GateLabel(NamedTuple):
    """How a gate is shown."""

    title: str
    unit: Unit = Unit.RATIO
    needs: str = ""  # how its value must compare with its threshold
    other_condition: str = ""  # what else decides it, if anything


# A gate that is missing here is shown by its own name, with its meaning under the table.
GATE_LABELS = {
    "expected_events": GateLabel("Independent trades expected", Unit.COUNT, "at least"),
    "training_edge": GateLabel("Training score", Unit.RATIO, "above", "It also needs a profit after costs."),
    "deflated_sharpe": GateLabel("Beats luck (deflated Sharpe)", Unit.SHARE, "at least"),
    "pbo": GateLabel(
        "Overfitting (PBO, or loss share)",
        Unit.SHARE,
        "under",
        "It also passes if the variants that win on one half of training mostly make money on the other half.",
    ),
    "validation": GateLabel("Score late in training", Unit.RATIO, "above"),
    "significance": GateLabel("Sealed score", Unit.RATIO, "at least"),
    "not_one_event": GateLabel("Score without the most volatile stretch", Unit.RATIO, "at least"),
    "fills_at_close": GateLabel("Score with exits at the close", Unit.RATIO, "at least"),
    "real_fills": GateLabel("Score with suspect opens skipped", Unit.RATIO, "at least"),
    "cost_margin": GateLabel("Return at twice the costs", Unit.RETURN, "above"),
    "profitable": GateLabel("Return after costs", Unit.RETURN, "above"),
    "ambiguous_exits": GateLabel("Return with unclear exits as stops", Unit.RETURN, "above"),
    "beats_buy_and_hold": GateLabel("Sharpe against buy-and-hold", Unit.RATIO, "above"),
    "independent_events": GateLabel("Independent trades", Unit.COUNT, "at least"),
    "folds": GateLabel("Parts of the period with a gain", Unit.COUNT, "at least"),
    "seal_budget": GateLabel("Openings used", Unit.COUNT, "at most"),
}


def _label(name: str) -> GateLabel:
    return GATE_LABELS.get(name) or GateLabel(formats.label(name))


def show_gates(output: Output, gates: Sequence[Fields]) -> None:
    """The gates that were run. Where the two numbers do not explain a gate's outcome, a note follows."""
    rows: list[Row] = []
    footnotes = []
    for gate in (gate for gate in gates if gate["passed"] is not None):
        label, value, threshold = _label(gate["name"]), gate["value"], gate["threshold"]
        compare = _COMPARISONS.get(label.needs)
        explained = compare and None not in (value, threshold) and compare(value, threshold) == gate["passed"]
        if not explained:
            footnotes.append(f"* {label.title}: {(value is not None and label.other_condition) or gate['meaning']}")
        shown, needed = formats.number(value, label.unit), formats.number(threshold, label.unit)
        if shown == needed and value != threshold:  # rounding would hide on which side of the threshold it lies
            shown = f"just {'over' if value > threshold else 'under'} {shown}"
        needed = "0" if threshold == 0 else needed
        outcome = Text("pass", "green") if gate["passed"] else Text("FAIL", "bold red")
        rows.append([label.title + " *" * (not explained), outcome, shown, f"{label.needs} {needed}".strip()])
    output.table(["Gate", "Result", "Value", "Needed"], rows, text_columns=2)
    if skipped := len(gates) - len(rows):
        footnotes.append(f"The {skipped} gates on the sealed bars were not run.")
    output.paragraph("\n".join(footnotes))


def with_gate_title(reason: str, gates: Sequence[Fields]) -> str:
    """A reason that begins with a gate's name, with that gate's title in its place."""
    name, colon, rest = reason.partition(": ")
    return f"{_label(name).title}{colon}{rest}" if any(gate["name"] == name for gate in gates) else reason
