"""A chart as one interactive HTML page that opens offline. Each page carries its own copy of the small script."""

import math
from typing import Any

from arenalab.core.arrays import Floats
from arenalab.core.notices import DISCLAIMER
from arenalab.report.candles import COLOURS, LINE_COLOURS, Candles
from arenalab.report.templating import templates
from arenalab.stats.events import Horizon


def chart_page(
    candles: Candles, title: str, caption: str, shown: int, horizons: list[Horizon] | None = None, reading: str = ""
) -> str:
    """The page's HTML. It opens on the last `shown` candles.

    For a measured pattern, `horizons` adds the table of returns and `reading` the sentences that explain it.
    """
    return (
        templates()
        .get_template("chart.html")
        .render(
            title=title,
            caption=f"{candles.span}. {caption}" if candles.step > 1 else caption,
            colours=COLOURS,
            line_colours=LINE_COLOURS,
            chart=_chart_json(candles, shown),
            horizons=horizons,
            reading=reading,
            disclaimer=DISCLAIMER,
        )
    )


def _chart_json(candles: Candles, shown: int) -> dict[str, Any]:
    """The data that `chart.js` draws."""
    bars = candles.bars
    return {
        "time": bars.time.tolist(),
        **{name: _rounded(getattr(bars, name), 10) for name in ("open", "high", "low", "close")},
        "volume": _rounded(bars.volume, 5) if candles.has_volume else None,
        "intraday": bars.timeframe.intraday,
        "shown": shown,
        "panes": [
            {
                "lines": [
                    {"name": name, "colour": f"line-{number}", "values": _rounded(line, 7)}
                    for number, (name, line) in enumerate(pane.lines, 1)
                ],
                "levels": [level for level in pane.levels if math.isfinite(level)],
            }
            for pane in candles.panes
        ],
        "trades": [
            [p.trade.side, p.entry, p.trade.entry_price, p.exit, p.trade.exit_price, p.trade.pnl, p.trade.exit_reason]
            for p in candles.trades
        ],
        "marks": candles.marks.tolist(),
    }


def _rounded(values: Floats, digits: int) -> list[float | None]:
    """The values to `digits` significant digits, which keeps the page small. None stands for undefined."""
    return [float(f"{value:.{digits}g}") if math.isfinite(value) else None for value in values.tolist()]
