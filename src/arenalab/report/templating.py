"""Loads the page templates. They escape every value, so a user's text never becomes markup."""

from functools import cache
from typing import TYPE_CHECKING

from arenalab.core.bars import Costs, further_costs, plain
from arenalab.core.notices import counted, percent

if TYPE_CHECKING:
    from jinja2 import Environment


_MISSING = "\u2013"


def _figure(value: float | None) -> str:
    """A number for a table: whole, with two decimals, or with two significant digits if it is tiny or huge."""
    if value is None:
        return _MISSING
    if value == round(value) and abs(value) < 1e9:
        return f"{value:,.0f}"
    return f"{value:,.2f}" if 0.1 <= abs(value) < 1e9 else f"{value:.2g}"


def _share(fraction: float | None) -> str:
    """A fraction as a percentage without a sign."""
    return _MISSING if fraction is None else f"{fraction:.1%}"


def _further(costs: Costs) -> str:
    """The costs beyond the fee and the slippage in ticks, each after a comma."""
    return "".join(f", {phrase}" for phrase in further_costs(vars(costs)))


@cache
def templates() -> "Environment":
    """The Jinja environment for the `templates` folder. Jinja is imported on first use, which keeps start-up quick."""
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader("arenalab.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(percent=percent, figure=_figure, plain=plain, share=_share, counted=counted)
    environment.filters.update(further_costs=_further)
    return environment
