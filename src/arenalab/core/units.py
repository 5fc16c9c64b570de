"""Labels and units for the numbers in results, so that whatever shows a number need not guess what it measures."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import get_type_hints


class Unit(Enum):
    """What a number measures. Returns and shares are stored as fractions: 0.05 is 5%."""

    RETURN = auto()  # a gain or a loss over a whole period
    MEAN_RETURN = auto()  # an average gain or loss over a few bars, which is usually well under 1%
    SHARE = auto()  # a part of a whole, such as of all trades or of the peak equity
    RATIO = auto()  # a number with no unit, such as a Sharpe ratio or a score
    COUNT = auto()  # a number of bars, trades or the like
    P_VALUE = auto()  # the chance that luck does as well


@dataclass(frozen=True)
class FieldUnit:
    """Describes a field, as in `Annotated[float, FieldUnit("Win rate", Unit.SHARE)]`. It changes no JSON or schema.

    `short` is the heading of a narrow column, where `label` is too long for one.
    """

    label: str
    unit: Unit
    short: str = ""


def figures(model: type) -> dict[str, FieldUnit]:
    """The fields of a dataclass that are annotated with a `FieldUnit`, by name and in their order."""
    return {
        name: note
        for name, annotation in get_type_hints(model, include_extras=True).items()
        for note in getattr(annotation, "__metadata__", ())
        if isinstance(note, FieldUnit)
    }
