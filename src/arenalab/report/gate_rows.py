"""A proof's gates as people read them. The terminal, the reports and the dashboard all show these names and units."""

import operator
from collections.abc import Sequence
from typing import NamedTuple

from arenalab.core.units import Unit, in_unit
from arenalab.judge.models import Gate

_COMPARISONS = {"at least": operator.ge, "above": operator.gt, "under": operator.lt, "at most": operator.le}


class GateLabel(NamedTuple):
    """How a gate is shown."""

    title: str
    unit: Unit = Unit.RATIO
    needs: str = ""  # how its value must compare with its threshold
    other_condition: str = ""  # what else decides it, if anything


_TRAINING_LABELS = {
    "expected_events": GateLabel("Independent trades expected", Unit.COUNT, "at least"),
    "training_edge": GateLabel("Training score", Unit.RATIO, "above", "It also needs a profit after costs."),
    "deflated_sharpe": GateLabel("Beats luck (deflated Sharpe)", Unit.SHARE, "at least"),
    "pbo": GateLabel("Chance of overfitting (PBO)", Unit.SHARE, "under"),
    "validation": GateLabel("Score late in training", Unit.RATIO, "above"),
}
# A gate that is missing here is shown by its own name, with its meaning as a note.
GATE_LABELS = _TRAINING_LABELS | {
    "significance": GateLabel("Sealed score", Unit.RATIO, "at least"),
    "not_one_event": GateLabel("Score without the most volatile stretch", Unit.RATIO, "at least"),
    "fills_at_close": GateLabel("Score with exits at the close", Unit.RATIO, "at least"),
    "real_fills": GateLabel("Real fills (score one bar late)", Unit.RATIO, "at least"),
    "profitable": GateLabel("Return after costs", Unit.RETURN, "above"),
    "cost_margin": GateLabel("Return at twice the costs", Unit.RETURN, "above"),
    "ambiguous_exits": GateLabel("Return with unclear exits as stops", Unit.RETURN, "above"),
    "beats_buy_and_hold": GateLabel("Sharpe against buy-and-hold", Unit.RATIO, "above"),
    "independent_events": GateLabel("Independent trades", Unit.COUNT, "at least"),
    "folds": GateLabel("Parts of the period with a gain", Unit.COUNT, "at least"),
    "seal_budget": GateLabel("Openings used", Unit.COUNT, "at most"),
}


class GateRow(NamedTuple):
    """A gate with its numbers as text. `note` is empty if those two numbers explain its outcome."""

    name: str
    title: str
    on_training: bool
    passed: bool | None
    value: str
    needed: str
    meaning: str
    note: str


def _label(name: str) -> GateLabel:
    return GATE_LABELS.get(name) or GateLabel(name.replace("_", " ").capitalize())


def gate_rows(gates: Sequence[Gate], pbo: float | None, loss_share: float | None) -> list[GateRow]:
    """A row for each gate of a proof with this `pbo` and `loss_share`."""
    return [_overfitting_row(gate, pbo, loss_share) if gate.name == "pbo" else _row(gate) for gate in gates]


def _row(gate: Gate) -> GateRow:
    label, value, threshold = _label(gate.name), gate.value, gate.threshold
    shown, needed, explained = in_unit(value, label.unit), in_unit(threshold, label.unit), gate.passed is None
    if value is not None and threshold is not None:
        explained = label.needs in _COMPARISONS and _COMPARISONS[label.needs](value, threshold) == gate.passed
        if shown == needed and value != threshold:  # rounding would hide on which side of the threshold it lies
            shown = f"just {'over' if value > threshold else 'under'} {shown}"
    needed = "-" if threshold is None else f"{label.needs} {'0' if threshold == 0 else needed}".strip()
    note = "" if explained else (value is not None and label.other_condition) or gate.meaning
    return GateRow(
        gate.name, label.title, gate.name in _TRAINING_LABELS, gate.passed, shown, needed, gate.meaning, note
    )


def _overfitting_row(gate: Gate, pbo: float | None, loss_share: float | None) -> GateRow:
    """The gate passes on either of two figures, and its row has the one that passed."""
    if gate.value is None:
        return _row(gate)._replace(note="Too few variants were tried to measure it.")
    if pbo is None or loss_share is None or not (gate.passed and pbo >= (gate.threshold or 0) > loss_share):
        return _row(gate)
    note = (
        f"The best variant on one half of training ranks below the median on the other half {pbo:.1%} of the time, but "
        f"loses money there only {loss_share:.1%} of the time. Either figure passes the gate."
    )
    return _row(gate.model_copy(update={"value": loss_share}))._replace(note=note)


def with_gate_title(reason: str) -> str:
    """A reason that begins with a gate's name, with that gate's title in its place."""
    name, colon, rest = reason.partition(": ")
    return f"{_label(name).title}{colon}{rest}" if colon and name.isidentifier() and name.islower() else reason
