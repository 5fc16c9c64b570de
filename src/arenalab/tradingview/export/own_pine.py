"""Exports a Pine strategy as its author's own text, with the chosen inputs, the costs and the window put in."""

import re
from collections.abc import Iterator
from decimal import Decimal

from arenalab.core.bars import plain
from arenalab.core.errors import Note
from arenalab.core.times import iso
from arenalab.ir.rule import Setting
from arenalab.languages.pine_rules.reading import with_values
from arenalab.languages.pine_rules.rewriting import rewritten
from arenalab.languages.pine_rules.rule import PineRule
from arenalab.tradingview.export.costs import charged_bps
from arenalab.tradingview.export.literals import string
from arenalab.tradingview.export.spec import ExportSpec

_VERSION_LINE = re.compile(r"^[^\S\n]*//[^\S\n]*@version[^\S\n]*=.*\n", re.M)
_ALWAYS_WRITTEN = ("default_qty_type", "default_qty_value", "pyramiding")  # TradingView's defaults change
_FROM_V5 = ("margin_long", "margin_short")
_EARLY = 6 * 3600  # a daily bar may open this many seconds before its date, and the one before it opens earlier still


def own_source(spec: ExportSpec, rule: PineRule, header: list[str], live_input: str) -> str:
    """The script under the `header` comments. `live_input` is the title of the input that lets it trade on."""
    script, values = with_values(rule, spec.values).script, rule.properties
    properties = {name: values[name] for name in (*_ALWAYS_WRITTEN, *_FROM_V5 * (script.version >= 5))}
    properties |= {"initial_capital": rule.capital, **_commission(spec, rule), "slippage": spec.costs.slippage_ticks}
    code = _VERSION_LINE.sub("", rewritten(script, properties), count=1)
    return "\n".join([f"//@version={script.version}", *header, "", code, *_window(spec, live_input), ""])


def _commission(spec: ExportSpec, rule: PineRule) -> dict[str, Setting]:
    """TradingView has one commission. Of several, the percentage is written."""
    kind, value = next((each for each in _commissions(spec, rule) if each[1]), ("percent", 0.0))
    return {"commission_type": kind, "commission_value": value}


def _commissions(spec: ExportSpec, rule: PineRule) -> list[tuple[str, float]]:
    percent = float(Decimal(plain(charged_bps(spec.costs))) / 100)
    return [
        ("percent", percent),
        ("cash_per_contract", spec.costs.fee_per_unit),
        ("cash_per_order", rule.fee_per_order),
    ]


def _window(spec: ExportSpec, live_input: str) -> list[str]:
    """Lines for the script's end, in a form that every version of Pine takes. They leave its own orders untouched."""
    early = 0 if spec.timeframe.intraday else _EARLY
    start, end = ((time - early) * 1000 for time in (spec.start, spec.timeframe.end(spec.last)))
    return [
        "// The window of the exported run. Outside it, each order is cancelled before it can fill.",
        f"if time < {start}",
        "    strategy.cancel_all()",
        f"arenalabTradesOn = input(false, title={string(live_input)})",
        f"if time >= {end} and not arenalabTradesOn",
        "    strategy.cancel_all()",
        "    strategy.close_all()",
    ]


def own_limits(spec: ExportSpec, rule: PineRule) -> Iterator[Note]:
    """Warnings that TradingView may give other trades on the same bars."""
    if len(charged := [f"{kind} {plain(value)}" for kind, value in _commissions(spec, rule) if value]) > 1:
        yield Note(
            "pine.one_commission",
            f"The run paid several commissions ({', '.join(charged)}), and TradingView takes only the first. So its "
            "profits will be higher, and sizes that follow equity may differ.",
        )
    yield Note(
        "pine.history",
        f"The Lab ran the script from {iso(spec.first)}, and TradingView runs it from the chart's first bar. If those "
        "differ, averages and counters that remember their start can give other trades.",
    )
