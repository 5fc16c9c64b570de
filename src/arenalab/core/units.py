"""Labels and units for the numbers in results, so that whatever shows a number need not guess what it measures."""

from dataclasses import dataclass
from enum import Enum, auto
from functools import cache
from typing import assert_never, get_type_hints

from arenalab.core.notices import percent


class Unit(Enum):
    """What a number measures. Returns and shares are stored as fractions: 0.05 is 5%."""

    RETURN = auto()  # a gain or a loss over a whole period
    MEAN_RETURN = auto()  # an average gain or loss over a few bars, which is usually well under 1%
    SHARE = auto()  # a part of a whole, such as of all trades or of the peak equity
    RATIO = auto()  # a number with no unit, such as a Sharpe ratio or a score
    COUNT = auto()  # a number of bars, trades or the like
    P_VALUE = auto()  # the chance that luck does as well
    MONEY = auto()  # an amount in the quote currency
    MULTIPLE = auto()  # so many times the equity


def in_unit(value: float | None, unit: Unit) -> str:
    """A number as the terminal and the reports show it, or a dash if it is undefined."""
    if value is None:
        return "-"
    match unit:
        case Unit.RETURN:
            return percent(value)
        case Unit.MEAN_RETURN:
            return f"{value:+.3%}" if abs(value) < 0.1 else percent(value)
        case Unit.SHARE:
            return f"{value:,.1%}"
        case Unit.RATIO:
            return f"{value:,.2f}" if abs(value) < 1e6 else f"{value:.2g}"
        case Unit.COUNT:
            return f"{value:,.1f}".removesuffix(".0")
        case Unit.P_VALUE:
            return "<0.001" if value < 0.001 else f"{value:.3f}"
        case Unit.MONEY:
            usual = 0.1 <= abs(value) < 1e9 or not value
            return f"{value:,.{0 if abs(value) >= 1e6 else 2}f}" if usual else f"{value:.3g}"
        case Unit.MULTIPLE:
            return f"{in_unit(value, Unit.RATIO)}x"
        case _:
            assert_never(unit)


@dataclass(frozen=True)
class FieldUnit:
    """Describes a field, as in `Annotated[float, FieldUnit("Win rate", Unit.SHARE)]`. It changes no JSON or schema.

    `short` is the heading of a narrow column, where `label` is too long for one. `meaning` explains the
    figure in a report, to a reader who knows no statistics.
    """

    label: str
    unit: Unit
    short: str = ""
    meaning: str = ""


@cache
def figures(model: type) -> dict[str, FieldUnit]:
    """The fields of a dataclass that are annotated with a `FieldUnit`, by name and in their order."""
    return {
        name: note
        for name, annotation in get_type_hints(model, include_extras=True).items()
        for note in getattr(annotation, "__metadata__", ())
        if isinstance(note, FieldUnit)
    }
