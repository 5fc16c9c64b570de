"""Loads the page templates. They escape every value, so a user's text never becomes markup."""

from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING

from arenalab.core.bars import Costs, further_costs, plain
from arenalab.core.notices import DISCLAIMER, chance, counted, percent
from arenalab.core.units import Unit, in_unit
from arenalab.ir.rule import Setting, setting_text
from arenalab.report import sheet_cells, svg_layout, tear_sheet
from arenalab.report.terms import terms_in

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


def params_text(values: Mapping[str, Setting]) -> str:
    """Params with their values, as in `fast = 10, slow = 30`."""
    return ", ".join(f"{name} = {setting_text(value)}" for name, value in values.items())


def _costs(costs: Costs) -> str:
    """The fee, the slippage, and each further setting that is in use."""
    fee, slippage = (
        f"a fee of {plain(costs.fee_bps)} bps a side",
        f"slippage of {counted(costs.slippage_ticks, 'tick')}",
    )
    return ", ".join([fee, f"{slippage} (a tick is {plain(costs.tick)})", *further_costs(vars(costs))])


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
        auto_reload=False,
    )
    environment.filters.update(percent=percent, figure=_figure, plain=plain, share=_share, counted=counted)
    environment.filters.update(params=params_text, costs=_costs, chance=chance)
    environment.globals.update(
        canvas=svg_layout,
        disclaimer=DISCLAIMER,
        in_unit=in_unit,
        units=Unit,
        month_names=tear_sheet.MONTH_NAMES,
        side_text=tear_sheet.side_text,
        terms_in=terms_in,
        trade_cells=sheet_cells.trade_cells,
        year_cells=sheet_cells.year_cells,
    )
    return environment
